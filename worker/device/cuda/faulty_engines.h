// cuDNN's convolution engines that are known to go wrong, although its heuristics offer them.
#pragma once

#include "worker/device/cuda/device.h"

// `engine` is cuDNN's global index, which it counts for each role apart.
bool xl_is_faulty_engine(const xl_cuda_device *device, const xl_convolution_args *args,
                         int64_t engine);

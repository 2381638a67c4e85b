// A program captured as one CUDA graph. These fill the back end's slots of the same names.
#pragma once

#include "worker/device/cuda/device.h"

xl_status xl_cuda_prepare(xl_device *device, xl_program *program, xl_executable **executable);
xl_status xl_cuda_capture(xl_executable *self);
xl_status xl_cuda_launch_step(xl_executable *self, int slot);
xl_status xl_cuda_wait(xl_executable *self, int slot);

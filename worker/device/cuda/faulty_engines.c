// The engines that PyTorch passes over too. The numbers in the comments are its reports of them.
#include "worker/device/cuda/faulty_engines.h"

// A condition that is left at 0 always holds.
static const struct fault {
    xl_convolution_role role;
    int engine;
    size_t from_cudnn, before_cudnn, before_cublas;
    int spatial_rank, capability;
} faults[] = {
    // Wrong results: 163539 and 171747.
    {XL_WRITES_OUTPUT, 23, .from_cudnn = 90800, .before_cudnn = 91500, .spatial_rank = 3},
    {XL_WRITES_INPUT, 23, .spatial_rank = 3},
    // Results that differ from run to run: 188288.
    {XL_WRITES_OUTPUT, 5, .from_cudnn = 92301, .before_cudnn = 92400, .capability = 86},
    // Accesses outside the tensors: 191701.
    {XL_WRITES_OUTPUT, 58, .from_cudnn = 92300, .before_cublas = 130601, .capability = 120},
    {XL_WRITES_INPUT, 63, .from_cudnn = 92300, .before_cublas = 130601, .capability = 120},
    {XL_WRITES_WEIGHT, 63, .from_cudnn = 92300, .before_cublas = 130601, .capability = 120},
};

static bool is_in_these_libraries(const struct fault *fault) {
    return cudnnGetVersion() >= fault->from_cudnn &&
           (!fault->before_cudnn || cudnnGetVersion() < fault->before_cudnn) &&
           (!fault->before_cublas || cublasLtGetVersion() < fault->before_cublas);
}

bool xl_is_faulty_engine(const xl_cuda_device *device, const xl_convolution_args *args,
                         int64_t engine) {
    for (const struct fault *fault = faults; fault < faults + XL_COUNT_OF(faults); fault++)
        if (fault->role == args->role && fault->engine == engine &&
            (!fault->spatial_rank || fault->spatial_rank == args->shape.spatial_rank) &&
            (!fault->capability || fault->capability == device->capability) &&
            is_in_these_libraries(fault))
            return true;
    return false;
}

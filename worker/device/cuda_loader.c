// Loads the CUDA module only where there is a GPU, so that a CPU run never pays for its libraries.
#include <dlfcn.h>

#include "core/files.h"
#include "core/installed.h"
#include "worker/device/backend.h"

// Asks the driver alone, which is far cheaper to load than cuBLAS and cuDNN.
static xl_status driver_sees_gpu(bool *seen) {
    enum { SUCCESS = 0, STUB_LIBRARY = 34, NO_DEVICE = 100 };
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*initialise)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
    const int result = initialise ? initialise(0) : STUB_LIBRARY;
    *seen = result == SUCCESS;
    if (result == STUB_LIBRARY)
        xl_set_error("no NVIDIA driver is installed");
    else if (result == NO_DEVICE)
        xl_set_error("the NVIDIA driver shows this process no GPU (see CUDA_VISIBLE_DEVICES)");
    else if (result != SUCCESS)
        return xl_fail(XL_BAD_INPUT,
                       "the NVIDIA driver cannot start (cuInit gave error %d): see nvidia-smi, or "
                       "set trainer.accelerator=cpu",
                       result);
    return XL_OK;
}

xl_status xl_load_cuda(xl_arena *arena, const xl_backend **backend, xl_gpus *gpus) {
    *backend = NULL;
    gpus->count = 0;
    bool seen = false;
    XL_TRY(driver_sees_gpu(&seen));
    if (!seen)
        return XL_OK;
    const char *path = NULL;
    XL_TRY(xl_beside_program(arena, "libexplaunch_cuda.so", &path));
    if (!xl_file_exists(path))
        return xl_fail(XL_BAD_INPUT,
                       "there is a GPU, but explaunch was built without CUDA (%s is missing): "
                       "install the package explaunch-cuda, build again with the CUDA Toolkit, "
                       "cuDNN and NCCL, or set trainer.accelerator=cpu",
                       path);
    void *module = dlopen(path, RTLD_NOW);
    *backend = module ? dlsym(module, "xl_cuda_backend") : NULL;
    if (!*backend)
        return xl_fail(XL_BAD_INPUT,
                       "cannot load the CUDA module: %s; put the CUDA, cuDNN and NCCL libraries on "
                       "LD_LIBRARY_PATH, or set trainer.accelerator=cpu",
                       dlerror());
    return (*backend)->list_gpus(gpus);
}

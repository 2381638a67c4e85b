// The CUDA back end's table: devices and their memory.
#include <ctype.h>

#include "core/text.h"
#include "worker/device/cuda/executable.h"
#include "worker/device/cuda/kernel_table.h"

extern const xl_backend xl_cuda_backend;

static xl_status list_gpus(xl_gpus *gpus) {
    const cudaError_t counted = cudaGetDeviceCount(&gpus->count);
    if (counted != cudaSuccess)
        return xl_fail(XL_BAD_INPUT,
                       "CUDA %d.%d cannot use the GPUs (%s): update the driver, or set "
                       "trainer.accelerator=cpu",
                       CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                       cudaGetErrorString(counted));
    gpus->count = (int)xl_min(gpus->count, XL_MAX_GPUS);
    for (int i = 0; i < gpus->count; i++) {
        xl_gpu *gpu = &gpus->items[i];
        struct cudaDeviceProp properties;
        XL_CUDA(cudaGetDeviceProperties(&properties, i));
        memcpy(gpu->uuid, properties.uuid.bytes, sizeof gpu->uuid);
        XL_CUDA(cudaDeviceGetPCIBusId(gpu->bus_id, sizeof gpu->bus_id, i));
        for (char *letter = gpu->bus_id; *letter; letter++) // as sysfs spells it
            *letter = (char)tolower((unsigned char)*letter);
    }
    return XL_OK;
}

static void destroy_stream(void *stream) {
    cudaStreamDestroy(stream);
}

// Asks for one kernel, so that a build for other GPUs is refused here and not in the first step.
static xl_status take_gpu(int gpu, const struct cudaDeviceProp *properties) {
    const cudaError_t taken = cudaSetDevice(gpu);
    if (taken != cudaSuccess)
        return xl_fail(XL_BAD_INPUT,
                       "cannot use GPU %d, %s (%s): see in nvidia-smi what holds it, or choose "
                       "another with CUDA_VISIBLE_DEVICES",
                       gpu, properties->name, cudaGetErrorString(taken));
    struct cudaFuncAttributes attributes;
    const cudaError_t loaded =
        cudaFuncGetAttributes(&attributes, xl_cuda_kernel(XL_KERNEL_fetch_ticket, XL_F32));
    if (loaded != cudaSuccess && loaded != cudaErrorMemoryAllocation)
        return xl_fail(XL_BAD_INPUT,
                       "this build's kernels do not load on %s (%s): build again with "
                       "-DCMAKE_CUDA_ARCHITECTURES=%d%d, or set trainer.accelerator=cpu",
                       properties->name, cudaGetErrorString(loaded), properties->major,
                       properties->minor);
    return xl_cuda_status(loaded, "cudaFuncGetAttributes");
}

static xl_status open_device(xl_arena *arena, const xl_device_settings *settings,
                             xl_device **device) {
    struct cudaDeviceProp properties;
    int runtime = 0;
    XL_CUDA(cudaGetDeviceProperties(&properties, settings->gpu));
    XL_TRY(take_gpu(settings->gpu, &properties));
    XL_CUDA(cudaRuntimeGetVersion(&runtime));
    xl_cuda_device *self = XL_NEW(arena, xl_cuda_device);
    self->device = (xl_device){
        .backend = &xl_cuda_backend,
        .arena = arena,
        .settings = *settings,
        .name = xl_format(arena, "%s", properties.name),
        .versions = xl_own_json(
            arena, json_pack("{si si si si}", "cuda", runtime, "cublas", (int)cublasLtGetVersion(),
                             "cudnn", (int)cudnnGetVersion(), "nccl", xl_nccl_version()))};
    self->capability = 10 * properties.major + properties.minor;
    *device = &self->device;
    XL_CUDA(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking));
    xl_arena_defer(arena, destroy_stream, self->stream);
    return XL_OK;
}

xl_status xl_need_capability(const xl_cuda_device *device, int capability, const char *precision,
                             const char *remedy) {
    if (device->capability >= capability)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "%s needs compute capability %d.%d or later, but %s has %d.%d: set "
                   "trainer.precision=%s",
                   precision, capability / 10, capability % 10, device->device.name,
                   device->capability / 10, device->capability % 10, remedy);
}

static cudaStream_t stream_of(const xl_device *device) {
    return ((const xl_cuda_device *)device)->stream;
}

static xl_status connect_ranks(xl_device *device) {
    return xl_open_nccl_reducer(device->arena, stream_of(device), device->settings.share_gpu,
                                device->settings.reproducible, &device->reducer);
}

static xl_status available_memory(xl_device *device, double *bytes) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    XL_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    *bytes = (double)free_bytes;
    return XL_OK;
}

static xl_status copy(xl_device *device, void *destination, const void *source, size_t bytes) {
    XL_CUDA(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream_of(device)));
    XL_CUDA_WAIT(cudaStreamSynchronize(stream_of(device)));
    return XL_OK;
}

static void destroy_event(void *event) {
    cudaEventDestroy(event);
}

// A wait refers to the latest record before it, so one event serves every copy.
static xl_status send_ahead(xl_device *device, void *destination, const void *source,
                            size_t bytes) {
    xl_cuda_device *self = (xl_cuda_device *)device;
    if (!self->sent) {
        XL_CUDA(cudaStreamCreateWithFlags(&self->sending, cudaStreamNonBlocking));
        xl_arena_defer(device->arena, destroy_stream, self->sending);
        XL_CUDA(cudaEventCreateWithFlags(&self->sent, cudaEventDisableTiming));
        xl_arena_defer(device->arena, destroy_event, self->sent);
    }
    XL_CUDA(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, self->sending));
    XL_CUDA(cudaEventRecord(self->sent, self->sending));
    XL_CUDA(cudaStreamWaitEvent(self->stream, self->sent, 0));
    return XL_OK;
}

static xl_status mark_time(xl_device *device, void *stream, void **mark) {
    cudaEvent_t event = NULL;
    XL_CUDA(cudaEventCreateWithFlags(&event, cudaEventDefault));
    xl_arena_defer(device->arena, destroy_event, event);
    *mark = event;
    XL_CUDA(cudaEventRecord(event, stream ? stream : stream_of(device)));
    return XL_OK;
}

static xl_status read_mark(xl_device *device, void *first, void *mark, double *seconds) {
    float milliseconds = 0;
    XL_CUDA_WAIT(cudaEventSynchronize(mark));
    XL_CUDA(cudaEventElapsedTime(&milliseconds, first, mark));
    *seconds = milliseconds * 1e-3;
    return XL_OK;
}

static void free_on_device(void *address) {
    cudaFree(address);
}

static void free_on_host(void *address) {
    cudaFreeHost(address);
}

static xl_status allocate(xl_device *device, xl_memory_kind kind, size_t bytes,
                          const void *constant, void **address) {
    if (kind == XL_MAILBOX_MEMORY) { // with unified addressing, both sides use this address
        XL_CUDA(cudaHostAlloc(address, bytes, cudaHostAllocMapped));
        xl_arena_defer(device->arena, free_on_host, *address);
        memset(*address, 0, bytes);
        return XL_OK;
    }
    const cudaError_t allocated = cudaMalloc(address, bytes);
    if (allocated == cudaErrorMemoryAllocation)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no room for another %s: set a smaller trainer.micro_batch_size",
                       device->name, xl_bytes_text((double)bytes).text);
    XL_TRY(xl_cuda_status(allocated, "cudaMalloc"));
    xl_arena_defer(device->arena, free_on_device, *address);
    if (kind == XL_CONSTANT_MEMORY)
        return copy(device, *address, constant, bytes);
    XL_CUDA(cudaMemsetAsync(*address, 0, bytes, stream_of(device)));
    return XL_OK;
}

const xl_backend xl_cuda_backend = {
    .name = "cuda",
    .multiplies_fp8 = true,
    .adds_to_products = true,
    .steps_in_flight = XL_CUDA_STEPS_IN_FLIGHT,
    .max_slabs = XL_CUDA_MAX_SLABS,
    .list_gpus = list_gpus,
    .open = open_device,
    .connect = connect_ranks,
    .available_memory = available_memory,
    .allocate = allocate,
    .copy = copy,
    .send = send_ahead,
    .prepare = xl_cuda_prepare,
    .capture = xl_cuda_capture,
    .launch = xl_cuda_launch_step,
    .wait = xl_cuda_wait,
    .mark = mark_time,
    .read_mark = read_mark,
};

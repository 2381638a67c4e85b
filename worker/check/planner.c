// oneDNN says what it needs when it plans. The GPU's libraries cannot be asked without a GPU, so
// their needs are worked out from the limits that the back end sets them.
#include "worker/check/planner.h"

#include <sys/mman.h>

#include "core/memory.h"
#include "worker/device/cuda_limits.h"

typedef struct {
    xl_backend backend;
    double memory;
    double latest_allocation;
} planner;

static xl_status available_memory(xl_device *device, double *bytes) {
    *bytes = ((const planner *)device->backend)->memory;
    return XL_OK;
}

// Plans need addresses, but never touch them.
static xl_status reserve_addresses(xl_device *device, xl_memory_kind kind, size_t bytes,
                                   const void *constant, void **address) {
    *address = (void *)constant;
    if (kind == XL_CONSTANT_MEMORY)
        return XL_OK;
    ((planner *)device->backend)->latest_allocation = (double)bytes;
    *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*address == MAP_FAILED)
        return xl_fail_errno(XL_BAD_INPUT, "cannot plan a step of %s on this host",
                             xl_bytes_text((double)bytes).text);
    xl_arena_own_mapping(device->arena, *address, bytes);
    return XL_OK;
}

xl_status xl_open_planner(xl_arena *arena, bool gpu, double memory,
                          const xl_device_settings *settings, xl_device **device) {
    const xl_backend cuda = {.name = "cuda",
                             .multiplies_fp8 = true,
                             .adds_to_products = true,
                             .steps_in_flight = XL_CUDA_STEPS_IN_FLIGHT,
                             .max_slabs = XL_CUDA_MAX_SLABS};
    planner *self = XL_NEW(arena, planner);
    *self = (planner){gpu ? cuda : xl_cpu_backend, memory};
    self->backend.available_memory = available_memory;
    self->backend.allocate = reserve_addresses;
    if (gpu)
        *device =
            xl_duplicate(arena, &(xl_device){.arena = arena, .settings = *settings, .name = "GPU"},
                         sizeof **device);
    else
        XL_TRY(xl_cpu_backend.open(arena, settings, device));
    (*device)->backend = &self->backend;
    return XL_OK;
}

static double attention_workspace(const xl_call *call, bool reproducible) {
    const xl_attention_args *args = call->args;
    const xl_attention_shape *shape = &args->shape;
    const double rows = (double)shape->batch * (double)(shape->heads * shape->query_length);
    const double scores = rows * (double)shape->key_length;
    const double queries = rows * (double)shape->head_size;
    const int64_t fused = xl_fused_samples(args, call->dtype, reproducible);
    if (fused && !args->backward)
        return 0;
    if (fused) // the attention matrices, or else the queries' gradient in fp32
        return reproducible ? (double)fused * xl_fused_matrix_bytes(shape) : 4 * queries;
    const double copies = args->backward ? 3 : 1.5; // of each element of a piece, in floats
    return copies * sizeof(float) * fmin(scores + 2 * queries, XL_CUDA_ATTENTION_PIECE);
}

// Allows cuDNN a copy of each tensor.
static double convolution_workspace(const xl_call *call) {
    const xl_convolution_args *args = call->args;
    const xl_convolution_tensors tensors = xl_describe_convolution(&args->shape);
    const xl_strided *all[] = {&tensors.input, &tensors.weight, &tensors.output};
    double elements = 0;
    for (int i = 0; i < XL_COUNT_OF(all); i++)
        elements += (double)all[i]->size[0] * (double)all[i]->stride[0];
    return fmin(elements * (double)xl_dtype_bytes(call->dtype), XL_CUDA_MAX_WORKSPACE);
}

static double gpu_workspace(const xl_step *step) {
    double bytes = XL_CUDA_PRODUCT_WORKSPACE;
    for (int i = 0; i < step->program.calls.count; i++) {
        const xl_call *call = step->program.calls.items[i];
        if (call->kind == XL_CALL_ROUTINE && call->id == XL_ROUTINE_attention)
            bytes = fmax(bytes, attention_workspace(call, step->device->settings.reproducible));
        if (call->kind == XL_CALL_ROUTINE && call->id == XL_ROUTINE_convolution)
            bytes = fmax(bytes, convolution_workspace(call));
    }
    return bytes;
}

xl_status xl_plan_workspace(const xl_session *session, double *bytes) {
    planner *self = (planner *)session->device->backend;
    *bytes = 0;
    if (!self->backend.shares_host_memory) {
        for (int i = 0; i < session->steps.count; i++)
            *bytes = fmax(*bytes, gpu_workspace(session->steps.items[i]));
        return XL_OK;
    }
    XL_TRY(xl_heap_allocate(session->variables->heap, session->device));
    self->latest_allocation = 0;
    for (int i = 0; i < session->steps.count; i++)
        XL_TRY(xl_link_step(session->steps.items[i]));
    *bytes = self->latest_allocation; // each replaces a smaller one, which is never touched
    return XL_OK;
}

// Decides what cuDNN's fused attention is asked for, and keeps its plans.
#include "worker/device/cuda/fused/plans.h"

#include "core/log.h"
#include "worker/device/cuda/cudnn_plan.h"
#include "worker/device/cuda/fused/frontend.h"

// One for each shape, whatever the number of layers: cuDNN takes up to a second to build one.
struct xl_fused_plan {
    xl_fused_plan *earlier;
    const xl_cuda_device *device;
    xl_attention_shape shape;
    bool backward;
    int64_t samples;           // of one run; divides the batch
    xl_fused_attention *graph; // NULL if cuDNN refused
};

static xl_fused_plan *latest_plan;

static void forget(void *resource) {
    xl_fused_plan **link = &latest_plan;
    while (*link != resource)
        link = &(*link)->earlier;
    xl_destroy_fused_attention((*link)->graph);
    *link = (*link)->earlier;
}

static xl_status repeat_on_device(xl_device *device, int64_t value, int64_t count,
                                  int32_t **address) {
    int32_t *values = XL_NEW_ARRAY(device->arena, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int32_t)value;
    return device->backend->allocate(device, XL_CONSTANT_MEMORY, count * sizeof *values, values,
                                     (void **)address);
}

static xl_status build(xl_cuda_device *device, xl_fused_plan *self) {
    const xl_attention_shape *shape = &self->shape;
    xl_fused_attention_request request = {*shape, self->backward,
                                          self->backward && device->device.settings.reproducible};
    request.shape.batch = self->samples;
    // At such lengths the frontend would add these itself, and copy them at each run from a
    // temporary, which a captured graph must not do.
    if (self->backward && (shape->query_length % 128 || shape->key_length % 128)) {
        XL_TRY(repeat_on_device(&device->device, shape->query_length, self->samples,
                                &request.query_lengths));
        XL_TRY(repeat_on_device(&device->device, shape->key_length, self->samples,
                                &request.key_lengths));
    }
    int64_t bytes = 0;
    if (xl_build_fused_attention(device->cudnn, &request, &self->graph, &bytes) == XL_OK) {
        device->workspace_bytes = xl_max((int64_t)device->workspace_bytes, bytes);
        return XL_OK;
    }
    xl_log("Attention's %s pass is not fused, and so slower (%s)",
           self->backward ? "backward" : "forward", xl_error_message());
    xl_destroy_fused_attention(self->graph);
    self->graph = NULL;
    return XL_OK;
}

static bool is_same_shape(const xl_attention_shape *a, const xl_attention_shape *b) {
    return memcmp(a, b, offsetof(xl_attention_shape, causal)) == 0 && a->causal == b->causal;
}

xl_status xl_find_fused_plan(xl_cuda_device *device, const xl_call *call,
                             const xl_fused_plan **found) {
    const xl_attention_args *args = call->args;
    const int64_t samples =
        xl_fused_samples(args, call->dtype, device->device.settings.reproducible);
    *found = NULL;
    if (samples == 0)
        return XL_OK;
    xl_fused_plan *self = latest_plan;
    while (self && !(self->device == device && self->backward == args->backward &&
                     is_same_shape(&self->shape, &args->shape)))
        self = self->earlier;
    if (!self) {
        XL_TRY(xl_start_cudnn(device));
        self = XL_NEW(device->device.arena, xl_fused_plan);
        *self = (xl_fused_plan){latest_plan, device, args->shape, args->backward, samples};
        latest_plan = self;
        xl_arena_defer(device->device.arena, forget, self);
        XL_TRY(build(device, self));
    }
    *found = self->graph ? self : NULL;
    return XL_OK;
}

xl_status xl_run_fused_plan(const xl_cuda_device *device, const xl_fused_plan *self,
                            const xl_attention_args *args) {
    for (int64_t first = 0; first < self->shape.batch; first += self->samples)
        XL_TRY(xl_run_fused_attention(device->cudnn, self->graph, args, first, device->workspace));
    return XL_OK;
}

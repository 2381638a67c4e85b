// A sampler that takes every few samples, in a new order in each epoch.
#include <explaunch.h>

typedef struct {
    xl_object object;
    int64_t stride, offset;
} strided;

static const xl_option options[] = {
    XL_INTEGER(strided, stride, "From one sample to the next", .range = XL_POSITIVE,
               .fallback = "3"),
    XL_INTEGER(strided, offset, "Added to each index, unchecked", .fallback = "0"),
    {0},
};

static xl_status open_order(const void *sampler, xl_arena *arena, xl_order *order) {
    (void)arena;
    order->length = order->samples / ((const strided *)sampler)->stride;
    return XL_OK;
}

static void draw(const void *sampler, const xl_order *order, xl_positions at, int64_t *samples) {
    const strided *self = sampler;
    xl_shuffle_positions(at, order->length, samples);
    for (int64_t i = 0; i < at.count; i++)
        samples[i] = samples[i] * self->stride + self->offset;
}

static const xl_sampler_type strided_type = {
    .component = {&xl_sampler_kind, "Strided", .help = "Every few samples", .size = sizeof(strided),
                  .options = options},
    .open = open_order,
    .draw = draw,
};

XL_PLUGIN(&strided_type.component);

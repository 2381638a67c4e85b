// Plans Winograd convolutions, and shares their items among the threads.
#include "worker/device/cpu/winograd.h"

#include <omp.h>

enum { LINE_FLOATS = 16, FEWEST_CHANNELS = 16, FEWEST_PIXELS = 32 };

// With fewer channels or pixels, the transforms cost more than they save.
bool xl_suits_winograd(const xl_cpu_kernel_table *table, const xl_call *call) {
    if (!table->winograd || call->id != XL_ROUTINE_convolution || call->dtype != XL_F32)
        return false;
    const xl_convolution_shape *shape = &((const xl_convolution_args *)call->args)->shape;
    if (shape->spatial_rank != 2 || shape->groups != 1)
        return false;
    for (int i = 0; i < 2; i++)
        if (shape->kernel[i] != 3 || shape->stride[i] != 1 || shape->dilation[i] != 1 ||
            shape->output[i] < 2)
            return false;
    return xl_min(shape->in_channels, shape->out_channels) >= FEWEST_CHANNELS &&
           shape->batch * shape->output[0] * shape->output[1] >= FEWEST_PIXELS;
}

// The extra cache line spreads a patch's points over the cache's sets.
static xl_winograd_image image_of(float *data, const int64_t *sides, int64_t channels) {
    const int64_t bands = xl_divide_up(channels, XL_WINOGRAD_CHANNELS);
    const int64_t width = xl_round_up(xl_divide_up(channels, bands), LINE_FLOATS);
    return (xl_winograd_image){data,
                               sides[0],
                               sides[1],
                               channels,
                               bands,
                               width,
                               XL_WINOGRAD_PATCHES * width + LINE_FLOATS};
}

// Enough to keep the threads evenly busy. Only the weight's gradient depends on their number.
static int64_t count_runs(const xl_dnnl *library, const xl_winograd *self, int64_t bands) {
    const bool fixed = library->in_pieces && self->args->role == XL_WRITES_WEIGHT;
    const int64_t threads = fixed ? 32 : omp_get_max_threads();
    const int64_t most = self->patches / (fixed ? 256 : XL_WINOGRAD_PATCHES / 2);
    int64_t runs = 1;
    while (runs < most && runs * bands % threads != 0 && runs * bands < 4 * threads)
        runs++;
    return runs;
}

// The workspace holds the later runs' parts of the weight's gradient, then each thread's own.
static int64_t addend_floats(const xl_winograd *self) {
    return xl_round_up((self->runs - 1) * self->weight_floats, LINE_FLOATS);
}

void xl_plan_winograd(xl_dnnl *library, xl_call *call) {
    const xl_convolution_args *args = call->args;
    const xl_convolution_shape *shape = &args->shape;
    const xl_winograd_image input = image_of(args->input, shape->input, shape->in_channels);
    const xl_winograd_image output = image_of(args->output, shape->output, shape->out_channels);
    const bool backward = args->role == XL_WRITES_INPUT;
    const bool sums = args->role == XL_WRITES_WEIGHT;
    xl_winograd *self = XL_NEW(library->arena, xl_winograd);
    *self = (xl_winograd){args,
                          backward ? output : input,
                          backward ? input : output,
                          backward ? 2 - shape->pad_before[0] : shape->pad_before[0],
                          backward ? 2 - shape->pad_before[1] : shape->pad_before[1],
                          .filter_plane = input.band_width * output.band_width + LINE_FLOATS,
                          .weight_floats = sums ? 9 * input.channels * output.channels : 0};
    self->down = xl_make_divisor(xl_divide_up(self->result.height, 2));
    self->across = xl_make_divisor(xl_divide_up(self->result.width, 2));
    self->patches = shape->batch * self->down.value * self->across.value;
    const int64_t bands = self->result.bands * (sums ? self->source.bands : 1);
    self->runs = count_runs(library, self, bands);
    self->items = self->runs * bands;
    self->thread_floats =
        XL_WINOGRAD_POINTS *
        (input.plane + output.plane + (sums ? 1 : self->source.bands) * self->filter_plane);
    const int64_t floats =
        addend_floats(self) + xl_min(omp_get_max_threads(), self->items) * self->thread_floats;
    library->workspace_bytes =
        xl_max((int64_t)library->workspace_bytes, floats * (int64_t)sizeof(float));
    call->plan = self;
}

void xl_run_winograd(const xl_cpu_kernel_table *table, const xl_dnnl *library,
                     const xl_call *call) {
    const xl_winograd *self = call->plan;
    float *addends = library->workspace;
#pragma omp parallel for schedule(static, 1) if (self->items > 1)
    for (int64_t item = 0; item < self->items; item++)
        table->winograd(self, item, addends,
                        addends + addend_floats(self) + omp_get_thread_num() * self->thread_floats);
    if (self->weight_floats && self->runs > 1)
        xl_add_pieces(self->args->weight, addends, self->runs - 1, self->weight_floats);
}

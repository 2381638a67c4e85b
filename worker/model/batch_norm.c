// BatchNorm1d and BatchNorm2d.
#include "worker/model/batch_norm.h"

typedef struct {
    xl_object object;
    int64_t num_features;
    double eps, momentum;
    bool affine, track_running_stats, sync;
} batch_norm;

static const xl_option options[] = {
    XL_INTEGER(batch_norm, num_features, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_NUMBER(batch_norm, eps, "Added to the variance", .range = "(0, inf)", .fallback = "1e-5"),
    XL_NUMBER(batch_norm, momentum,
              "Share of each step in the running statistics; null averages all", .range = "[0, 1]",
              .fallback = "0.1", .nullable = true),
    XL_FLAG(batch_norm, affine, "Learns a weight and a bias", .fallback = "true"),
    XL_FLAG(batch_norm, track_running_stats, "Keeps running statistics for evaluation",
            .fallback = "true"),
    XL_FLAG(batch_norm, sync,
            "Statistics cover all ranks; false makes the result depend on the rank count",
            .fallback = "true"),
    {0},
};

static xl_tensor *per_channel(xl_graph *graph, const char *name, int64_t channels, double value,
                              bool is_buffer) {
    return xl_graph_variable(graph, (xl_variable){.name = name,
                                                  .shape = XL_SHAPE(channels),
                                                  .is_buffer = is_buffer,
                                                  .initial = {value, value}});
}

static xl_tensor *add_op(const batch_norm *self, xl_graph *graph, xl_tensor *x,
                         double weight_value) {
    const int64_t channels = x->shape.size[1];
    xl_batch_norm_settings settings = {
        .epsilon = self->eps, .momentum = self->momentum, .sync = self->sync};
    if (self->affine) {
        settings.weight = per_channel(graph, "weight", channels, weight_value, false);
        settings.bias = per_channel(graph, "bias", channels, 0, false);
    }
    if (self->track_running_stats) {
        settings.running_mean = per_channel(graph, "running_mean", channels, 0, true);
        settings.running_variance = per_channel(graph, "running_var", channels, 1, true);
        settings.batches_tracked = xl_graph_variable(
            graph,
            (xl_variable){.name = "num_batches_tracked", .dtype = XL_I64, .is_buffer = true});
    }
    return xl_op_batch_norm(graph, x, &settings);
}

xl_tensor *xl_add_batch_norm(xl_graph *graph, const char *name, xl_tensor *x, double weight_value) {
    static const batch_norm defaults = {
        .eps = 1e-5, .momentum = 0.1, .affine = true, .track_running_stats = true, .sync = true};
    const xl_scope scope = xl_enter_scope(graph, name);
    x = add_op(&defaults, graph, x, weight_value);
    xl_leave_typed_scope(graph, scope, "BatchNorm2d");
    return x;
}

static xl_status normalise(const batch_norm *self, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_size(self, "num_features", self->num_features, (*x)->shape.size[1]));
    *x = add_op(self, graph, *x, 1);
    return XL_OK;
}

static xl_status build_1d(const void *layer, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_rank(layer, *x, 2, 3, "[features] or [channels, length]"));
    return normalise(layer, graph, x);
}

static xl_status build_2d(const void *layer, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_rank(layer, *x, 4, 4, "[channels, height, width]"));
    return normalise(layer, graph, x);
}

const xl_layer_type xl_batch_norm1d = {
    .component = {&xl_layer_kind, "BatchNorm1d", .help = "Normalises each feature over the batch",
                  .size = sizeof(batch_norm), .options = options},
    .build = build_1d,
};

const xl_layer_type xl_batch_norm2d = {
    .component = {&xl_layer_kind, "BatchNorm2d",
                  .help = "Normalises each channel over the batch's pixels",
                  .size = sizeof(batch_norm), .options = options},
    .build = build_2d,
};

// Linear: an affine map of the last dimension.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    int64_t in_features, out_features;
    bool bias;
} linear;

static const xl_option options[] = {
    XL_INTEGER(linear, in_features, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_INTEGER(linear, out_features, "Size of the output's last dimension", .range = XL_POSITIVE,
               .required = true),
    XL_FLAG(linear, bias, "Adds a learned bias", .fallback = "true"),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const linear *self = layer;
    const xl_shape shape = (*x)->shape;
    XL_TRY(xl_expect_rank(self, *x, 2, XL_MAX_RANK, "[..., features]"));
    const int64_t in_features = shape.size[shape.rank - 1];
    XL_TRY(xl_expect_size(self, "in_features", self->in_features, in_features));
    // Flattened images stay channels-last, and the weight's columns are stored to match.
    const xl_weight_and_bias declared =
        xl_declare_weight_and_bias(graph, XL_SHAPE(self->out_features, in_features),
                                   shape.rank == 2 ? (*x)->interleave : 1, self->bias);
    *x = xl_op_linear(graph, *x, declared.weight, declared.bias);
    return XL_OK;
}

const xl_layer_type xl_linear = {
    .component = {&xl_layer_kind, "Linear", .help = "Multiplies the last dimension by a matrix",
                  .size = sizeof(linear), .options = options},
    .build = build,
};

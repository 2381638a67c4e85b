// LayerNorm and RMSNorm.
#include <float.h>

#include "worker/model/blocks.h"

typedef struct {
    xl_object object;
    xl_integers normalized_shape;
    double eps;
    bool elementwise_affine, bias;
} layer_norm;

#define NORMALIZED_SHAPE                      \
    XL_INTEGERS(layer_norm, normalized_shape, \
                "The last sizes of the input; the very last if left out", .range = XL_POSITIVE)
#define ELEMENTWISE_AFFINE \
    XL_FLAG(layer_norm, elementwise_affine, "Learns a weight", .fallback = "true")

static const xl_option layer_options[] = {
    NORMALIZED_SHAPE,
    XL_NUMBER(layer_norm, eps, "Added to the variance", .range = "(0, inf)", .fallback = "1e-5"),
    ELEMENTWISE_AFFINE,
    XL_FLAG(layer_norm, bias, "Learns a bias along with the weight", .fallback = "true"),
    {0},
};

static const xl_option rms_options[] = {
    NORMALIZED_SHAPE,
    XL_NUMBER(layer_norm, eps, "Added to the mean square; fp32's epsilon if left out",
              .range = "(0, inf)"),
    ELEMENTWISE_AFFINE,
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const layer_norm *self = layer;
    const xl_shape shape = (*x)->shape;
    const xl_integers given = self->normalized_shape;
    XL_TRY(xl_expect_rank(self, *x, 2, XL_MAX_RANK, "[..., features]"));
    if (given.count > 0 &&
        (given.count >= shape.rank || memcmp(given.items, shape.size + shape.rank - given.count,
                                             given.count * sizeof *given.items) != 0))
        return xl_fail_option(
            self, "normalized_shape",
            "must be the last sizes of the samples' shape %s: correct it, or leave it out",
            xl_shape_text(xl_sample_shape(shape)).text);
    *x = xl_add_norm(graph, "", *x,
                     (xl_norm_layer){.dimensions = (int)xl_max(given.count, 1),
                                     .epsilon = isnan(self->eps) ? FLT_EPSILON : self->eps,
                                     .centred = self->object.component->options == layer_options,
                                     .with_weight = self->elementwise_affine,
                                     .with_bias = self->elementwise_affine && self->bias});
    return XL_OK;
}

const xl_layer_type xl_layer_norm_layer = {
    .component = {&xl_layer_kind, "LayerNorm",
                  .help = "Gives the last dimensions mean 0 and variance 1",
                  .size = sizeof(layer_norm), .options = layer_options},
    .build = build,
};

const xl_layer_type xl_rms_norm_layer = {
    .component = {&xl_layer_kind, "RMSNorm", .help = "Gives the last dimensions a mean square of 1",
                  .size = sizeof(layer_norm), .options = rms_options},
    .build = build,
};

// GroupNorm.
#include <inttypes.h>

#include "worker/model/spatial.h"

typedef struct {
    xl_object object;
    int64_t num_groups, num_channels;
    double eps;
    bool affine, bias;
} group_norm;

static const xl_option options[] = {
    XL_INTEGER(group_norm, num_groups, "Blocks of channels that share their statistics",
               .range = XL_POSITIVE, .required = true),
    XL_INTEGER(group_norm, num_channels, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_NUMBER(group_norm, eps, "Added to each group's variance", .range = "(0, inf)",
              .fallback = "1e-5"),
    XL_FLAG(group_norm, affine, "Learns a weight for each channel", .fallback = "true"),
    XL_FLAG(group_norm, bias, "With `affine`, learns a bias too", .fallback = "true"),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const group_norm *self = layer;
    XL_TRY(xl_expect_rank(self, *x, 2, XL_MAX_RANK, "[channels, ...]"));
    const int64_t channels = (*x)->shape.size[1];
    XL_TRY(xl_expect_size(self, "num_channels", self->num_channels, channels));
    if (channels % self->num_groups)
        return xl_fail_option(self, "num_groups", "must divide the %" PRId64 " channels", channels);
    const xl_variable ones = {.name = "weight", .shape = XL_SHAPE(channels), .initial = {1, 1}};
    const xl_variable zeros = {.name = "bias", .shape = ones.shape};
    xl_tensor *weight = self->affine ? xl_graph_variable(graph, ones) : NULL;
    xl_tensor *bias = self->affine && self->bias ? xl_graph_variable(graph, zeros) : NULL;
    *x = xl_op_group_norm(graph, *x, weight, bias, self->num_groups, self->eps);
    return XL_OK;
}

const xl_layer_type xl_group_norm = {
    .component = {&xl_layer_kind, "GroupNorm",
                  .help = "Normalises each group of a sample's channels",
                  .size = sizeof(group_norm), .options = options},
    .build = build,
};

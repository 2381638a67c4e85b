// clip_grad_norm_ and clip_grad_value_. Both are part of the update's own pass, and every step
// takes the Euclidean norm anyway, to notice a gradient that is not finite.
#include <strings.h>

#include "worker/optim/clipper.h"

const xl_kind xl_clipper_kind = {"clipper"};

typedef struct {
    xl_object object;
    double max_norm, norm_type, clip_value;
    bool error_if_nonfinite, foreach;
} clipper;

// Python spells infinity inf, and YAML .inf.
static xl_status parse_order(xl_arena *arena, const xl_option *option, const xl_node *node,
                             const char *path, void *field) {
    *(double *)field = INFINITY;
    if (node && node->kind == XL_SCALAR &&
        strcasecmp(node->text + (*node->text == '.'), "inf") == 0)
        return XL_OK;
    return xl_number_option.parse(arena, option, node, path, field);
}

static json_t *describe_order(const xl_option *option, const void *field) {
    return isinf(*(const double *)field) ? json_string("inf")
                                         : xl_number_option.describe(option, field);
}

static const xl_option_type order_option = {"number", parse_order, describe_order};

static const xl_option norm_options[] = {
    XL_NUMBER(clipper, max_norm, "A longer gradient is scaled down to this", .range = "(0, 1e30]",
              .required = true),
    XL_OPTION(order_option, double, clipper, norm_type,
              "The p of the p-norm; inf takes the largest magnitude", .range = "(0, inf]",
              .fallback = "2"),
    XL_NO_EFFECT(clipper, error_if_nonfinite),
    XL_NO_EFFECT(clipper, foreach),
    {0},
};

static const xl_option value_options[] = {
    XL_NUMBER(clipper, clip_value, "The largest magnitude of any element", .range = "(0, 1e30]",
              .required = true),
    XL_NO_EFFECT(clipper, foreach),
    {0},
};

static void bound_norm(const void *self, xl_graph *graph) {
    graph->max_gradient_norm = ((const clipper *)self)->max_norm;
    graph->gradient_norm_type = ((const clipper *)self)->norm_type;
}

static void bound_values(const void *self, xl_graph *graph) {
    graph->max_gradient_value = ((const clipper *)self)->clip_value;
}

const xl_clipper_type xl_clip_grad_norm = {
    .component = {&xl_clipper_kind, "clip_grad_norm_",
                  .help = "Bounds the gradient's norm; logs train/grad_norm",
                  .size = sizeof(clipper), .options = norm_options},
    .apply = bound_norm,
};

const xl_clipper_type xl_clip_grad_value = {
    .component = {&xl_clipper_kind, "clip_grad_value_",
                  .help = "Bounds each element of the gradient", .size = sizeof(clipper),
                  .options = value_options},
    .apply = bound_values,
};

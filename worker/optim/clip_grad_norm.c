// clip_grad_norm_. Every step takes the norm anyway, to notice a gradient that is not finite.
#include "worker/optim/clipper.h"

const xl_kind xl_clipper_kind = {"clipper"};

typedef struct {
    xl_object object;
    double max_norm, norm_type;
    bool error_if_nonfinite, foreach;
} clip_grad_norm;

static const xl_option options[] = {
    XL_NUMBER(clip_grad_norm, max_norm, "A longer gradient is scaled down to this",
              .range = "(0, 1e30]", .required = true),
    XL_NUMBER(clip_grad_norm, norm_type, "The Euclidean norm", .range = "[2, 2]", .fallback = "2"),
    XL_NO_EFFECT(clip_grad_norm, error_if_nonfinite),
    XL_NO_EFFECT(clip_grad_norm, foreach),
    {0},
};

static void apply(const void *clipper, xl_graph *graph) {
    graph->max_gradient_norm = ((const clip_grad_norm *)clipper)->max_norm;
}

const xl_clipper_type xl_clip_grad_norm = {
    .component = {&xl_clipper_kind, "clip_grad_norm_",
                  .help = "Bounds the gradient's norm; logs train/grad_norm",
                  .size = sizeof(clip_grad_norm), .options = options},
    .apply = apply,
};

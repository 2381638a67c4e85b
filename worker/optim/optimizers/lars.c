// LARS (You et al., 2017).
#include "worker/optim/optimizers/sgd.h"
#include "worker/optim/update_pass.h"

typedef struct {
    xl_descent descent;
    double trust_coeff, eps;
    bool trust_clip, always_adapt;
} lars;

static const xl_option options[] = {
    XL_LEARNING_RATE("1"),
    XL_DESCENT_OPTIONS,
    XL_NUMBER(lars, trust_coeff, "The length of the scaled gradient, as a share of the weights'",
              .range = "(0, inf)", .fallback = "1e-3"),
    XL_EPSILON(lars, "1e-8"),
    XL_FLAG(lars, trust_clip, "Takes the lower of the scale and the rate, as LARC does",
            .fallback = "false"),
    XL_FLAG(lars, always_adapt, "Scales tensors without weight decay too", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const lars *self = optimizer;
    *(xl_lars_scalars *)destination =
        (xl_lars_scalars){.sgd = xl_make_sgd_scalars(&self->descent, rate, step),
                          .trust_coefficient = (float)self->trust_coeff,
                          .epsilon = xl_make_epsilon(self->eps),
                          .adapts = self->descent.weight_decay != 0 || self->always_adapt,
                          .clips = self->trust_clip};
}

static void emit(xl_update_pass *pass) {
    xl_emit_measures(pass, XL_KERNEL_lars_measure);
    xl_emit_blocks(pass, XL_KERNEL_lars);
}

const xl_optimizer_type xl_lars = {
    .component = {&xl_optimizer_kind, "LARS",
                  .help = "SGD with each tensor's step scaled to its weights, for large batches",
                  .size = sizeof(lars), .options = options, .settle = xl_settle_descent},
    .kernel = XL_KERNEL_lars,
    .state = xl_descent_keys,
    .scalars = scalars,
    .reach = XL_PER_TENSOR,
    .emit = emit,
};

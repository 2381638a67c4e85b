// What SGD shares with LARS.
#pragma once

#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double momentum, dampening, weight_decay;
    bool nesterov;
} xl_descent;

#define XL_DESCENT_OPTIONS                                                                 \
    XL_NUMBER(xl_descent, momentum, "Share of the last direction that is kept",            \
              .range = XL_NOT_NEGATIVE, .fallback = "0"),                                  \
        XL_NUMBER(xl_descent, dampening, "Share of the gradient left out of the momentum", \
                  .range = "[0, 1]", .fallback = "0"),                                     \
        XL_L2_PENALTY(xl_descent),                                                         \
        XL_FLAG(xl_descent, nesterov, "Nesterov momentum", .fallback = "false")

xl_status xl_settle_descent(void *descent, xl_arena *arena);
xl_state_keys xl_descent_keys(const void *descent, const xl_variable *variable);
xl_sgd_scalars xl_make_sgd_scalars(const xl_descent *descent, double rate, int64_t step);

// Optimizers. An element-wise one is a formula in device/kernels, and a component that says which
// state it needs and computes each step's scalars on the host. A plugin's composes its formula.
#pragma once

#include "core/options.h"
#include "worker/graph/lowering.h"
#include "worker/optim/terms.h"

// Plugin API:

extern const xl_kind xl_optimizer_kind;

// The first member of every optimizer's state.
typedef struct {
    xl_object object;
    double lr;
    bool maximize, foreach, fused, capturable, differentiable;
} xl_optimizer;

#define XL_LEARNING_RATE(default_rate)                                     \
    XL_NUMBER(xl_optimizer, lr, "Learning rate", .range = XL_NOT_NEGATIVE, \
              .fallback = (default_rate))
#define XL_OPTIMIZER_OPTIONS                                                         \
    XL_FLAG(xl_optimizer, maximize, "Climbs the loss instead", .fallback = "false"), \
        XL_NO_EFFECT(xl_optimizer, foreach), XL_NO_EFFECT(xl_optimizer, fused),      \
        XL_NO_EFFECT(xl_optimizer, capturable), XL_NO_EFFECT(xl_optimizer, differentiable)

typedef struct {
    xl_component component;
    // Either the formula as terms,
    void (*compose)(const void *self, xl_update *update);
    // or a built-in xl_kernel, and how many of its state slots these options use. They start at
    // zero.
    int kernel;
    int (*slots)(const void *self);
    // Writes the formula's scalars for the update after `step` earlier ones.
    void (*scalars)(const void *self, double rate, int64_t step, void *scalars);
} xl_optimizer_type;

// Internal:

// Refuses a composed update that passes the kernel's limits.
xl_status xl_check_optimizer(const xl_optimizer *optimizer);
// Reserves the optimizer's state, and emits one pass over all parameters.
void xl_emit_update(const xl_optimizer *optimizer, xl_lowering *lowering);
void xl_write_optimizer_scalars(const xl_optimizer *optimizer, double rate, int64_t step,
                                xl_ticket *ticket);

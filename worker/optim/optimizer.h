// Optimizers. An element-wise one is a formula in device/kernels/optimizers, and a component that
// names its state and computes each step's scalars on the host. A plugin's composes its formula.
#pragma once

#include <float.h>

#include "core/options.h"
#include "worker/graph/lowering.h"
#include "worker/optim/terms.h"

// Plugin API:

extern const xl_kind xl_optimizer_kind;
extern const xl_option_type xl_groups_option;

// The first member of every optimizer's state. Each parameter group has a state of its own.
typedef struct {
    xl_object object;
    double lr;
    bool maximize, foreach, fused, capturable, differentiable;
    xl_objects params; // the groups
    double carried;    // what `carry` returned after the previous step
} xl_optimizer;

#define XL_LEARNING_RATE(default_rate)                                     \
    XL_NUMBER(xl_optimizer, lr, "Learning rate", .range = XL_NOT_NEGATIVE, \
              .fallback = (default_rate))
#define XL_MAXIMIZE XL_FLAG(xl_optimizer, maximize, "Climbs the loss instead", .fallback = "false")
#define XL_PARAMETER_GROUPS                                       \
    XL_OPTION(xl_groups_option, xl_objects, xl_optimizer, params, \
              "Groups with options of their own; the first that matches takes a parameter")
#define XL_OPTIMIZER_OPTIONS                                                                \
    XL_MAXIMIZE, XL_NO_EFFECT(xl_optimizer, foreach), XL_NO_EFFECT(xl_optimizer, fused),    \
        XL_NO_EFFECT(xl_optimizer, capturable), XL_NO_EFFECT(xl_optimizer, differentiable), \
        XL_PARAMETER_GROUPS

// How much of the gradient the new value of one weight depends on.
typedef enum { XL_ELEMENT_WISE, XL_PER_TENSOR, XL_WHOLE_MODEL } xl_update_reach;

// PyTorch's key for each slot of state, or NULL where the options need none. Slots start at zero.
typedef struct {
    const char *keys[XL_MAX_OPTIMIZER_SLOTS];
} xl_state_keys;

struct xl_member;
struct xl_update_pass;

typedef struct {
    xl_component component;
    // Either the formula as terms,
    void (*compose)(const void *self, xl_update *update);
    // or a built-in xl_kernel and its state.
    int kernel;
    xl_state_keys (*state)(const void *self, const xl_variable *variable);
    // Writes the formula's scalars for the update after `step` earlier ones.
    void (*scalars)(const void *self, double rate, int64_t step, void *scalars);
    // Optional. Comes after `scalars`, and gives the next step's `carried`. Checkpoints keep it.
    double (*carry)(const void *self, double rate, int64_t step);

    // The rest is optional, and for built-in optimizers.
    xl_update_reach reach;
    // Refuses a parameter that it cannot update, or adds what it needs to the graph.
    xl_status (*admit)(struct xl_member *member, xl_graph *graph);
    // Emits the pass's calls, if `kernel` alone does not do.
    void (*emit)(struct xl_update_pass *pass);
    const struct xl_driver *driver; // instead of all the above, for XL_WHOLE_MODEL
} xl_optimizer_type;

// Internal:

static inline const xl_optimizer_type *xl_type_of_optimizer(const xl_optimizer *optimizer) {
    return (const xl_optimizer_type *)optimizer->object.component;
}

#define XL_L2_PENALTY(state) \
    XL_NUMBER(state, weight_decay, "L2 penalty", .range = XL_NOT_NEGATIVE, .fallback = "0")
#define XL_DECOUPLED_DECAY(state, default_decay)                                \
    XL_NUMBER(state, weight_decay, "Decoupled decay", .range = XL_NOT_NEGATIVE, \
              .fallback = (default_decay))
#define XL_EPSILON(state, default_epsilon)                                      \
    XL_NUMBER(state, eps, "Added to the denominator", .range = XL_NOT_NEGATIVE, \
              .fallback = (default_epsilon))

static inline xl_penalty xl_make_penalty(const void *optimizer, double weight_decay) {
    return (xl_penalty){((const xl_optimizer *)optimizer)->maximize ? -1 : 1, (float)weight_decay};
}

// Never zero, since the zeros that pad the parameters must not turn into 0 / 0.
static inline float xl_make_epsilon(double epsilon) {
    return fmaxf((float)epsilon, FLT_MIN);
}

// Refuses a composed update that passes the kernel's limits, in any group.
xl_status xl_check_optimizer(const xl_optimizer *optimizer);
// Records a composed update, and returns how many slots it keeps.
int xl_compose_update(const xl_optimizer *optimizer, xl_expression *expression);

// Losses: components that compare a model's output with its targets.
#pragma once

#include "core/options.h"
#include "worker/graph/ops/losses.h"

// Plugin API:

extern const xl_kind xl_loss_kind;

// What a loss compares the output with, and so what a task must give it.
typedef enum {
    XL_VALUE_TARGETS, // a number for each element
    XL_CLASS_TARGETS, // one class for each row of logits
    XL_FLAG_TARGETS,  // a yes or no, or its probability, for each logit
} xl_target_kind;

typedef struct {
    xl_tensor *output;
    // Of the output's shape and type. With class targets, these are the probabilities of the
    // classes, and NULL if the data has only labels.
    xl_tensor *targets;

    // With class targets:
    int class_dimension;  // of the output: 1 or the last
    xl_tensor *labels;    // XL_I32, one for each row of logits; negative on spare rows
    int64_t ignore_index; // a label that does not count

    // A loss sets these if it has them for free. Their names stay NULL otherwise.
    xl_metric accuracy;
    xl_metric surprise; // the mean of minus the logarithm of the label's probability
} xl_comparison;

typedef struct {
    xl_component component;
    // Sets the graph's objective, for example with xl_op_minimise.
    xl_status (*build)(const void *self, xl_graph *graph, xl_comparison *comparison);
    xl_target_kind targets;
    // Optional, with class targets; XL_DEFAULT_IGNORE_INDEX without it.
    int64_t (*ignore_index)(const void *self);
} xl_loss_type;

enum { XL_DEFAULT_IGNORE_INDEX = -100 };

#define XL_REDUCTION_OPTION(state)                                            \
    XL_CHOICE(state, reduction, "Over the counted targets of the whole step", \
              .words = XL_WORDS("mean"), .fallback = "mean")

static inline const xl_loss_type *xl_type_of_loss(const xl_object *loss) {
    return (const xl_loss_type *)loss->component;
}

// An option's value for each class, as floats; NULL if it was left out.
xl_status xl_class_weights(const void *loss, const char *option, xl_numbers given, int64_t classes,
                           xl_arena *arena, const float **weights);

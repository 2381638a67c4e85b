// What a task asks of a dataset's targets. Known targets are checked at start-up, and others as
// they are read, so that no kernel has to.
#pragma once

#include "core/array.h"

typedef enum {
    XL_CLASS_NUMBERS,
    XL_FINITE_NUMBERS,
    XL_PROBABILITIES,
    XL_LIKELIEST_CLASSES // of probabilities
} xl_target_use;

typedef struct {
    xl_target_use use;
    int64_t classes, ignore_index;
} xl_target_rule;

// For the class numbers that MixUp or CutMix turn into the rule's probabilities.
xl_target_rule xl_rule_before_mixing(xl_target_rule rule);
// Checks a batch of targets, and says which sample is at fault. The error follows its name.
xl_status xl_apply_target_rule(xl_target_rule rule, const xl_array *targets, int64_t *sample);
// From probabilities, [samples, classes, ...], to class numbers, [samples, ...].
void xl_find_likeliest_classes(const xl_array *targets, int64_t classes, int32_t *labels);

// Without its sizes of 1.
xl_shape xl_squeezed_sample(xl_shape batch);
// Whether they have two or more dimensions, and so move with their inputs.
bool xl_targets_are_dense(xl_shape batch);
// `shape` with the last two sizes of `other`.
xl_shape xl_with_pixels_of(xl_shape shape, xl_shape other);

// Checks targets on the host.
#include "worker/data/target_rule.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static xl_status check_label(xl_target_rule rule, double label) {
    if ((label >= 0 && label < (double)rule.classes && label == floor(label)) ||
        label == (double)rule.ignore_index)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "has label %s, but the model's classes are 0 to %" PRId64
                   ": correct the label, or the size of the last layer, or make it the loss's "
                   "ignore_index. A table's `categorical` numbers any labels from 0",
                   xl_number_text(label).text, rule.classes - 1);
}

static xl_status check_value(xl_target_rule rule, double target) {
    const bool finite = rule.use == XL_FINITE_NUMBERS;
    if (finite ? fabs(target) <= FLT_MAX : target >= 0 && target <= 1)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT, "has the target %s, %s", xl_number_text(target).text,
                   finite ? "which is not a finite fp32 number: fill or drop it"
                          : "which is no probability: give each class one from 0 to 1");
}

static xl_status check_sums(const xl_array *targets, int64_t classes, int64_t sample) {
    const double tolerance = 0.02; // for probabilities that were rounded when they were saved
    const int64_t plane = xl_elements_from(targets->shape, 1) / classes;
    for (int64_t pixel = 0; pixel < plane; pixel++) {
        double sum = 0;
        for (int64_t label = 0; label < classes; label++)
            sum += xl_array_value(targets, (sample * classes + label) * plane + pixel);
        if (fabs(sum - 1) > tolerance)
            return xl_fail(XL_BAD_INPUT,
                           "has class probabilities that add up to %g: make that 1 or, if a sample "
                           "may have any number of labels, set task.loss to BCEWithLogitsLoss",
                           sum);
    }
    return XL_OK;
}

xl_target_rule xl_rule_before_mixing(xl_target_rule rule) {
    return (xl_target_rule){XL_CLASS_NUMBERS, rule.classes, .ignore_index = INT64_MIN};
}

xl_status xl_apply_target_rule(xl_target_rule rule, const xl_array *targets, int64_t *sample) {
    const int64_t width = xl_elements_from(targets->shape, 1);
    for (*sample = 0; *sample < targets->shape.size[0]; ++*sample) {
        if (rule.use == XL_LIKELIEST_CLASSES) {
            XL_TRY(check_sums(targets, rule.classes, *sample));
            continue;
        }
        for (int64_t i = 0; i < width; i++) {
            const double value = xl_array_value(targets, *sample * width + i);
            XL_TRY(rule.use == XL_CLASS_NUMBERS ? check_label(rule, value)
                                                : check_value(rule, value));
        }
    }
    return XL_OK;
}

void xl_find_likeliest_classes(const xl_array *targets, int64_t classes, int32_t *labels) {
    const int64_t plane = xl_elements_from(targets->shape, 1) / classes;
    for (int64_t i = 0; i < targets->shape.size[0] * plane; i++) {
        const int64_t first = i / plane * classes * plane + i % plane;
        double top = -1;
        for (int32_t label = 0; label < classes; label++) {
            const double probability = xl_array_value(targets, first + label * plane);
            if (probability > top) {
                top = probability;
                labels[i] = label;
            }
        }
    }
}

xl_shape xl_squeezed_sample(xl_shape batch) {
    xl_shape shape = {0};
    for (int i = 1; i < batch.rank; i++)
        if (batch.size[i] != 1)
            shape.size[shape.rank++] = batch.size[i];
    return shape;
}

bool xl_targets_are_dense(xl_shape batch) {
    return xl_squeezed_sample(batch).rank >= 2;
}

xl_shape xl_with_pixels_of(xl_shape shape, xl_shape other) {
    for (int back = 1; back <= 2; back++)
        shape.size[shape.rank - back] = other.size[other.rank - back];
    return shape;
}

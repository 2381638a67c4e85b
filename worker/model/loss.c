// What several losses share.
#include "worker/model/loss.h"

#include <inttypes.h>

const xl_kind xl_loss_kind = {"loss"};

xl_status xl_class_weights(const void *loss, const char *option, xl_numbers given, int64_t classes,
                           xl_arena *arena, const float **weights) {
    if (given.count && given.count != classes)
        return xl_fail_option(loss, option,
                              "has %d values: give one for each of the model's %" PRId64 " classes",
                              given.count, classes);
    float *values = given.count ? XL_NEW_ARRAY(arena, float, classes) : NULL;
    for (int i = 0; i < given.count; i++)
        values[i] = (float)given.items[i];
    *weights = values;
    return XL_OK;
}

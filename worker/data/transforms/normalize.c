// Normalize: (x - mean) / std for each channel.
#include "worker/data/transforms/role.h"

typedef struct {
    xl_object object;
    xl_numbers mean, std;
    bool inplace;
} normalize;

static const xl_option options[] = {
    XL_NUMBERS(normalize, mean, "One for each channel, or one for all", .required = true),
    XL_NUMBERS(normalize, std, "One for each channel, or one for all", .range = "(0, inf)",
               .required = true),
    XL_NO_EFFECT(normalize, inplace),
    {0},
};

static xl_status append(const void *transform, xl_pipeline *pipeline) {
    const normalize *self = transform;
    XL_TRY(xl_check_per_channel(self, "mean", self->mean.count, pipeline));
    XL_TRY(xl_check_per_channel(self, "std", self->std.count, pipeline));
    for (int64_t i = 0; i < pipeline->channels; i++) {
        pipeline->centre[i] += self->mean.items[i % self->mean.count] / pipeline->scale[i];
        pipeline->scale[i] /= self->std.items[i % self->std.count];
    }
    pipeline->in_unit_range = false;
    return XL_OK;
}

const xl_transform_type xl_normalize_transform = {
    .component = {&xl_transform_kind, "Normalize", .help = "Shifts and scales each channel",
                  .size = sizeof(normalize), .options = options},
    .append = append,
    .role = &(const xl_transform_role){0},
};

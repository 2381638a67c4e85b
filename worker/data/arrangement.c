// Reads what was fitted, and undoes the standardisation of targets.
#include "worker/data/arrangement.h"

#include "worker/data/source/fitting.h"

const xl_arrangement *xl_arrangement_of(const xl_samples *samples) {
    static const xl_arrangement none;
    return samples->arrangement ? samples->arrangement : &none;
}

xl_target_scale xl_read_target_scale(xl_arena *arena, const json_t *fitted) {
    const json_t *record = json_object_get(fitted, "targets");
    const size_t channels = json_array_size(json_object_get(record, "mean"));
    if (channels != json_array_size(json_object_get(record, "std")))
        return (xl_target_scale){0};
    return (xl_target_scale){(int64_t)channels, xl_record_numbers(arena, record, "mean"),
                             xl_record_numbers(arena, record, "std")};
}

void xl_restore_units(xl_target_scale scale, float *values, int64_t count) {
    for (int64_t i = 0; scale.channels && i < count; i++) {
        const int64_t channel = i * scale.channels / count;
        values[i] = (float)(values[i] * scale.deviation[channel] + scale.mean[channel]);
    }
}

bool xl_fitted_changes_data(const json_t *fitted) {
    return json_object_get(fitted, "inputs") || json_object_get(fitted, "targets");
}

// TensorDataset: inputs and targets from .npy files.
#include <inttypes.h>

#include "worker/data/dataset.h"
#include "worker/data/npy.h"

typedef struct {
    xl_dataset dataset;
    const char *inputs, *targets;
} tensor_dataset;

static const xl_option options[] = {
    XL_PATH(tensor_dataset, inputs, "A .npy file, [samples, ...]; uint8 images are scaled to 0..1",
            .required = true),
    XL_PATH(tensor_dataset, targets, "A .npy file, [samples, ...]: labels or numbers",
            .required = true),
    XL_DATASET_OPTIONS,
    {0},
};

static xl_status check_finite(const char *path, const xl_array *inputs) {
    const float *values = inputs->data;
    const int64_t width = xl_elements_from(inputs->shape, 1);
    for (int64_t sample = 0; sample < inputs->shape.size[0] && width > 0; sample++) {
        if (!xl_all_finite(values + sample * width, width))
            return xl_fail(XL_BAD_INPUT,
                           "sample %" PRId64 " of %s holds a NaN or an infinity: fill or drop it",
                           sample, path);
    }
    return XL_OK;
}

static xl_status read_inputs(xl_arena *arena, const char *path, xl_array *inputs) {
    XL_TRY(xl_read_npy(arena, path, inputs));
    if (inputs->shape.rank < 2)
        return xl_fail(XL_BAD_INPUT, "%s has shape %s: reshape it to [samples, features]", path,
                       xl_shape_text(inputs->shape).text);
    XL_TRY(xl_check_channels_first(path, inputs));
    if (inputs->dtype == XL_U8 && inputs->shape.rank > 2) // a row of bytes is counts, not an image
        return XL_OK;
    XL_TRY(xl_array_to_f32(arena, inputs, path));
    return check_finite(path, inputs);
}

static xl_status open_tensors(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const tensor_dataset *self = dataset;
    samples->inputs_source = self->inputs;
    samples->targets_source = self->targets;
    XL_TRY(xl_blame(read_inputs(arena, self->inputs, &samples->inputs), self, "inputs"));
    return xl_blame(xl_read_npy(arena, self->targets, &samples->targets), self, "targets");
}

const xl_dataset_type xl_tensor_dataset = {
    .component = {&xl_dataset_kind, "TensorDataset", .help = "Arrays saved by NumPy",
                  .size = sizeof(tensor_dataset), .options = options},
    .open = open_tensors,
};

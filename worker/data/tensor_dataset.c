// TensorDataset: inputs and targets from .npy, .npz or .safetensors files.
#include <inttypes.h>

#include "worker/data/array_files.h"
#include "worker/data/named_options.h"
#include "worker/data/npy.h"
#include "worker/data/source/source.h"

typedef struct {
    xl_dataset dataset;
    xl_named_paths inputs;
    const char *targets;
    xl_texts standardize;
} tensor_dataset;

static const xl_option options[] = {
    XL_OPTION(xl_named_paths_option, xl_named_paths, tensor_dataset, inputs,
              "[samples, ...] in FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME; uint8 images "
              "are scaled to 0..1. A Graph's nodes read several by their names"),
    XL_PATH(tensor_dataset, targets, "[samples, ...] in such a file: labels or numbers"),
    XL_STANDARDIZE_OPTION(tensor_dataset),
    XL_DATASET_OPTIONS,
    {0},
};

static xl_status check_input_shape(const char *path, const xl_array *inputs, bool is_named) {
    if (inputs->shape.rank < (is_named ? 1 : 2))
        return xl_fail(XL_BAD_INPUT, "%s has shape %s: reshape it to [samples, features]", path,
                       xl_shape_text(inputs->shape).text);
    return xl_check_channels_first(path, inputs);
}

static xl_status add_input(const tensor_dataset *self, const xl_collector *collector, int index,
                           xl_source *source) {
    const char *name = self->inputs.names.count ? self->inputs.names.items[index] : NULL;
    xl_piece piece = {.path = self->inputs.paths.items[index], .owner = self, .option = "inputs"};
    xl_array *array = &piece.stored.array;
    XL_TRY(xl_open_array(collector->arena, piece.path, name ? name : "inputs", &piece.stored));
    XL_TRY(check_input_shape(piece.path, array, name));
    if (array->shape.rank == 1) // such as one id for each sample
        array->shape = XL_SHAPE(array->shape.size[0], 1);
    if (index > 0 && array->shape.size[0] != source->count)
        return xl_fail(
            XL_BAD_INPUT,
            "%s has %" PRId64 " samples, but %s has %" PRId64 ": give every input the same number",
            piece.path, array->shape.size[0], self->inputs.paths.items[0], source->count);
    source->count = array->shape.size[0];
    XL_PUSH(collector->arena, source->inputs,
            xl_field_of(collector->arena, name ? name : collector->name, piece));
    return XL_OK;
}

static xl_status collect(const void *dataset, xl_collector *collector, xl_source *source) {
    const tensor_dataset *self = dataset;
    for (int i = 0; i < self->inputs.paths.count; i++)
        XL_TRY(xl_blame(add_input(self, collector, i, source), self, "inputs"));
    xl_piece targets = {{.array.shape = XL_SHAPE(source->count)}, self->targets, self, "targets"};
    if (self->targets) {
        XL_TRY(xl_blame(xl_open_array(collector->arena, self->targets, "targets", &targets.stored),
                        self, "targets"));
        source->targets = xl_field_of(collector->arena, NULL, targets);
    }
    if (!source->inputs.count)
        source->count = targets.stored.array.shape.size[0];
    for (int i = 0; i < source->inputs.count; i++)
        XL_TRY(xl_check_samples(dataset,
                                &(xl_samples){source->inputs.items[i].pieces.items[0].stored.array,
                                              targets.stored.array, self->targets}));
    return xl_ask_to_standardize(self, self->standardize, source);
}

const xl_dataset_type xl_tensor_dataset = {
    .component = {&xl_dataset_kind, "TensorDataset", .help = "Arrays saved by NumPy or safetensors",
                  .size = sizeof(tensor_dataset), .options = options},
    .open = xl_open_collected,
    .collect = collect,
};

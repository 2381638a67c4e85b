// Opens datasets, and reads single samples from either of their two forms.
#include "worker/data/dataset.h"

#include <inttypes.h>

#include "collectives/host_work.h"
#include "collectives/world.h"
#include "core/fingerprint.h"
#include "worker/data/arrangement.h"
#include "worker/data/named_options.h"
#include "worker/data/scratch.h"
#include "worker/data/tokens.h"

static const xl_dataset_type *type_of(const xl_dataset *dataset) {
    return (const xl_dataset_type *)dataset->object.component;
}

static bool needs_scan(const xl_dataset *dataset) {
    return type_of(dataset)->scan && !dataset->index.data;
}

// The config may outlive the arena that holds the index.
static void forget_index(void *dataset) {
    ((xl_dataset *)dataset)->index = (xl_bytes){0};
}

typedef struct {
    xl_dataset *dataset;
    xl_arena *arena;
} scanning;

static xl_status scan(void *context) {
    const scanning *self = context;
    return type_of(self->dataset)->scan(self->dataset, self->arena, &self->dataset->index);
}

static xl_status share_scan(xl_arena *arena, xl_dataset *dataset) {
    xl_arena *own = xl_arena_new();
    xl_arena_defer(arena, forget_index, dataset);
    xl_status status =
        xl_work_for_host(own, xl_world()->rank == 0 ? scan : NULL, &(scanning){dataset, own});
    if (status == XL_OK)
        status = xl_world_broadcast(arena, &dataset->index);
    xl_arena_free(own);
    return status;
}

xl_status xl_share_scans(xl_arena *arena, const xl_object *section) {
    if (!section)
        return XL_OK;
    XL_FOR_OPTIONS (option, section->component) {
        const void *field = (const char *)section + option->offset;
        if (option->type == &xl_object_option)
            XL_TRY(xl_share_scans(arena, *(xl_object *const *)field));
        const bool lists =
            option->type == &xl_objects_option || option->type == &xl_named_datasets_option;
        const xl_objects *list = lists ? field : NULL;
        for (int i = 0; list && i < list->count; i++)
            XL_TRY(xl_share_scans(arena, list->items[i]));
    }
    xl_dataset *dataset = (xl_dataset *)section;
    const bool is_dataset = section->component->kind == &xl_dataset_kind;
    return is_dataset && needs_scan(dataset) ? share_scan(arena, dataset) : XL_OK;
}

xl_status xl_open_dataset(const xl_dataset *dataset, xl_arena *arena, const xl_samples *training,
                          xl_samples *samples) {
    if (needs_scan(dataset)) {
        xl_arena_defer(arena, forget_index, (void *)dataset);
        XL_TRY(scan(&(scanning){(xl_dataset *)dataset, arena}));
    }
    *samples = (xl_samples){.training = training};
    return type_of(dataset)->open(dataset, arena, samples);
}

xl_status xl_sample_memory(xl_sample *sample, size_t bytes, void **memory) {
    return xl_take_scratch(sample->scratch, bytes, memory);
}

xl_shape xl_stacked_shape(int64_t count, xl_shape sample) {
    xl_shape shape = {sample.rank + 1, {count}};
    memcpy(shape.size + 1, sample.size, sample.rank * sizeof *sample.size);
    return shape;
}

xl_array xl_array_row(const xl_array *array, int64_t index) {
    xl_array row = {array->dtype, xl_sample_shape(array->shape)};
    row.data = (const char *)array->data + index * xl_array_bytes(&row);
    return row;
}

xl_status xl_read_sample(const xl_samples *samples, int64_t index, xl_sample *sample) {
    *sample = (xl_sample){.scratch = sample->scratch};
    if (samples->tokens)
        return xl_read_window(samples->tokens, index, sample);
    if (samples->reader.read)
        XL_TRY(samples->reader.read(samples->reader.state, index, sample));
    else
        sample->input = xl_array_row(&samples->inputs, index);
    if (samples->targets.data)
        sample->target = xl_array_row(&samples->targets, index);
    return XL_OK;
}

const char *xl_sample_name(const xl_samples *samples, int64_t index, xl_arena *arena) {
    if (samples->reader.name)
        return samples->reader.name(samples->reader.state, index, arena);
    return xl_format(arena, "sample %" PRId64 " of %s", index,
                     samples->inputs_source ? samples->inputs_source : "the inputs");
}

xl_status xl_name_bad_sample(xl_status status, const xl_samples *samples, int64_t index) {
    if (status == XL_OK)
        return XL_OK;
    xl_arena *arena = xl_arena_new();
    xl_set_error("%s %s", xl_sample_name(samples, index, arena), xl_error_message());
    xl_arena_free(arena);
    return status;
}

xl_status xl_blame_picture(xl_status status, const xl_samples *samples, int64_t index) {
    if (status == XL_BAD_INPUT)
        xl_set_error("%s: replace or remove it; ImageFolder and WebDataset leave such files out "
                     "with skip_damaged: true",
                     xl_error_message());
    return xl_name_bad_sample(status, samples, index);
}

uint64_t xl_samples_fingerprint(const xl_samples *samples) {
    if (samples->tokens)
        return xl_token_fingerprint(samples->tokens);
    const uint64_t inputs = samples->reader.read ? samples->reader.fingerprint
                                                 : xl_array_fingerprint(&samples->inputs, 0);
    const uint64_t both =
        samples->targets.data ? xl_array_fingerprint(&samples->targets, inputs) : inputs;
    const uint64_t rest = xl_arrangement_of(samples)->fingerprint;
    return rest ? xl_mix_fingerprints(both, rest) : both;
}

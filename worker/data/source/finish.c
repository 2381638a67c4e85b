// Turns a source into samples: fits it, and then uses each field in place, copies it, or reads it
// one sample at a time.
#include <xxhash.h>

#include "collectives/world.h"
#include "core/fingerprint.h"
#include "core/memory.h"
#include "core/quota.h"
#include "core/safetensors.h"
#include "worker/data/arrangement.h"
#include "worker/data/source/fitting.h"
#include "worker/data/source/lazy.h"
#include "worker/data/transforms/role.h"

enum { ALWAYS_COPIED_BYTES = 256 << 20 };

static bool is_rearranged(const xl_field *field) {
    return field->pieces.count > 1 || field->rows;
}

static bool has_table(const xl_field *field) {
    for (int i = 0; i < field->pieces.count; i++)
        if (field->pieces.items[i].columns)
            return true;
    return false;
}

static bool is_usable_in_place(const xl_decoder *decoder) {
    const xl_piece *piece = &decoder->field->pieces.items[0];
    return !is_rearranged(decoder->field) && !piece->columns && xl_is_plain(&piece->stored) &&
           piece->stored.array.dtype == decoder->dtype && !decoder->mean && !decoder->labels;
}

// Floats that exceed the memory are not even used in place, since start-up would check them all.
static bool should_be_lazy(const xl_decoder *decoder) {
    const xl_array form = xl_decoded_form(decoder);
    const double bytes = (double)xl_array_bytes(&form);
    if (decoder->reads_one_by_one || decoder->sizes_vary)
        return true;
    if (bytes <= ALWAYS_COPIED_BYTES || xl_elements(decoder->shape) == 1 ||
        has_table(decoder->field))
        return false;
    if (is_usable_in_place(decoder))
        return decoder->dtype != XL_U8 && bytes > xl_available_memory() / 2;
    return is_rearranged(decoder->field) ||
           bytes * xl_world()->local_size > xl_available_memory() / 2;
}

typedef struct {
    const xl_decoder *decoder;
    char *data;
    int64_t bytes; // of a sample
} copying;

static xl_status copy_sample(const void *context, int64_t block, int64_t index,
                             xl_reading *reading) {
    const copying *self = context;
    xl_array sample;
    XL_TRY(xl_decode_sample(self->decoder, index, reading, &sample));
    memcpy(self->data + index * self->bytes, sample.data, self->bytes);
    return XL_OK;
}

static xl_status make_array(xl_arena *arena, const xl_decoder *decoder, xl_array *array) {
    const xl_piece *first = &decoder->field->pieces.items[0];
    const int64_t width = xl_elements(decoder->shape);
    *array = xl_decoded_form(decoder);
    if (decoder->sizes_vary)
        return xl_fail(XL_BAD_INPUT,
                       "the samples of %s differ in shape from the others: predict them separately",
                       first->path);
    if (is_usable_in_place(decoder)) {
        const float *values = array->data = first->stored.array.data;
        const bool checked = decoder->field->name && array->dtype == XL_F32 && !first->samples;
        for (int64_t i = 0; checked && i < decoder->count; i++)
            XL_TRY(xl_check_finite_sample(first, i, values + i * width, width));
        return XL_OK;
    }
    copying copy = {decoder, .bytes = width * (int64_t)xl_dtype_bytes(array->dtype)};
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(array), first->path, (void **)&copy.data));
    array->data = copy.data;
    return xl_visit_samples(decoder->count, copy_sample, &copy);
}

typedef struct {
    const xl_dataset *dataset;
    const xl_collector *collector;
    const xl_source *source;
    xl_selection training;
    json_t *fitted; // new and filled here, unless the collector has training data
} finisher;

static const char *source_of(const finisher *self, const xl_field *field) {
    return is_rearranged(field) ? self->dataset->object.path : field->pieces.items[0].path;
}

static xl_status open_decoder(const xl_collector *collector, const xl_field *field, int64_t count,
                              xl_decoder **decoder) {
    *decoder = XL_NEW(collector->arena, xl_decoder);
    return xl_open_decoder(collector->arena, xl_duplicate(collector->arena, field, sizeof *field),
                           count, *decoder);
}

// Categories can widen a table so much that even fitting it would take long.
static xl_status check_table_fits(const finisher *self, const xl_decoder *input) {
    if (!has_table(input->field))
        return XL_OK;
    const xl_array form = xl_decoded_form(input);
    if (xl_check_memory(xl_array_bytes(&form), source_of(self, input->field)) == XL_OK)
        return XL_OK;
    return xl_fail_option(
        self->dataset, NULL,
        "with %s features, %s: leave out columns of many categories, or use fewer rows",
        xl_count_text(xl_elements(input->shape)).text, xl_error_message());
}

// A single input that is used as it is stored leaves no record.
static xl_status prepare_input(const finisher *self, const xl_field *field, xl_decoder **result) {
    xl_arena *arena = self->collector->arena;
    XL_TRY(open_decoder(self->collector, field, self->source->count, result));
    xl_decoder *input = *result;
    json_t *record = json_object_get(json_object_get(self->fitted, "inputs"), field->name);
    const bool fits = !self->collector->training &&
                      (has_table(field) || field->standardized_by ||
                       self->source->inputs.count > 1 || strcmp(field->name, XL_ONLY_INPUT) != 0);
    if (fits) {
        if (!json_object_get(self->fitted, "inputs"))
            json_object_set_new(self->fitted, "inputs", json_object());
        record = json_pack("{sb}", "is_image", input->is_image);
        json_object_set_new(json_object_get(self->fitted, "inputs"), field->name, record);
        XL_TRY(xl_fit_columns(self->collector->brief, input, self->training, record));
    }
    XL_TRY(xl_apply_columns(arena, record, input));
    XL_TRY(check_table_fits(self, input));
    if (fits) {
        json_object_set_new(record, "shape", xl_shape_json(input->shape));
        XL_TRY(xl_fit_moments(self->collector->brief, input, self->training, record));
    }
    if (record && json_is_true(json_object_get(record, "is_image")) != input->is_image)
        return xl_fail(XL_BAD_INPUT,
                       "only one of %s and the training data is uint8, which stands for 0 to 1: "
                       "save both with one type",
                       field->pieces.items[0].path);
    return xl_apply_moments(arena, record, input);
}

static xl_status prepare_targets(const finisher *self, xl_decoder **result) {
    const xl_collector *collector = self->collector;
    const xl_field *field = &self->source->targets;
    XL_TRY(open_decoder(collector, field, self->source->count, result));
    xl_decoder *targets = *result;
    XL_TRY(xl_map_classes(collector->arena, collector->training, targets));
    if (!collector->training && field->standardized_by) {
        json_object_set_new(self->fitted, "targets", json_object());
        XL_TRY(xl_fit_moments(collector->brief, targets, self->training,
                              json_object_get(self->fitted, "targets")));
    }
    XL_TRY(xl_apply_moments(collector->arena, json_object_get(self->fitted, "targets"), targets));
    if (targets->mean && targets->shape.rank == 2 && self->dataset->transform.count)
        return xl_fail_option(self->dataset, "transform",
                              "could move the targets' rows, each of which is standardised as a "
                              "channel: save them as [samples, 1, height, width]");
    return XL_OK;
}

static xl_status check_names(const finisher *self) {
    json_t *known = json_object_get(self->fitted, "inputs");
    const char *theirs = known ? "" : XL_ONLY_INPUT;
    const char *own = "";
    const char *name = NULL;
    json_t *record = NULL;
    json_object_foreach (known, name, record)
        theirs = xl_format(self->collector->brief, "%s%s%s", theirs, *theirs ? ", " : "", name);
    for (int i = 0; i < self->source->inputs.count; i++)
        own = xl_format(self->collector->brief, "%s%s%s", own, i ? ", " : "",
                        self->source->inputs.items[i].name);
    if (strcmp(own, theirs) == 0)
        return XL_OK;
    return xl_fail_option(self->dataset, NULL,
                          "has the inputs [%s], but the training data has [%s]: give the same "
                          "names, in the same order",
                          own, theirs);
}

// `targets` is NULL unless they must be read one by one.
static xl_status give_input(const finisher *self, const xl_decoder *input,
                            const xl_decoder *targets, xl_samples *samples) {
    xl_arena *arena = self->collector->arena;
    const xl_field *field = input->field;
    samples->inputs_source = source_of(self, field);
    if (self->collector->predicts || !(targets || xl_has_variants(field) || should_be_lazy(input)))
        return make_array(arena, input, &samples->inputs);
    if (has_table(field) || (targets && has_table(targets->field)))
        return xl_fail_option(self->dataset, NULL,
                              "joins a CSV file to data that is read sample by sample, or that has "
                              "other transforms: save the table as a .npy file");
    return xl_read_lazily(arena, input, targets, samples);
}

// Most others take an image's values to be 0 to 1, and clamp them.
static xl_status check_only_moves(xl_objects transforms) {
    for (int i = 0; i < transforms.count; i++) {
        const xl_transform_type *type = xl_type_of_transform(transforms.items[i]);
        const xl_transform_role *role = xl_role_of(transforms.items[i]);
        const xl_objects inner = xl_inner_transforms(transforms.items[i]);
        XL_TRY(check_only_moves(inner));
        if (!inner.count && !type->append && !role->geometric && !role->cut && !role->mix)
            return xl_fail_option(
                transforms.items[i], NULL,
                "%s would get standardised values instead of an image's: leave the inputs out of "
                "`standardize`, and end the transforms with Normalize",
                type->component.name);
    }
    return XL_OK;
}

static xl_status finish_first_input(const finisher *self, xl_samples *samples) {
    xl_arena *arena = self->collector->arena;
    xl_decoder *input = NULL;
    xl_decoder *targets = NULL;
    XL_TRY(prepare_input(self, self->source->inputs.items, &input));
    if (input->is_image && input->mean)
        XL_TRY(check_only_moves(self->dataset->transform));
    if (self->collector->predicts)
        return give_input(self, input, NULL, samples);
    XL_TRY(prepare_targets(self, &targets));
    samples->targets_source = source_of(self, &self->source->targets);
    for (int i = 0; i < targets->classes.count; i++)
        XL_PUSH(arena, samples->classes, xl_format(arena, "%s", targets->classes.items[i]));
    if (should_be_lazy(targets))
        return give_input(self, input, targets, samples);
    XL_TRY(make_array(arena, targets, &samples->targets));
    return give_input(self, input, NULL, samples);
}

static xl_status add_other_input(const finisher *self, const xl_field *field,
                                 xl_arrangement *arrangement) {
    xl_decoder *input = NULL;
    XL_TRY(prepare_input(self, field, &input));
    xl_other_input other = {field->name, {self->dataset->object, field->transform}};
    XL_TRY(give_input(self, input, NULL, &other.samples));
    arrangement->fingerprint =
        xl_mix_fingerprints(arrangement->fingerprint, xl_samples_fingerprint(&other.samples));
    XL_PUSH(self->collector->arena, arrangement->other_inputs, other);
    return XL_OK;
}

// Two tables can give the same numbers and yet mean other things by them.
static void identify_fit(const finisher *self, const xl_samples *samples,
                         xl_arrangement *arrangement) {
    if (!json_object_size(self->fitted))
        return;
    const char *text = xl_json_text(self->collector->brief, self->fitted);
    uint64_t hash = XXH3_64bits_withSeed(text, strlen(text), arrangement->fingerprint);
    for (int i = 0; i < samples->classes.count; i++)
        hash = XXH3_64bits_withSeed(samples->classes.items[i], strlen(samples->classes.items[i]),
                                    hash);
    arrangement->fingerprint = hash;
}

// How a file was written is no part of the fingerprint, nor is what another dataset fitted.
static void complete_record(const finisher *self) {
    if (json_object_size(self->collector->tables))
        json_object_set(self->fitted, "tables", self->collector->tables);
    for (int i = 0; i < self->source->inputs.count; i++) {
        const xl_field *field = &self->source->inputs.items[i];
        for (int j = 0; j < field->pieces.count; j++)
            if (field->pieces.items[j].samples)
                json_object_update_missing(self->fitted, field->pieces.items[j].samples->fitted);
    }
}

static xl_status check_complete(const xl_dataset *dataset, const xl_collector *collector,
                                const xl_source *source) {
    if (source->inputs.count && (source->targets.pieces.count || collector->predicts))
        return XL_OK;
    return xl_fail_option(
        dataset, NULL, "%s needs '%s', which only a member of a StackDataset may leave out",
        dataset->object.component->name, source->inputs.count ? "targets" : "inputs");
}

xl_status xl_source_labels(const xl_dataset *dataset, const xl_collector *collector,
                           const xl_source *source, xl_samples *samples) {
    xl_decoder *targets = NULL;
    XL_TRY(check_complete(dataset, collector, source));
    XL_TRY(open_decoder(collector, &source->targets, source->count, &targets));
    XL_TRY(xl_map_classes(collector->brief, collector->training, targets));
    *samples = (xl_samples){.targets = xl_decoded_form(targets),
                            .targets_source = source->targets.pieces.items[0].path};
    const bool has_labels = !targets->reads_one_by_one && xl_elements(targets->shape) == 1;
    return has_labels ? make_array(collector->brief, targets, &samples->targets) : XL_OK;
}

xl_status xl_finish_source(const xl_dataset *dataset, const xl_collector *collector,
                           const xl_source *source, xl_selection training, xl_samples *samples) {
    xl_arena *arena = collector->arena;
    const xl_samples *followed = collector->training;
    const finisher self = {dataset, collector, source, training,
                           followed ? followed->fitted : xl_own_json(arena, json_object())};
    XL_TRY(check_complete(dataset, collector, source));
    if (followed)
        XL_TRY(check_names(&self));
    xl_arrangement *arrangement = XL_NEW(arena, xl_arrangement);
    *samples = (xl_samples){.training = followed, .arrangement = arrangement};
    XL_TRY(finish_first_input(&self, samples));
    for (int i = 1; i < source->inputs.count; i++)
        XL_TRY(add_other_input(&self, &source->inputs.items[i], arrangement));
    if (!followed) {
        identify_fit(&self, samples, arrangement);
        complete_record(&self);
    }
    samples->fitted = json_object_size(self.fitted) ? self.fitted : NULL;
    arrangement->input_name = source->inputs.items[0].name;
    arrangement->target_scale = xl_read_target_scale(arena, self.fitted);
    arrangement->labels_are_text = has_table(&source->targets) && samples->classes.count;
    return XL_OK;
}

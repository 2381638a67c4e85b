// The built-in values of `collate_fn` and `worker_init_fn`.
#include "worker/data/collate.h"

#include <inttypes.h>

const xl_kind xl_collator_kind = {"collator"};
const xl_kind xl_worker_init_kind = {"worker_init_fn"};

const xl_worker_init_type xl_default_worker_init = {
    .component = {&xl_worker_init_kind, "default",
                  .help = "Does nothing: draws are keyed by sample, so a thread needs no seed",
                  .size = sizeof(xl_object)},
};

const xl_collator_type xl_default_collate = {
    .component = {&xl_collator_kind, "default_collate", .help = "Stacks samples of one shape",
                  .size = sizeof(xl_object)},
};

enum { WHERE_AS_LONG, ALWAYS, NEVER };

typedef struct {
    xl_object object;
    int64_t max_length;
    double padding_value;
    int pad_targets;
    bool batch_first;
} pad_sequence;

static const xl_option options[] = {
    XL_INTEGER(pad_sequence, max_length, "What each sample's first size is brought to",
               .range = "[1, 16777216]", .required = true),
    XL_NUMBER(pad_sequence, padding_value, "What the inputs are padded with", .fallback = "0",
              .range = "[-3e38, 3e38]"),
    XL_CHOICE(
        pad_sequence, pad_targets,
        "Pads targets with the loss's ignore_index; auto does if the first is as long as its input",
        .words = XL_WORDS("auto", "true", "false"), .fallback = "auto"),
    XL_NO_EFFECT(pad_sequence, batch_first),
    {0},
};

static xl_status plan(const void *collator, const xl_samples *samples, xl_collation *collation) {
    const pad_sequence *self = collator;
    if (samples->inputs.dtype != XL_F32)
        return xl_fail_option(self, NULL,
                              "pads sequences, not images or windows of tokens: remove it, and "
                              "give images one size with a crop or Resize");
    const bool as_long =
        collation->target.rank > 0 && collation->target.size[0] == collation->input.size[0];
    collation->masks_targets = as_long && self->pad_targets != NEVER;
    if (self->pad_targets == ALWAYS && !as_long && collation->target.rank > 0)
        return xl_fail_option(self, "pad_targets",
                              "needs a target for each position, but an input of shape %s has one "
                              "of shape %s: remove it",
                              xl_shape_text(collation->input).text,
                              xl_shape_text(collation->target).text);
    collation->input.size[0] = self->max_length;
    if (collation->masks_targets)
        collation->target.size[0] = self->max_length;
    return XL_OK;
}

static xl_status pad(xl_sample *sample, xl_array *array, int64_t length, double padding) {
    const int64_t given = xl_elements(array->shape);
    array->shape.size[0] = length;
    const int64_t count = xl_elements(array->shape);
    float *padded = NULL;
    XL_TRY(xl_sample_memory(sample, count * sizeof(float), (void **)&padded));
    for (int64_t i = 0; i < count; i++)
        padded[i] = (float)(i < given ? xl_array_value(array, i) : padding);
    *array = (xl_array){XL_F32, array->shape, padded};
    return XL_OK;
}

static xl_status collate(const void *collator, const xl_collation *collation, xl_sample *sample) {
    const pad_sequence *self = collator;
    const int64_t length = sample->input.shape.size[0];
    if (length > self->max_length)
        return xl_fail(XL_BAD_INPUT,
                       "has length %" PRId64 ": raise collate_fn.max_length from %" PRId64, length,
                       self->max_length);
    XL_TRY(pad(sample, &sample->input, self->max_length, self->padding_value));
    if (!collation->masks_targets || !sample->target.data)
        return XL_OK;
    if (sample->target.shape.rank == 0 || sample->target.shape.size[0] != length)
        return xl_fail(XL_BAD_INPUT,
                       "has length %" PRId64 ", but its target has shape %s: give a target for "
                       "each position, or set collate_fn.pad_targets=false",
                       length, xl_shape_text(sample->target.shape).text);
    return pad(sample, &sample->target, self->max_length, collation->mask);
}

const xl_collator_type xl_pad_sequence = {
    .component = {&xl_collator_kind, "pad_sequence",
                  .help = "Pads sequences at their end, and masks the targets there",
                  .size = sizeof(pad_sequence), .options = options},
    .plan = plan,
    .collate = collate,
};

static xl_status parse(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field) {
    return xl_object_option.parse(arena, option, node, path, field);
}

static json_t *describe(const xl_option *option, const void *field) {
    return xl_object_option.describe(option, field);
}

static xl_status identify(xl_arena *arena, const void *field, const char *path, json_t *identity) {
    const bool is_default =
        (*(const xl_object *const *)field)->component == &xl_default_collate.component;
    return is_default ? XL_OK : xl_object_option.identify(arena, field, path, identity);
}

const xl_option_type xl_collator_option = {"component", parse, describe, identify};

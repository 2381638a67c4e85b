// Subset, ConcatDataset, ChainDataset and StackDataset. They only rearrange their members' sources.
//
// Transforms that all of a wrapper's samples share move up into its own list, so that they still
// fuse into the gather.
#include "worker/data/wrappers.h"

#include <inttypes.h>

#include "core/memory.h"
#include "worker/data/named_options.h"
#include "worker/data/number_list.h"
#include "worker/data/source/source.h"

typedef struct {
    xl_dataset base; // whose transforms are the members' shared ones, and then `transform`
    xl_objects transform;
    xl_objects members;
    bool members_differ; // in their transforms
} wrapper;

#define TRANSFORM_OPTION \
    XL_OBJECTS(wrapper, transform, "Applied after the members' own", .kind = &xl_transform_kind)

static const xl_dataset *member(const wrapper *self, int index) {
    return (const xl_dataset *)self->members.items[index];
}

static void adopt(wrapper *self, xl_arena *arena, xl_objects members, xl_objects shared) {
    self->members = members;
    self->base.transform = xl_join_transforms(arena, shared, self->transform);
}

static bool same_transforms(xl_arena *arena, xl_objects a, xl_objects b) {
    return json_equal(xl_own_json(arena, xl_objects_option.describe(NULL, &a)),
                      xl_own_json(arena, xl_objects_option.describe(NULL, &b)));
}

static xl_field *field_at(xl_source *source, int index) {
    return index < source->inputs.count ? &source->inputs.items[index] : &source->targets;
}

typedef struct {
    wrapper wrapper;
    xl_object *dataset;
    xl_number_list indices;
} subset;

static const xl_option subset_options[] = {
    XL_OBJECT(subset, dataset, "The whole", .kind = &xl_dataset_kind, .required = true),
    XL_INDICES(subset),
    TRANSFORM_OPTION,
    {0},
};

static xl_status settle_subset(void *dataset, xl_arena *arena) {
    subset *self = dataset;
    adopt(dataset, arena, (xl_objects){&self->dataset, 1},
          ((xl_dataset *)self->dataset)->transform);
    return XL_OK;
}

static xl_status collect_subset(const void *dataset, xl_collector *collector, xl_source *source) {
    const subset *self = dataset;
    XL_TRY(xl_collect(member(dataset, 0), collector, source));
    int64_t *indices = NULL;
    XL_TRY(xl_blame(
        xl_read_indices(collector->arena, &self->indices, source->count, &source->count, &indices),
        self, "indices"));
    for (int i = 0; i <= source->inputs.count; i++) {
        xl_field *field = field_at(source, i);
        int64_t *rows = indices;
        if (field->rows)
            XL_TRY(xl_allocate_pages(collector->arena, source->count * sizeof *rows, "the indices",
                                     (void **)&rows));
        for (int64_t sample = 0; field->rows && sample < source->count; sample++)
            rows[sample] = field->rows[indices[sample]];
        field->rows = rows;
    }
    return XL_OK;
}

typedef struct {
    wrapper wrapper;
    xl_objects datasets;
} concatenation;

static const xl_option concatenation_options[] = {
    XL_OBJECTS(concatenation, datasets, "The parts, in order", .kind = &xl_dataset_kind,
               .required = true),
    TRANSFORM_OPTION,
    {0},
};

static xl_status settle_concatenation(void *dataset, xl_arena *arena) {
    concatenation *self = dataset;
    const xl_objects first = ((xl_dataset *)self->datasets.items[0])->transform;
    for (int i = 1; i < self->datasets.count; i++)
        self->wrapper.members_differ |=
            !same_transforms(arena, first, ((xl_dataset *)self->datasets.items[i])->transform);
    adopt(dataset, arena, self->datasets, self->wrapper.members_differ ? (xl_objects){0} : first);
    return XL_OK;
}

// Joins the same field of every part.
static xl_status join_field(xl_arena *arena, xl_source *parts, int count, int index,
                            int64_t samples, xl_field *whole) {
    *whole = *field_at(&parts[0], index);
    whole->pieces.count = 0;
    int64_t *rows = NULL;
    for (int i = 0; i < count && !rows; i++)
        if (field_at(&parts[i], index)->rows)
            XL_TRY(xl_allocate_pages(arena, samples * sizeof *rows, "the indices", (void **)&rows));
    whole->rows = rows;
    int64_t earlier_rows = 0;
    for (int i = 0; i < count; i++) {
        const xl_field *field = field_at(&parts[i], index);
        for (int64_t sample = 0; rows && sample < parts[i].count; sample++)
            *rows++ = earlier_rows + xl_selected((xl_selection){.rows = field->rows}, sample);
        for (int j = 0; j < field->pieces.count; j++) {
            XL_PUSH(arena, whole->pieces, field->pieces.items[j]);
            earlier_rows += field->pieces.items[j].stored.array.shape.size[0];
        }
        if (!whole->standardized_by)
            whole->standardized_by = field->standardized_by;
        if (!whole->classes.count)
            whole->classes = field->classes;
    }
    return XL_OK;
}

static bool have_same_fields(xl_arena *arena, const xl_source *a, const xl_source *b) {
    for (int i = 0; i < a->inputs.count && i < b->inputs.count; i++)
        if (strcmp(a->inputs.items[i].name, b->inputs.items[i].name) != 0 ||
            !same_transforms(arena, a->inputs.items[i].transform, b->inputs.items[i].transform))
            return false;
    return a->inputs.count == b->inputs.count &&
           !a->targets.pieces.count == !b->targets.pieces.count;
}

static xl_status collect_concatenation(const void *dataset, xl_collector *collector,
                                       xl_source *source) {
    const wrapper *self = dataset;
    xl_arena *arena = collector->arena;
    const int count = self->members.count;
    xl_source *parts = XL_NEW_ARRAY(arena, xl_source, count);
    for (int i = 0; i < count; i++) {
        XL_TRY(xl_collect(member(self, i), collector, &parts[i]));
        if (!have_same_fields(arena, &parts[0], &parts[i]))
            return xl_fail_option(
                member(self, i), NULL,
                "differs from the first of the datasets in its inputs' names, "
                "their order or its further inputs' transforms, or lacks targets");
        source->count += parts[i].count;
        xl_field *first = parts[i].inputs.items;
        for (int j = 0; self->members_differ && first && j < first->pieces.count; j++)
            first->pieces.items[j].transform = xl_join_transforms(
                arena, first->pieces.items[j].transform, member(self, i)->transform);
    }
    for (int i = 0; i < parts[0].inputs.count; i++)
        XL_PUSH(arena, source->inputs, {0});
    for (int i = 0; i <= source->inputs.count; i++)
        XL_TRY(join_field(arena, parts, count, i, source->count, field_at(source, i)));
    return XL_OK;
}

typedef struct {
    wrapper wrapper;
    xl_named_datasets datasets;
    const char *targets;
} stack;

static const xl_option stack_options[] = {
    XL_OPTION(xl_named_datasets_option, xl_named_datasets, stack, datasets,
              "Of one length. A Graph's nodes read their inputs by these names",
              .kind = &xl_dataset_kind, .required = true),
    XL_TEXT(stack, targets, "The name of the one whose targets count; needed if several have any"),
    TRANSFORM_OPTION,
    {0},
};

static xl_status settle_stack(void *dataset, xl_arena *arena) {
    const stack *self = dataset;
    const xl_objects members = self->datasets.datasets;
    adopt(dataset, arena, members, ((xl_dataset *)members.items[0])->transform);
    for (int i = 0; self->targets && i < members.count; i++)
        if (strcmp(self->datasets.names.items[i], self->targets) == 0)
            return XL_OK;
    return self->targets
               ? xl_fail_option(self, "targets", "'%s' names none of the `datasets`", self->targets)
               : XL_OK;
}

static xl_status stack_inputs(const wrapper *self, int index, xl_arena *arena,
                              const xl_source *part, xl_source *source) {
    if (index == 0 && !part->inputs.count)
        return xl_fail_option(member(self, 0), NULL, "has no inputs: list it after one that has");
    for (int i = 0; i < part->inputs.count; i++) {
        xl_field input = part->inputs.items[i];
        if (index > 0 && i == 0)
            input.transform = member(self, index)->transform;
        for (int j = 0; j < source->inputs.count; j++)
            if (strcmp(source->inputs.items[j].name, input.name) == 0)
                return xl_fail_option(member(self, index), NULL,
                                      "an earlier input is called '%s' too: rename one",
                                      input.name);
        XL_PUSH(arena, source->inputs, input);
    }
    return XL_OK;
}

static xl_status collect_stack(const void *dataset, xl_collector *collector, xl_source *source) {
    const stack *self = dataset;
    const xl_texts names = self->datasets.names;
    for (int i = 0; i < names.count; i++) {
        xl_collector own = *collector;
        own.name = names.items[i];
        xl_source part;
        XL_TRY(xl_collect(member(dataset, i), &own, &part));
        if (i > 0 && part.count != source->count)
            return xl_fail_option(member(dataset, i), NULL,
                                  "has %" PRId64 " samples, but '%s' has %" PRId64
                                  ": stacked datasets must have one length",
                                  part.count, names.items[0], source->count);
        source->count = part.count;
        XL_TRY(stack_inputs(dataset, i, collector->arena, &part, source));
        if (!part.targets.pieces.count || (self->targets && strcmp(self->targets, own.name) != 0))
            continue;
        if (source->targets.pieces.count)
            return xl_fail_option(self, "targets",
                                  "several of the datasets have targets: name the one that counts");
        source->targets = part.targets;
    }
    return XL_OK;
}

#define WRAPPER(name, state, summary)                                                \
    {.component = {&xl_dataset_kind, name, .help = (summary), .size = sizeof(state), \
                   .options = state##_options, .settle = settle_##state},            \
     .open = xl_open_collected,                                                      \
     .collect = collect_##state}

const xl_dataset_type xl_subset = WRAPPER("Subset", subset, "Chosen samples of a dataset");
const xl_dataset_type xl_concat_dataset =
    WRAPPER("ConcatDataset", concatenation, "Datasets one after another");
const xl_dataset_type xl_chain_dataset = WRAPPER(
    "ChainDataset", concatenation, "The same as ConcatDataset, since every dataset has an index");
const xl_dataset_type xl_stack_dataset =
    WRAPPER("StackDataset", stack, "Datasets side by side, as a model's named inputs");

xl_objects xl_members_of(const xl_dataset *dataset) {
    const xl_dataset_type *type = (const xl_dataset_type *)dataset->object.component;
    const bool wraps = type->collect == collect_subset || type->collect == collect_concatenation ||
                       type->collect == collect_stack;
    return wraps ? ((const wrapper *)dataset)->members : (xl_objects){0};
}

bool xl_any_dataset(const xl_dataset *dataset, bool (*holds)(const xl_dataset *)) {
    const xl_objects members = xl_members_of(dataset);
    bool found = holds(dataset);
    for (int i = 0; i < members.count; i++)
        found |= xl_any_dataset((const xl_dataset *)members.items[i], holds);
    return found;
}

xl_objects xl_first_transforms(xl_arena *arena, const xl_dataset *dataset) {
    const wrapper *self = (const wrapper *)dataset;
    if (!xl_members_of(dataset).count)
        return dataset->transform;
    return xl_join_transforms(arena, xl_first_transforms(arena, member(self, 0)), self->transform);
}

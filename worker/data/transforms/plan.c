// Splits a list of transforms into its host part and its fused tail, and numbers their draws.
#include "worker/data/transforms/stages.h"

enum { MAX_NESTING = 8, MAX_MOVES_IN_ALL = XL_STREAM_OPS - XL_STREAM_MOVES };

static xl_status append_without_chance(const void *self, xl_pipeline *pipeline) {
    xl_remove_chance(&pipeline->moves);
    return XL_OK;
}

// Ends a list whose chance is turned off.
static const xl_transform_type no_chance_type = {.append = append_without_chance};
static xl_object no_chance = {&no_chance_type.component};

xl_objects xl_without_chance(xl_arena *arena, xl_objects transforms) {
    xl_objects copy = {0};
    for (int i = 0; i < transforms.count; i++)
        XL_PUSH(arena, copy, transforms.items[i]);
    if (copy.count)
        XL_PUSH(arena, copy, &no_chance);
    return copy;
}

static bool any_within(const xl_object *transform, bool (*holds)(const xl_object *)) {
    const xl_objects inner = xl_inner_transforms(transform);
    bool found = holds(transform);
    for (int i = 0; i < inner.count; i++)
        found |= any_within(inner.items[i], holds);
    return found;
}

static bool draws(const xl_object *transform) {
    return xl_type_of_transform(transform)->random;
}

static bool converts(const xl_object *transform) {
    return xl_role_of(transform)->converts;
}

static bool mixes(const xl_object *transform) {
    return xl_role_of(transform)->mix;
}

static bool moves_pixels(const xl_object *transform) {
    const xl_transform_role *role = xl_role_of(transform);
    return role->is_move || role->geometric || role->cut;
}

typedef struct {
    xl_arena *arena;
    xl_objects transforms; // with each outer Compose replaced by its own
    xl_image_form *forms;  // before each of them, and after the last
    xl_host_part *host;
    int moves, others; // that have a stream so far
} planner;

static xl_status check_nesting(const xl_object *transform, int depth) {
    const xl_objects inner = xl_inner_transforms(transform);
    if (inner.count && depth == MAX_NESTING)
        return xl_fail_option(transform, NULL, "at most %d containers may nest: flatten them",
                              MAX_NESTING);
    for (int i = 0; i < inner.count; i++)
        XL_TRY(check_nesting(inner.items[i], depth + 1));
    return XL_OK;
}

static xl_status flatten(planner *self, xl_objects transforms) {
    for (int i = 0; i < transforms.count; i++) {
        xl_object *transform = transforms.items[i];
        XL_TRY(check_nesting(transform, 0));
        if (xl_role_of(transform)->in_order)
            XL_TRY(flatten(self, xl_inner_transforms(transform)));
        else
            XL_PUSH(self->arena, self->transforms, transform);
        self->host->without_chance |= transform == &no_chance;
        self->host->input.byte_units |=
            self->host->input.dtype == XL_U8 && any_within(transform, converts);
    }
    return XL_OK;
}

// Transforms that draw nothing take no stream, so that adding one changes no draw.
static xl_status number_stage(planner *self, const xl_object *transform, xl_stage *stage) {
    const xl_transform_type *type = xl_type_of_transform(transform);
    stage->transform = transform;
    if (xl_role_of(transform)->is_move)
        stage->stream = XL_STREAM_MOVES + self->moves++;
    else if (type->random || (type->append && !type->role))
        stage->stream = XL_STREAM_TRANSFORMS + XL_MAX_MOVES * self->others++;
    if (self->moves > MAX_MOVES_IN_ALL - XL_MAX_MOVES)
        return xl_fail_option(transform, NULL, "at most %d crops and flips may run on the host",
                              MAX_MOVES_IN_ALL - XL_MAX_MOVES);
    const xl_objects transforms = xl_inner_transforms(transform);
    xl_stage *inner = XL_NEW_ARRAY(self->arena, xl_stage, transforms.count);
    stage->inner = inner;
    for (int i = 0; i < transforms.count; i++)
        XL_TRY(number_stage(self, transforms.items[i], &inner[i]));
    return XL_OK;
}

static xl_status follow_forms(planner *self, xl_image_form input) {
    self->forms[0] = input;
    for (int i = 0; i < self->transforms.count; i++) {
        self->forms[i + 1] = self->forms[i];
        XL_TRY(xl_check_transform(self->transforms.items[i], &self->forms[i + 1]));
    }
    return XL_OK;
}

static bool fuses(const planner *self, int index) {
    return xl_type_of_transform(self->transforms.items[index])->append &&
           !(self->forms[index].dtype == XL_F32 && self->forms[index + 1].dtype == XL_U8);
}

// Since a step has one partner for each sample, a container may lead to only one mixer.
static xl_status check_mixer(const xl_object *transform) {
    const xl_objects inner = xl_inner_transforms(transform);
    const bool alone = inner.count <= 1 || xl_role_of(transform)->picks_one;
    for (int i = 0; i < inner.count; i++) {
        if (!alone || (!any_within(inner.items[i], mixes) &&
                       xl_type_of_transform(inner.items[i]) != &xl_identity_transform))
            return xl_fail_option(transform, "transforms",
                                  "MixUp and CutMix apply to a whole batch: a container may hold "
                                  "one of them alone, or be a RandomChoice of them and Identity");
        XL_TRY(check_mixer(inner.items[i]));
    }
    return XL_OK;
}

static xl_status fail_sizes_differ(const void *blamed, const char *option) {
    return xl_fail_option(blamed, option,
                          "the images of a batch would differ in size here: fix their size with a "
                          "crop, or a Resize to [height, width]");
}

// Finds how many transforms the host part has.
static xl_status find_split(const planner *self, int *split) {
    *split = self->transforms.count;
    for (int i = self->transforms.count - 1; i >= 0 && fuses(self, i); i--)
        *split = self->forms[i].height ? i : *split;
    for (int i = 0; i < *split; i++) {
        const xl_object *transform = self->transforms.items[i];
        if (!any_within(transform, mixes))
            continue;
        XL_TRY(check_mixer(transform));
        if (!self->forms[i].height)
            return fail_sizes_differ(transform, NULL);
        if (i + 1 < *split)
            return xl_fail_option(self->transforms.items[*split - 1], NULL,
                                  "only crops, flips and Normalize may follow MixUp or CutMix: "
                                  "move it before them. To use both, put them in a RandomChoice");
    }
    return XL_OK;
}

static xl_status plan_stages(planner *self, int split) {
    xl_stage *stages = XL_NEW_ARRAY(self->arena, xl_stage, split);
    self->host->stages = stages;
    for (int i = 0; i < split; i++) {
        const xl_object *transform = self->transforms.items[i];
        // A leading ToImage must not hide a crop from the decoder.
        if (converts(transform) && self->forms[i].dtype == XL_U8 &&
            self->forms[i + 1].dtype == XL_U8)
            continue;
        xl_stage *stage = &stages[self->host->count];
        XL_TRY(number_stage(self, transform, stage));
        if (any_within(transform, mixes))
            self->host->mixer = stage;
        else
            self->host->count++;
    }
    return XL_OK;
}

static xl_status plan_images(planner *self, const void *owner, bool sizes_vary, int *split) {
    const xl_image_form *last = &self->forms[self->transforms.count];
    xl_image_form any_size = self->host->input;
    any_size.height = any_size.width = 0;
    XL_TRY(follow_forms(self, sizes_vary ? any_size : self->host->input));
    bool unknown = !last->height;
    for (int i = 0; i < self->transforms.count; i++)
        unknown |= !self->forms[i].height && any_within(self->transforms.items[i], mixes);
    if (sizes_vary && unknown)
        XL_TRY(follow_forms(self, self->host->input));
    if (!last->height)
        return fail_sizes_differ(owner, "transform");
    XL_TRY(find_split(self, split));
    return plan_stages(self, *split);
}

static xl_status plan_tail(const planner *self, int split, xl_chain *chain) {
    const xl_image_form *form = &self->forms[split];
    xl_pipeline *tail = &chain->tail;
    *tail = (xl_pipeline){chain->shape, chain->shape.rank > 1 ? chain->shape.size[0] : 1,
                          .in_unit_range = form->in_unit_range, .moves.earlier = self->moves,
                          .byte_units = form->byte_units};
    xl_begin_pipeline(tail, chain->dtype, xl_alloc(self->arena, xl_pipeline_bytes(tail)));
    for (int i = split; i < self->transforms.count; i++) {
        const xl_object *transform = self->transforms.items[i];
        if (!xl_type_of_transform(transform)->append)
            return xl_fail_not_image(transform, chain->shape);
        XL_TRY(xl_type_of_transform(transform)->append(transform, tail));
    }
    return XL_OK;
}

xl_status xl_plan_chain(xl_arena *arena, const void *owner, xl_objects transforms,
                        xl_chain_input input, xl_chain *chain) {
    planner self = {arena, .host = XL_NEW(arena, xl_host_part)};
    *chain = (xl_chain){.dtype = input.dtype, .shape = input.shape, .host = self.host};
    const int64_t *size = input.shape.size;
    self.host->input = (xl_image_form){input.dtype, (int32_t)size[0], (int32_t)size[1],
                                       (int32_t)size[2], input.dtype == XL_U8};
    XL_TRY(flatten(&self, transforms));
    self.forms = XL_NEW_ARRAY(arena, xl_image_form, self.transforms.count + 1);
    self.forms[0] = self.host->input;
    int split = 0;
    if (input.shape.rank == 3) {
        XL_TRY(plan_images(&self, owner, input.sizes_vary, &split));
        chain->dtype = self.forms[split].dtype;
        chain->shape = xl_form_shape(&self.forms[split]);
    }
    for (int i = 0; i < split; i++)
        chain->moves_pixels |= any_within(self.transforms.items[i], moves_pixels);
    chain->mixes = self.host->mixer;
    chain->on_host = self.host->count || chain->mixes;
    for (int i = 0; i < self.transforms.count && !self.host->without_chance; i++)
        chain->random |= any_within(self.transforms.items[i], draws);
    return plan_tail(&self, split, chain);
}

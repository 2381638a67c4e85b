// Applies the host part of a chain to one sample.
#include "worker/data/transforms/stages.h"

typedef struct {
    const xl_host_part *host;
    xl_draw draw;
    xl_image_pool *pool;
} runner;

xl_dice xl_stage_dice(const xl_host_part *host, const xl_stage *stage, xl_draw draw) {
    draw.stream = stage->stream;
    return (xl_dice){draw, .without_chance = host->without_chance};
}

static xl_status check_target(const void *blamed, const xl_host_sample *sample, int32_t height,
                              int32_t width) {
    const xl_image *target = &sample->target;
    if (!target->pixels || (target->height == height && target->width == width))
        return XL_OK;
    return xl_fail_option(blamed, NULL,
                          "must move the target too, but that is %d x %d and the image %d x %d: "
                          "give both the same last two sizes, or remove this transform",
                          target->height, target->width, height, width);
}

xl_status xl_apply_pipeline(const void *blamed, const xl_pipeline *pipeline, const xl_dice *dice,
                            xl_host_sample *sample) {
    const int64_t channels = pipeline->channels;
    for (int i = 0; i < pipeline->moves.count; i++) {
        XL_TRY(check_target(blamed, sample, sample->image.height, sample->image.width));
        const xl_placed_move move = xl_draw_move(dice, &pipeline->moves, i);
        XL_TRY(xl_check_image_size(blamed, channels, move.outputs[0], move.outputs[1]));
        xl_move_sample(sample, &move, pipeline->fills + i * channels);
    }
    if (!xl_pipeline_maps_values(pipeline, sample->image.dtype))
        return XL_OK;
    float *centres = XL_POOL_ARRAY(sample->pool, float, 2 * channels);
    for (int64_t c = 0; c < channels; c++) {
        centres[c] = (float)pipeline->centre[c];
        centres[channels + c] = (float)(1 / pipeline->scale[c]);
    }
    xl_map_channels(sample, centres, centres + channels, XL_F32);
    return XL_OK;
}

// What a fusable transform does to one image.
static xl_status fold_stage(const runner *self, const xl_stage *stage, const xl_image_form *form,
                            xl_pipeline *pipeline) {
    *pipeline = xl_form_pipeline(form);
    pipeline->moves.earlier = (int)stage->stream - XL_STREAM_MOVES;
    xl_begin_pipeline(pipeline, form->dtype, xl_pool_take(self->pool, xl_pipeline_bytes(pipeline)));
    XL_TRY(xl_type_of_transform(stage->transform)->append(stage->transform, pipeline));
    if (self->host->without_chance)
        xl_remove_chance(&pipeline->moves);
    return XL_OK;
}

// Whether the stage only cuts a box out of this sample. If it fails, it does so again when run.
static bool crops(const runner *self, const xl_stage *stage, xl_image_form form, xl_box *box) {
    xl_pipeline pipeline;
    if (!xl_role_of(stage->transform)->is_move ||
        fold_stage(self, stage, &form, &pipeline) != XL_OK)
        return false;
    const xl_dice dice = xl_stage_dice(self->host, stage, self->draw);
    const xl_placed_move move = xl_draw_move(&dice, &pipeline.moves, 0);
    return xl_move_is_box(&move, form.height, form.width, box);
}

// Returns how many of the first stages come down to one cut: a crop, a resize, or a resize and the
// crop that follows it, of which only the cropped pixels are then computed.
static int fold_cut(const runner *self, const xl_stage *stages, int count, xl_image_form form,
                    xl_cut *cut) {
    xl_box box;
    if (crops(self, stages, form, &box)) {
        *cut = (xl_cut){box, box.height, box.width, .window = {0, 0, box.height, box.width}};
        return 1;
    }
    const xl_transform_role *role = xl_role_of(stages->transform);
    if (!role->cut)
        return 0;
    xl_dice dice = xl_stage_dice(self->host, stages, self->draw);
    *cut = role->cut(stages->transform, &dice, form.height, form.width);
    form.height = cut->height;
    form.width = cut->width;
    const bool cropped = count > 1 && crops(self, stages + 1, form, &box);
    cut->window = cropped ? box : (xl_box){0, 0, cut->height, cut->width};
    return 1 + cropped;
}

static xl_status apply_cut(const xl_object *transform, xl_cut cut, const xl_source_part *part,
                           xl_host_sample *sample) {
    XL_TRY(check_target(transform, sample, part->height, part->width));
    XL_TRY(xl_check_image_size(transform, sample->image.channels, cut.height, cut.width));
    sample->image =
        xl_cut_image(sample->pool, &sample->image, &cut, part->scale, part->top, part->left);
    if (!sample->target.pixels)
        return XL_OK;
    if (sample->target.dtype != XL_F32 && cut.resampling != XL_NEAREST_EXACT)
        cut.resampling = XL_NEAREST;
    sample->target = xl_cut_image(sample->pool, &sample->target, &cut, 1, 0, 0);
    return XL_OK;
}

static xl_status run_stages(const runner *self, const xl_stage *stages, int count,
                            const xl_source_part *part, xl_host_sample *sample);

static bool changes_units(const xl_object *transform) {
    const xl_transform_type *type = xl_type_of_transform(transform);
    const xl_transform_role *role = xl_role_of(transform);
    bool changes =
        type != &xl_identity_transform && (role->converts || (type->append && !role->is_move));
    const xl_objects inner = xl_inner_transforms(transform);
    for (int i = 0; i < inner.count; i++)
        changes |= changes_units(inner.items[i]);
    return changes;
}

// Without chance, a choice is only made if it gives the sample its size or its units.
static bool is_idle_choice(const xl_object *transform, const xl_host_sample *sample) {
    const xl_image_form before = xl_form_of(sample);
    xl_image_form after = before;
    return xl_role_of(transform)->picks_one && xl_inner_transforms(transform).count > 1 &&
           !changes_units(transform) && xl_check_transform(transform, &after) == XL_OK &&
           xl_same_shape(xl_form_shape(&after), xl_form_shape(&before));
}

static xl_status run_container(const runner *self, const xl_stage *stage, xl_dice *dice,
                               xl_host_sample *sample) {
    if (dice->without_chance && is_idle_choice(stage->transform, sample))
        return XL_OK;
    const int most = xl_inner_transforms(stage->transform).count;
    int32_t *order = XL_POOL_ARRAY(self->pool, int32_t, most);
    xl_stage *chosen = XL_POOL_ARRAY(self->pool, xl_stage, most);
    const int count = xl_role_of(stage->transform)->choose(stage->transform, dice, order);
    for (int i = 0; i < count; i++)
        chosen[i] = stage->inner[order[i]];
    return run_stages(self, chosen, count, NULL, sample);
}

static xl_status run_stage(const runner *self, const xl_stage *stage, xl_host_sample *sample) {
    const xl_object *transform = stage->transform;
    const xl_transform_type *type = xl_type_of_transform(transform);
    xl_dice dice = xl_stage_dice(self->host, stage, self->draw);
    xl_image_form form = xl_form_of(sample);
    if (xl_role_of(transform)->choose)
        return run_container(self, stage, &dice, sample);
    if (!type->apply) {
        xl_pipeline pipeline;
        XL_TRY(fold_stage(self, stage, &form, &pipeline));
        return xl_apply_pipeline(transform, &pipeline, &dice, sample);
    }
    if (xl_role_of(transform)->geometric)
        XL_TRY(check_target(transform, sample, form.height, form.width));
    // The plan may not have known this sample's size.
    XL_TRY(xl_check_transform(transform, &form));
    sample->dice = &dice;
    const xl_status status = type->apply(transform, sample);
    sample->dice = NULL;
    return status;
}

static xl_status run_stages(const runner *self, const xl_stage *stages, int count,
                            const xl_source_part *part, xl_host_sample *sample) {
    const uint64_t mark = xl_pool_mark(self->pool);
    for (int done = 0; done < count;) {
        xl_image_form form = xl_form_of(sample);
        const xl_source_part source =
            part && !done ? *part : (xl_source_part){form.height, form.width, 1};
        form.height = source.height;
        form.width = source.width;
        xl_cut cut;
        const int folded = fold_cut(self, stages + done, count - done, form, &cut);
        XL_TRY(folded ? apply_cut(stages[done].transform, cut, &source, sample)
                      : run_stage(self, &stages[done], sample));
        done += folded ? folded : 1;
        xl_pool_release(self->pool, mark, &sample->image, &sample->target);
    }
    return XL_OK;
}

xl_region xl_chain_region(const xl_chain *chain, xl_draw draw, int32_t height, int32_t width,
                          xl_image_pool *pool) {
    const xl_host_part *host = chain->host;
    xl_image_form form = host->input;
    form.height = height;
    form.width = width;
    xl_cut cut;
    if (!host->count ||
        !fold_cut(&(runner){host, draw, pool}, host->stages, host->count, form, &cut))
        return (xl_region){{0, 0, height, width}, 1};
    const double scale =
        fmax((double)cut.height / cut.box.height, (double)cut.width / cut.box.width);
    return (xl_region){xl_cut_reach(&cut), fmin(scale, 1)};
}

xl_status xl_chain_apply(const xl_chain *chain, xl_draw draw, const xl_source_part *part,
                         xl_host_sample *sample) {
    const xl_host_part *host = chain->host;
    sample->byte_units = host->input.byte_units;
    XL_TRY(
        run_stages(&(runner){host, draw, sample->pool}, host->stages, host->count, part, sample));
    if (chain->dtype == XL_F32)
        sample->image = xl_image_as_floats(sample->pool, sample->image);
    const xl_image_form form = xl_form_of(sample);
    if (form.dtype != chain->dtype)
        return xl_fail(XL_BAD_INPUT, "a transform gave floats where bytes were expected: its "
                                     "`check` must set the type that its `apply` gives");
    if (!xl_same_shape(xl_form_shape(&form), chain->shape))
        return xl_fail(XL_BAD_INPUT,
                       "has shape %s%s, but the batch's images have %s: give all one size with a "
                       "crop, or a Resize to [height, width]",
                       xl_shape_text(xl_form_shape(&form)).text,
                       host->count ? " after its transforms" : "",
                       xl_shape_text(chain->shape).text);
    return XL_OK;
}

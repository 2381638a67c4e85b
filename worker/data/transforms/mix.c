// MixUp and CutMix, which combine each sample with its partner in the step's batch.
#include <inttypes.h>

#include "worker/data/transforms/stages.h"

typedef struct {
    xl_object object;
    double alpha;
    int64_t num_classes;
    int labels_getter;
} mixer;

static const xl_option options[] = {
    XL_NUMBER(mixer, alpha, "The weight is drawn from Beta(alpha, alpha)", .range = "[1e-6, 1e6]",
              .fallback = "1.0"),
    XL_INTEGER(mixer, num_classes, "The model's; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_CHOICE(mixer, labels_getter, "Accepted for torchvision's sake; the targets are the labels",
              .fallback = "default", .words = XL_WORDS("default"), .neutral = true),
    {0},
};

static float draw_weight(const mixer *self, xl_dice *dice) {
    float shares[2];
    xl_draw_shares(dice, self->alpha, shares, 2);
    return shares[0];
}

static xl_mix draw_blend(const void *self, xl_dice *dice, int32_t height, int32_t width) {
    return (xl_mix){draw_weight(self, dice)};
}

static xl_mix draw_paste(const void *self, xl_dice *dice, int32_t height, int32_t width) {
    const double half_side = sqrt(1.0 - draw_weight(self, dice)) / 2;
    int32_t low[2];
    int32_t length[2];
    for (int i = 0; i < 2; i++) {
        const int32_t size = i ? height : width;
        const int64_t middle = xl_draw_integer(dice, 0, size);
        const int64_t reach = (int64_t)(half_side * size);
        low[i] = (int32_t)xl_max(middle - reach, 0);
        length[i] = (int32_t)xl_min(middle + reach, size) - low[i];
    }
    return (xl_mix){(float)(1 - (double)length[0] * length[1] / ((double)height * width)),
                    true,
                    {low[1], low[0], length[1], length[0]}};
}

static xl_status check_blend(const void *self, xl_image_form *form) {
    form->dtype = XL_F32;
    return XL_OK;
}

const xl_transform_type xl_mix_up = {
    .component = {&xl_transform_kind, "MixUp", .help = "Blends each sample with the one before it",
                  .size = sizeof(mixer), .options = options},
    .check = check_blend,
    .random = true,
    .role = &(const xl_transform_role){.mix = draw_blend},
};

const xl_transform_type xl_cut_mix = {
    .component = {&xl_transform_kind, "CutMix",
                  .help = "Pastes into each sample a box of the one before it",
                  .size = sizeof(mixer), .options = options},
    .random = true,
    .role = &(const xl_transform_role){.mix = draw_paste},
};

static xl_status check_classes(const xl_object *transform, int64_t classes) {
    const xl_objects inner = xl_inner_transforms(transform);
    for (int i = 0; i < inner.count; i++)
        XL_TRY(check_classes(inner.items[i], classes));
    const mixer *self = (const mixer *)transform;
    if (xl_role_of(transform)->mix && self->num_classes != XL_UNSET && self->num_classes != classes)
        return xl_fail_option(self, "num_classes",
                              "is %" PRId64 ", but the model has %" PRId64 ": leave it out",
                              self->num_classes, classes);
    return XL_OK;
}

xl_status xl_check_mixed_classes(const xl_chain *chain, int64_t classes) {
    return chain->mixes ? check_classes(chain->host->mixer->transform, classes) : XL_OK;
}

xl_mix xl_chain_draw_mix(const xl_chain *chain, xl_draw draw, xl_image_pool *pool) {
    draw.sample = 0;
    for (const xl_stage *stage = chain->host->mixer; stage && !chain->host->without_chance;) {
        const xl_transform_role *role = xl_role_of(stage->transform);
        xl_dice dice = xl_stage_dice(chain->host, stage, draw);
        if (role->mix)
            return role->mix(stage->transform, &dice, (int32_t)chain->shape.size[1],
                             (int32_t)chain->shape.size[2]);
        int32_t *order = XL_POOL_ARRAY(pool, int32_t, xl_inner_transforms(stage->transform).count);
        const bool chosen = role->choose && role->choose(stage->transform, &dice, order);
        stage = chosen ? &stage->inner[order[0]] : NULL;
    }
    return (xl_mix){1, .pastes = true};
}

xl_image xl_mix_images(xl_image_pool *pool, xl_mix mix, const xl_image *own,
                       const xl_image *partner) {
    if (!mix.pastes) {
        const xl_image sum = xl_convert_image(pool, own, XL_F32, mix.weight);
        xl_add_weighted(&sum, partner, 1 - mix.weight);
        return sum;
    }
    const xl_image patch = xl_image_view(*partner, mix.box);
    return xl_paste_image(pool, own, &patch, mix.box);
}

// Compose, RandomApply, RandomChoice and RandomOrder.
#include "worker/data/transforms/role.h"

#define TRANSFORMS_OPTION(text) \
    XL_OBJECTS(xl_container, transforms, text, .kind = &xl_transform_kind, .required = true)

static const xl_option list_options[] = {TRANSFORMS_OPTION("The transforms"), {0}};

static xl_status check_all(const void *self, xl_image_form *form) {
    const xl_objects inner = xl_inner_transforms(self);
    for (int i = 0; i < inner.count; i++)
        XL_TRY(xl_check_transform(inner.items[i], form));
    return XL_OK;
}

static int choose_all(const void *self, xl_dice *dice, int32_t *order) {
    const int count = xl_inner_transforms(self).count;
    for (int i = 0; i < count; i++)
        order[i] = i;
    return count;
}

const xl_transform_type xl_compose = {
    .component = {&xl_transform_kind, "Compose", .help = "Applies transforms in order",
                  .size = sizeof(xl_container), .options = list_options},
    .check = check_all,
    .role = &(const xl_transform_role){.in_order = true, .choose = choose_all},
};

// Two orders stand for all; each sample's result is checked in any case.
static xl_status check_shuffled(const void *self, xl_image_form *form) {
    const xl_objects inner = xl_inner_transforms(self);
    xl_image_form backwards = *form;
    XL_TRY(check_all(self, form));
    for (int i = inner.count - 1; i >= 0; i--)
        XL_TRY(xl_check_transform(inner.items[i], &backwards));
    return xl_merge_forms(self, form, backwards);
}

static int choose_shuffled(const void *self, xl_dice *dice, int32_t *order) {
    xl_draw_order(dice, order, xl_inner_transforms(self).count);
    return xl_inner_transforms(self).count;
}

const xl_transform_type xl_random_order = {
    .component = {&xl_transform_kind, "RandomOrder", .help = "Applies transforms in a random order",
                  .size = sizeof(xl_container), .options = list_options},
    .check = check_shuffled,
    .random = true,
    .role = &(const xl_transform_role){.choose = choose_shuffled},
};

typedef struct {
    xl_container container;
    double p;
} random_apply;

static const xl_option apply_options[] = {
    TRANSFORMS_OPTION("Applied in order, or not at all"),
    XL_CHANCE_OPTION(random_apply, "0.5"),
    {0},
};

static xl_status check_maybe(const void *self, xl_image_form *form) {
    const xl_image_form untouched = *form;
    XL_TRY(check_all(self, form));
    return ((const random_apply *)self)->p < 1 ? xl_merge_forms(self, form, untouched) : XL_OK;
}

static int choose_maybe(const void *self, xl_dice *dice, int32_t *order) {
    return xl_draw_chance(dice, ((const random_apply *)self)->p) ? choose_all(self, dice, order)
                                                                 : 0;
}

const xl_transform_type xl_random_apply = {
    .component = {&xl_transform_kind, "RandomApply", .help = "May apply transforms",
                  .size = sizeof(random_apply), .options = apply_options},
    .check = check_maybe,
    .random = true,
    .role = &(const xl_transform_role){.choose = choose_maybe},
};

typedef struct {
    xl_container container;
    xl_numbers p;
} random_choice;

static const xl_option choice_options[] = {
    TRANSFORMS_OPTION("To choose from"),
    XL_NUMBERS(random_choice, p, "A weight for each; equal if left out", .range = "[0, 1e12]"),
    {0},
};

static xl_status settle_choice(void *transform, xl_arena *arena) {
    const random_choice *self = transform;
    double total = 0;
    for (int i = 0; i < self->p.count; i++)
        total += self->p.items[i];
    if (self->p.count && (self->p.count != self->container.transforms.count || total == 0))
        return xl_fail_option(self, "p", "give a weight for each of the %d transforms, not all 0",
                              self->container.transforms.count);
    return XL_OK;
}

static xl_status check_choice(const void *self, xl_image_form *form) {
    const xl_objects inner = xl_inner_transforms(self);
    const xl_image_form input = *form;
    XL_TRY(xl_check_transform(inner.items[0], form));
    for (int i = 1; i < inner.count; i++) {
        xl_image_form other = input;
        XL_TRY(xl_check_transform(inner.items[i], &other));
        XL_TRY(xl_merge_forms(self, form, other));
    }
    return XL_OK;
}

static int choose_one(const void *transform, xl_dice *dice, int32_t *order) {
    const random_choice *self = transform;
    *order = xl_draw_weighted(dice, self->p.count ? self->p.items : NULL,
                              self->container.transforms.count);
    return 1;
}

const xl_transform_type xl_random_choice = {
    .component = {&xl_transform_kind, "RandomChoice", .help = "Applies one of several transforms",
                  .size = sizeof(random_choice), .options = choice_options,
                  .settle = settle_choice},
    .check = check_choice,
    .random = true,
    .role = &(const xl_transform_role){.picks_one = true, .choose = choose_one},
};

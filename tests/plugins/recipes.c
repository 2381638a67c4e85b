// A rate function, a scheduler that holds another, and an initialiser.
#include <explaunch.h>
#include <math.h>

static double inverse_root(const void *function, int64_t count) {
    (void)function;
    return 1 / sqrt((double)count + 1);
}

static const xl_rate_function_type inverse_root_type = {
    .component = {&xl_rate_function_kind, "InverseRoot", .help = "Falls with the square root",
                  .size = sizeof(xl_object)},
    .factor = inverse_root,
};

static double halved(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const xl_object *inner = ((const xl_scheduler *)scheduler)->schedulers.items[0];
    return ((const xl_scheduler_type *)inner->component)->rate(inner, base_rate, done, length) / 2;
}

static const xl_option halved_options[] = {
    XL_OBJECTS(xl_scheduler, schedulers, "The one to halve", .kind = &xl_scheduler_kind,
               .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const xl_scheduler_type halved_type = {
    .component = {&xl_scheduler_kind, "Halved", .help = "Half of another's rate",
                  .size = sizeof(xl_scheduler), .options = halved_options},
    .rate = halved,
};

static xl_status fill_signs(const void *initialiser, xl_fresh_tensor *tensor) {
    (void)initialiser;
    xl_fill_normal(tensor, 0, 1);
    for (int64_t i = 0; i < xl_elements(tensor->shape); i++)
        tensor->values[i] = copysignf(1, tensor->values[i]);
    return XL_OK;
}

static const xl_option signs_options[] = {XL_INITIALISER_OPTIONS, {0}};

static const xl_initialiser_type signs_type = {
    .component = {&xl_initialiser_kind, "signs_", .help = "1 or -1 at random",
                  .size = sizeof(xl_initialiser), .options = signs_options},
    .fill = fill_signs,
};

XL_PLUGIN(&inverse_root_type.component, &halved_type.component, &signs_type.component);

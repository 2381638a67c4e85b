// A plugin whose transform runs in the loader's threads.
#include <explaunch.h>

typedef struct {
    xl_object object;
    double p;
} negative;

static const xl_option options[] = {
    XL_NUMBER(negative, p, "Chance that it is applied", .range = "[0, 1]", .fallback = "0.5"),
    {0},
};

static xl_status check(const void *self, xl_image_form *form) {
    form->dtype = XL_F32;
    return XL_OK;
}

static xl_status apply(const void *self, xl_host_sample *sample) {
    const xl_image image = xl_image_as_floats(sample->pool, sample->image);
    const bool inverts = xl_draw_chance(sample->dice, ((const negative *)self)->p);
    sample->image = xl_new_image(sample->pool, XL_F32, image.channels, image.height, image.width);
    for (int y = 0; y < image.height; y++) {
        const float *from = xl_image_line(&image, y);
        float *to = xl_image_line(&sample->image, y);
        for (int i = 0; i < image.width * image.channels; i++)
            to[i] = inverts ? 1 - from[i] : from[i];
    }
    return XL_OK;
}

static const xl_transform_type negative_type = {
    .component = {&xl_transform_kind, "Negative", .help = "May invert the image",
                  .size = sizeof(negative), .options = options},
    .apply = apply,
    .check = check,
    .random = true,
};

XL_PLUGIN(&negative_type.component);

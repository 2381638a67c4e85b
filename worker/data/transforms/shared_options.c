// Options that several transforms have: values of pixels, and ranges to draw from.
#include "worker/data/transforms/role.h"

xl_status xl_check_pixel_values(const void *self, const char *option, xl_numbers values,
                                const xl_pipeline *pipeline) {
    if (values.count)
        XL_TRY(xl_check_per_channel(self, option, values.count, pipeline));
    for (int i = 0; i < values.count && pipeline->in_unit_range; i++) {
        const double value = values.items[i];
        if (!pipeline->byte_units && (value < 0 || value > 1))
            return xl_fail_option(self, option,
                                  "is %s, but images have values from 0 to 1: divide it by 255",
                                  xl_number_text(value).text);
        if (pipeline->byte_units && value != 0 && (value < 1 || value > 255))
            return xl_fail_option(self, option,
                                  "is %s, but until ToTensor or ToDtype makes floats of them, "
                                  "images have whole values from 0 to 255: give one of those",
                                  xl_number_text(value).text);
    }
    return XL_OK;
}

xl_status xl_check_fill(const void *self, xl_numbers fill, const xl_image_form *form) {
    const xl_pipeline pipeline = xl_form_pipeline(form);
    return xl_check_pixel_values(self, "fill", fill, &pipeline);
}

const float *xl_stored_values(const xl_host_sample *sample, xl_numbers values) {
    if (!values.count)
        return NULL;
    const double unit = sample->byte_units ? 1 : xl_white(&sample->image);
    float *stored = XL_POOL_ARRAY(sample->pool, float, sample->image.channels);
    for (int c = 0; c < sample->image.channels; c++)
        stored[c] = (float)(values.items[c % values.count] * unit);
    return stored;
}

xl_status xl_check_range(const void *self, const char *option, xl_numbers range) {
    if (range.count > 2)
        return xl_fail_option(self, option, "has %d values: give [low, high]", range.count);
    if (range.count == 1 && range.items[0] < 0)
        return xl_fail_option(self, option, "is negative: give a distance, or [low, high]");
    if (range.count == 2 && range.items[0] > range.items[1])
        return xl_fail_option(self, option, "starts above its end: give [low, high]");
    return XL_OK;
}

float xl_draw_around(xl_dice *dice, xl_numbers range, double centre, double least) {
    if (range.count == 1)
        return xl_draw_uniform(dice, fmax(centre - range.items[0], least), centre + range.items[0]);
    return xl_draw_uniform(dice, range.items[0], range.items[1]);
}

void xl_draw_sides(xl_dice *dice, double area, xl_numbers scale, xl_numbers ratio,
                   double sides[2]) {
    area *= xl_draw_uniform(dice, scale.items[0], scale.items[1]);
    const double aspect = expf(xl_draw_uniform(dice, log(ratio.items[0]), log(ratio.items[1])));
    sides[0] = rint(sqrt(area * aspect));
    sides[1] = rint(sqrt(area / aspect));
}

xl_box xl_draw_place(xl_dice *dice, int32_t height, int32_t width, xl_box box) {
    box.top = xl_draw_integer(dice, 0, height - box.height + 1);
    box.left = xl_draw_integer(dice, 0, width - box.width + 1);
    return box;
}

float xl_draw_along(xl_dice *dice, xl_numbers range) {
    return (float)range.items[0] +
           xl_draw_uniform(dice, 0, 1) * (float)(range.items[1] - range.items[0]);
}

xl_status xl_check_pair(const void *self, const char *option, int count) {
    return count == 1 || count == 2
               ? XL_OK
               : xl_fail_option(self, option, "has %d values: give 1 or 2", count);
}

xl_status xl_check_blur(const void *self, const char *option, const int sizes[2],
                        const xl_image_form *form) {
    if (!form->height || (sizes[0] / 2 < form->width && sizes[1] / 2 < form->height))
        return XL_OK;
    return xl_fail_option(self, option,
                          "needs a filter of %d x %d, too large to reflect in an image of %d x %d: "
                          "lower it",
                          sizes[1], sizes[0], form->height, form->width);
}

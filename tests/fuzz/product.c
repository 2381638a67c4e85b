// Sets the product up in one process, without its command line.
#include "tests/fuzz/product.h"

#include "tests/fuzz/support.h"
#include "worker/data/images/picture.h"

const xl_experiment *experiment_of(xl_arena *arena, const char *yaml) {
    const xl_experiment *experiment = NULL;
    REQUIRE(xl_configure_experiment(arena, yaml_of(arena, yaml), &experiment) == XL_OK);
    return experiment;
}

xl_device *open_cpu(xl_arena *arena) {
    const xl_device_settings settings = {.threads = 1, .sharers = 1, .reproducible = true};
    xl_device *device = NULL;
    REQUIRE(xl_cpu_backend.open(arena, &settings, &device) == XL_OK);
    return device;
}

static void decode(xl_bytes file, xl_scratch_memory *scratch) {
    xl_picture picture;
    xl_pixels pixels;
    if (!accepted(xl_open_picture(file, &picture)) || picture.width * picture.height > 1 << 16)
        return;
    xl_picture_part part = xl_whole_picture(&picture, 1);
    part.left = part.width / 3;
    part.top = part.height / 2;
    part.width -= part.left;
    part.height -= part.top;
    if (accepted(xl_decode_picture(&picture, part, scratch, &pixels)))
        REQUIRE(pixels.width == part.width && pixels.height == part.height);
}

static void check_sample(xl_arena *arena, const xl_samples *samples, int64_t index) {
    xl_scratch_memory scratch = {0};
    xl_sample sample = {.scratch = &scratch};
    if (accepted(xl_read_sample(samples, index, &sample))) {
        // The sanitizer checks all that is copied.
        if (sample.target.data)
            xl_duplicate(arena, sample.target.data, xl_array_bytes(&sample.target));
        if (sample.image.data)
            decode(sample.image, &scratch);
        else
            xl_duplicate(arena, sample.input.data, xl_array_bytes(&sample.input));
    }
    xl_free_scratch(&scratch);
}

void check_dataset(xl_arena *arena, const char *yaml) {
    const xl_node *node = yaml_of(arena, xl_format(arena, "train: {dataset: %s}", yaml));
    xl_datamodule *data = NULL;
    REQUIRE(xl_configure_section(arena, &xl_datamodule_section, node, "datamodule",
                                 (xl_object **)&data) == XL_OK);
    xl_samples samples = {0};
    if (!accepted(xl_open_samples(data->train, arena, &samples)))
        return;
    const int64_t count = samples.inputs.shape.size[0];
    REQUIRE(count > 0 && samples.targets.shape.size[0] == count);
    xl_samples_fingerprint(&samples);
    for (int64_t i = 0; i < xl_min(count, 4); i++)
        check_sample(arena, &samples, i);
    check_sample(arena, &samples, count - 1);
}

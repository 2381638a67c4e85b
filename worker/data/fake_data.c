// FakeData: random images and labels, which depend on each sample's index and not on the seed.
#include "core/memory.h"
#include "core/random.h"
#include "worker/data/source/source.h"

typedef struct {
    xl_dataset dataset;
    int64_t size, num_classes, random_offset;
    xl_integers image_size;
} fake_data;

static const xl_option options[] = {
    XL_INTEGER(fake_data, size, "Samples", .range = XL_POSITIVE, .fallback = "1000"),
    XL_INTEGERS(fake_data, image_size, "Channels, height and width", .length = 3,
                .range = XL_POSITIVE, .fallback = "[3, 224, 224]"),
    XL_INTEGER(fake_data, num_classes, "Labels are below this", .range = XL_POSITIVE,
               .fallback = "10"),
    XL_DATASET_OPTIONS,
    XL_INTEGER(fake_data, random_offset, "Added to each index, to get other samples",
               .range = "[0, 2147483647]", .fallback = "0"),
    {0},
};

static xl_status open_fake_data(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const fake_data *self = dataset;
    const int64_t *image = self->image_size.items;
    const xl_shape shape = XL_SHAPE(self->size, image[0], image[1], image[2]);
    const int64_t width = xl_elements_from(shape, 1);
    *samples = (xl_samples){{XL_U8, shape}, {XL_I32, XL_SHAPE(self->size)}, "FakeData"};
    XL_TRY(xl_check_samples(dataset, samples));
    void *pixels = NULL;
    void *labels = NULL;
    XL_TRY(
        xl_blame(xl_allocate_pages(arena, xl_elements(shape), "FakeData", &pixels), self, "size"));
    XL_TRY(xl_blame(xl_allocate_pages(arena, self->size * sizeof(int32_t), "FakeData", &labels),
                    self, "size"));
#pragma omp parallel for
    for (int64_t sample = 0; sample < self->size; sample++) {
        const xl_draw draw = {0, XL_STREAM_FAKE_DATA, 0, (uint32_t)(sample + self->random_offset)};
        ((int32_t *)labels)[sample] =
            (int32_t)((uint64_t)xl_random_word(draw, 0) * self->num_classes >> 32);
        const int64_t block_bytes = sizeof(xl_random_words);
        for (int64_t at = 0; at < width; at += block_bytes) {
            const xl_random_words words = xl_random_block(draw, (uint32_t)(1 + at / block_bytes));
            memcpy((uint8_t *)pixels + sample * width + at, &words,
                   xl_min(block_bytes, width - at));
        }
    }
    samples->inputs.data = pixels;
    samples->targets.data = labels;
    return XL_OK;
}

const xl_dataset_type xl_fake_data = {
    .component = {&xl_dataset_kind, "FakeData", .help = "Random images, for timing and for trials",
                  .size = sizeof(fake_data), .options = options},
    .open = open_fake_data,
};

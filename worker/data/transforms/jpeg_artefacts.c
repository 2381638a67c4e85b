// JPEG: compresses an image and decodes it again, with libjpeg's defaults, as torchvision does.
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include "worker/data/transforms/role.h"

typedef struct {
    xl_object object;
    xl_integers quality;
} jpeg;

static const xl_option options[] = {
    XL_INTEGERS(jpeg, quality, "One, or its range with both ends", .length = 2, .range = "[1, 100]",
                .required = true),
    {0},
};

// Past this check the library can fail only for lack of memory.
static xl_status check(const void *self, xl_image_form *form) {
    const int64_t *quality = ((const jpeg *)self)->quality.items;
    XL_TRY(xl_check_range(self, "quality",
                          (xl_numbers){(double[]){(double)quality[0], (double)quality[1]}, 2}));
    if (form->dtype != XL_U8)
        return xl_fail_option(self, NULL,
                              "JPEG takes bytes, but gets floats: move it before ToTensor and "
                              "Normalize, or put ToPILImage before it");
    if (xl_max(form->height, form->width) > JPEG_MAX_DIMENSION)
        return xl_fail_option(self, NULL, "a JPEG's sides are at most %ld: Resize first",
                              JPEG_MAX_DIMENSION);
    return xl_check_colours(self, form);
}

// If `file` is too small, the library replaces it by memory from malloc.
static void compress(const xl_image *image, int quality, uint8_t **file, unsigned long *bytes) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct library = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&library);
    jpeg_mem_dest(&library, file, bytes);
    library.image_width = image->width;
    library.image_height = image->height;
    library.input_components = image->channels;
    library.in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&library);
    jpeg_set_quality(&library, quality, TRUE);
    jpeg_start_compress(&library, TRUE);
    for (int y = 0; y < image->height; y++)
        jpeg_write_scanlines(&library, &(JSAMPROW){xl_image_line(image, y)}, 1);
    jpeg_finish_compress(&library);
    jpeg_destroy_compress(&library);
}

static void decompress(const uint8_t *file, unsigned long bytes, const xl_image *image) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct library = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&library);
    jpeg_mem_src(&library, file, bytes);
    jpeg_read_header(&library, TRUE);
    jpeg_start_decompress(&library);
    for (int y = 0; y < image->height; y++)
        jpeg_read_scanlines(&library, &(JSAMPROW){xl_image_line(image, y)}, 1);
    jpeg_destroy_decompress(&library);
}

static xl_status apply(const void *self, xl_host_sample *sample) {
    const int64_t *range = ((const jpeg *)self)->quality.items;
    if (sample->dice->without_chance && range[0] != range[1])
        return XL_OK;
    const int quality = xl_draw_integer(sample->dice, (int32_t)range[0], (int32_t)range[1] + 1);
    const xl_image image = sample->image;
    unsigned long bytes = 4096 + xl_line_values(&image) * image.height;
    uint8_t *const room = xl_pool_take(sample->pool, bytes);
    uint8_t *file = room;
    compress(&image, quality, &file, &bytes);
    sample->image = xl_new_image(sample->pool, XL_U8, image.channels, image.height, image.width);
    decompress(file, bytes, &sample->image);
    if (file != room)
        free(file);
    return XL_OK;
}

const xl_transform_type xl_jpeg_transform = {
    .component = {&xl_transform_kind, "JPEG", .help = "Adds the artefacts of JPEG compression",
                  .size = sizeof(jpeg), .options = options},
    .apply = apply,
    .check = check,
    .random = true,
};

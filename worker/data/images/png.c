// PNG, by libspng. What is transparent is shown on white.
#include "worker/data/images/formats.h"

#include <spng.h>

#include "core/numbers.h"

enum { MAX_CHUNK_BYTES = 64 << 20, MAX_EXIF_BYTES = 1 << 16, WITH_ALPHA = 4 };

static xl_status checked(int error) {
    if (error == SPNG_EMEM)
        return xl_fail_decoder_memory();
    if (error == SPNG_ECHUNK_LIMITS) // the count is the library's own
        return xl_fail(XL_BAD_INPUT, "has metadata past the limit of %d MiB or 1,000 chunks",
                       MAX_CHUNK_BYTES >> 20);
    return error ? xl_fail_damaged(spng_strerror(error)) : XL_OK;
}

static xl_status begin(spng_ctx *library, xl_bytes file, struct spng_ihdr *header) {
    XL_TRY(checked(spng_set_chunk_limits(library, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES)));
    XL_TRY(checked(spng_set_png_buffer(library, file.data, file.size)));
    return checked(spng_get_ihdr(library, header));
}

static xl_status read_header(spng_ctx *library, xl_picture *picture) {
    struct spng_ihdr header;
    XL_TRY(begin(library, picture->file, &header));
    picture->width = header.width;
    picture->height = header.height;
    struct spng_exif exif;
    const int error = spng_get_exif(library, &exif);
    if (error)
        return error == SPNG_ECHUNKAVAIL ? XL_OK : checked(error);
    uint8_t marked[MAX_EXIF_BYTES];
    const size_t length = xl_min((int64_t)exif.length, MAX_EXIF_BYTES - 6);
    memcpy(mempcpy(marked, "Exif\0", 6), exif.data, length);
    picture->orientation = xl_exif_orientation((xl_bytes){marked, 6 + length});
    return XL_OK;
}

xl_status xl_open_png(xl_picture *picture) {
    spng_ctx *library = spng_ctx_new(0);
    const xl_status status = read_header(library, picture);
    spng_ctx_free(library);
    return status;
}

static void lay_on_white(uint8_t *data, int64_t pixels) {
    for (int64_t i = 0; i < pixels; i++) {
        const int alpha = data[i * WITH_ALPHA + XL_PICTURE_COLOURS];
        for (int colour = 0; colour < XL_PICTURE_COLOURS; colour++) {
            const int darkness = UINT8_MAX - data[i * WITH_ALPHA + colour];
            data[i * XL_PICTURE_COLOURS + colour] =
                UINT8_MAX - (darkness * alpha + UINT8_MAX / 2) / UINT8_MAX;
        }
    }
}

static xl_status read_part(spng_ctx *library, xl_bytes file, xl_picture_part part,
                           xl_scratch_memory *scratch, xl_pixels *pixels) {
    struct spng_ihdr header;
    XL_TRY(begin(library, file, &header));
    const bool has_alpha = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                           header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                           spng_get_trns(library, &(struct spng_trns){0}) == 0;
    const int format = has_alpha ? SPNG_FMT_RGBA8 : SPNG_FMT_RGB8;
    size_t bytes = 0;
    uint8_t *data = NULL;
    XL_TRY(checked(spng_decoded_image_size(library, format, &bytes)));
    XL_TRY(xl_take_scratch(scratch, bytes, (void **)&data));
    XL_TRY(checked(spng_decode_image(library, data, bytes, format, SPNG_DECODE_TRNS)));
    if (has_alpha)
        lay_on_white(data, (int64_t)header.width * header.height);
    const int64_t stride = (int64_t)header.width * XL_PICTURE_COLOURS;
    *pixels = (xl_pixels){data + part.top * stride + part.left * XL_PICTURE_COLOURS, part.width,
                          part.height, stride};
    return XL_OK;
}

xl_status xl_decode_png(xl_bytes file, xl_picture_part part, xl_scratch_memory *scratch,
                        xl_pixels *pixels) {
    spng_ctx *library = spng_ctx_new(0);
    const xl_status status = read_part(library, file, part, scratch, pixels);
    spng_ctx_free(library);
    return status;
}

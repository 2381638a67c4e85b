// Tells the formats apart, applies the limits, and turns pictures upright.
#include "worker/data/images/formats.h"

#include <inttypes.h>
#include <libexif/exif-data.h>

#include "core/numbers.h"

// What a viewer does to the stored pixels. The flips are of the stored axes.
typedef struct {
    bool flips_across, flips_down, transposes;
} turn;

static const turn turns[] = {[1] = {false, false, false}, [2] = {true, false, false},
                             [3] = {true, true, false},   [4] = {false, true, false},
                             [5] = {false, false, true},  [6] = {false, true, true},
                             [7] = {true, true, true},    [8] = {true, false, true}};

int xl_exif_orientation(xl_bytes exif) {
    ExifData *data = exif_data_new();
    if (!data)
        return 1;
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, exif.data, (unsigned)exif.size);
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const bool given = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2;
    const int orientation = given ? exif_get_short(entry->data, exif_data_get_byte_order(data)) : 1;
    exif_data_unref(data);
    return orientation >= 1 && orientation < XL_COUNT_OF(turns) ? orientation : 1;
}

xl_status xl_fail_damaged(const char *cause) {
    return xl_fail(XL_BAD_INPUT, "is damaged or cut off (%s)", cause);
}

xl_status xl_fail_decoder_memory(void) {
    return xl_fail(XL_FAILED, "needs more memory to decode than is left: lower num_workers");
}

static bool is_jpeg(xl_bytes file) {
    return xl_starts_with(file, "\xff\xd8\xff");
}

bool xl_is_picture(xl_bytes file) {
    return is_jpeg(file) || xl_starts_with(file, "\x89PNG");
}

static void swap(int64_t *a, int64_t *b) {
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

xl_status xl_open_picture(xl_bytes file, xl_picture *picture) {
    *picture = (xl_picture){.file = file, .orientation = 1, .is_jpeg = is_jpeg(file)};
    if (!xl_is_picture(file))
        return xl_fail(XL_BAD_INPUT, file.size ? "is neither a JPEG nor a PNG image" : "is empty");
    XL_TRY(picture->is_jpeg ? xl_open_jpeg(picture) : xl_open_png(picture));
    if (picture->width * picture->height > XL_MAX_PICTURE_PIXELS)
        return xl_fail(XL_BAD_INPUT, "has %" PRId64 " x %" PRId64 " pixels, past the limit of 2^28",
                       picture->width, picture->height);
    if (turns[picture->orientation].transposes)
        swap(&picture->width, &picture->height);
    return XL_OK;
}

xl_picture_part xl_whole_picture(const xl_picture *picture, int shrink) {
    return (xl_picture_part){0, 0, xl_divide_up(picture->width, shrink),
                             xl_divide_up(picture->height, shrink), shrink};
}

static xl_picture_part stored_part(const xl_picture *picture, xl_picture_part part) {
    const turn *how = &turns[picture->orientation];
    xl_picture_part whole = xl_whole_picture(picture, part.shrink);
    if (how->transposes) {
        swap(&whole.width, &whole.height);
        swap(&part.width, &part.height);
        swap(&part.left, &part.top);
    }
    if (how->flips_across)
        part.left = whole.width - part.left - part.width;
    if (how->flips_down)
        part.top = whole.height - part.top - part.height;
    return part;
}

static void turn_upright(xl_pixels stored, const turn *how, const xl_pixels *upright) {
    int64_t across = how->flips_across ? -XL_PICTURE_COLOURS : XL_PICTURE_COLOURS;
    int64_t down = how->flips_down ? -stored.stride : stored.stride;
    const uint8_t *corner = stored.data - how->flips_across * across * (stored.width - 1) -
                            how->flips_down * down * (stored.height - 1);
    if (how->transposes)
        swap(&across, &down);
    for (int64_t y = 0; y < upright->height; y++)
        for (int64_t x = 0; x < upright->width; x++)
            memcpy(upright->data + y * upright->stride + x * XL_PICTURE_COLOURS,
                   corner + y * down + x * across, XL_PICTURE_COLOURS);
}

xl_status xl_decode_picture(const xl_picture *picture, xl_picture_part part,
                            xl_scratch_memory *scratch, xl_pixels *pixels) {
    XL_TRY((picture->is_jpeg ? xl_decode_jpeg : xl_decode_png)(
        picture->file, stored_part(picture, part), scratch, pixels));
    if (picture->orientation == 1)
        return XL_OK;
    const xl_pixels stored = *pixels;
    *pixels = (xl_pixels){NULL, part.width, part.height, part.width * XL_PICTURE_COLOURS};
    XL_TRY(xl_take_scratch(scratch, pixels->stride * pixels->height, (void **)&pixels->data));
    turn_upright(stored, &turns[picture->orientation], pixels);
    return XL_OK;
}

xl_status xl_check_picture(xl_bytes file, xl_scratch_memory *scratch) {
    xl_picture picture;
    XL_TRY(xl_open_picture(file, &picture));
    const xl_picture_part whole = xl_whole_picture(&picture, picture.is_jpeg ? 8 : 1);
    return xl_decode_picture(&picture, whole, scratch, &(xl_pixels){0});
}

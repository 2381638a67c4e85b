// JPEG, by libjpeg-turbo, which can leave out the columns and lines outside a part.
#include "worker/data/images/formats.h"

#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>

#include "core/numbers.h"

enum { MAX_SCANS = 500, INKS = 4, LINES_AT_ONCE = 16 };

typedef struct {
    struct jpeg_decompress_struct library;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    xl_status status;
    xl_picture *picture;
    xl_picture_part part;
    xl_scratch_memory *scratch;
    xl_pixels *pixels;
} decoder;

[[noreturn]] static void give_up(j_common_ptr library, xl_status status) {
    decoder *self = (decoder *)library;
    self->status = status;
    longjmp(self->escape, 1);
}

static void on_error(j_common_ptr library) {
    if (library->err->msg_code == JERR_OUT_OF_MEMORY)
        give_up(library, xl_fail_decoder_memory());
    char cause[JMSG_LENGTH_MAX];
    library->err->format_message(library, cause);
    give_up(library, xl_fail_damaged(cause));
}

// After these warnings the library would make pixels up. The others are about harmless oddities.
static void on_message(j_common_ptr library, int level) {
    const int code = library->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC)
        on_error(library);
}

// Each scan of a progressive file takes a pass over the picture, however few bytes it has.
static void limit_scans(j_common_ptr library) {
    if (((j_decompress_ptr)library)->input_scan_number > MAX_SCANS)
        give_up(library, xl_fail(XL_BAD_INPUT, "is past the limit of %d scans", MAX_SCANS));
}

static xl_status with_library(decoder *self, xl_bytes file, xl_status (*work)(decoder *)) {
    self->library.err = jpeg_std_error(&self->errors);
    self->errors.error_exit = on_error;
    self->errors.emit_message = on_message;
    self->progress.progress_monitor = limit_scans;
    if (setjmp(self->escape) == 0) {
        jpeg_create_decompress(&self->library);
        self->library.progress = &self->progress;
        jpeg_mem_src(&self->library, file.data, file.size);
        self->status = work(self);
    }
    jpeg_destroy_decompress(&self->library);
    return self->status;
}

// Coded data never holds the closing marker, so this tells a cut-off file whichever part is wanted.
static bool has_end_marker(const struct jpeg_source_mgr *rest) {
    for (size_t end = rest->bytes_in_buffer; end >= 2; end--)
        if (rest->next_input_byte[end - 2] == 0xff && rest->next_input_byte[end - 1] == JPEG_EOI)
            return true;
    return false;
}

static xl_status read_header(decoder *self) {
    j_decompress_ptr library = &self->library;
    jpeg_save_markers(library, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(library, TRUE);
    self->picture->width = library->image_width;
    self->picture->height = library->image_height;
    for (jpeg_saved_marker_ptr marker = library->marker_list; marker; marker = marker->next)
        if (marker->data_length > 6 && memcmp(marker->data, "Exif\0", 6) == 0) {
            self->picture->orientation =
                xl_exif_orientation((xl_bytes){marker->data, marker->data_length});
            break;
        }
    return has_end_marker(library->src) ? XL_OK : xl_fail_damaged("its end is missing");
}

xl_status xl_open_jpeg(xl_picture *picture) {
    return with_library(&(decoder){.picture = picture}, picture->file, read_header);
}

// Adobe's programs, and all that follow them, store the inks inverted.
static void inks_to_colours(uint8_t *line, int64_t width, bool inverted) {
    const int flip = inverted ? 0 : UINT8_MAX;
    for (int64_t x = 0; x < width; x++) {
        const int light = line[x * INKS + INKS - 1] ^ flip;
        for (int colour = 0; colour < XL_PICTURE_COLOURS; colour++)
            line[x * XL_PICTURE_COLOURS + colour] =
                ((line[x * INKS + colour] ^ flip) * light + UINT8_MAX / 2) / UINT8_MAX;
    }
}

static xl_status read_part(decoder *self) {
    j_decompress_ptr library = &self->library;
    const xl_picture_part part = self->part;
    jpeg_read_header(library, TRUE);
    const bool has_inks = library->num_components == INKS;
    library->out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    library->scale_denom = part.shrink;
    jpeg_start_decompress(library);

    // Colour is interpolated from neighbours, so the outermost columns of a crop come out wrong.
    const int64_t margin = 2 * (int64_t)library->max_h_samp_factor + 1;
    JDIMENSION left = xl_max(part.left - margin, 0);
    JDIMENSION width = xl_min(part.left + part.width + margin, library->output_width) - left;
    jpeg_crop_scanline(library, &left, &width);
    const int64_t stride = xl_round_up((int64_t)width * library->output_components, 32);
    uint8_t *lines = NULL;
    XL_TRY(xl_take_scratch(self->scratch, stride * part.height, (void **)&lines));
    jpeg_skip_scanlines(library, part.top);
    for (int64_t done = 0; done < part.height;) {
        JSAMPROW starts[LINES_AT_ONCE];
        const int64_t count = xl_min(LINES_AT_ONCE, part.height - done);
        for (int64_t i = 0; i < count; i++)
            starts[i] = lines + (done + i) * stride;
        done += jpeg_read_scanlines(library, starts, count);
    }
    for (int64_t line = 0; has_inks && line < part.height; line++)
        inks_to_colours(lines + line * stride, width, library->saw_Adobe_marker);
    *self->pixels = (xl_pixels){lines + (part.left - left) * XL_PICTURE_COLOURS, part.width,
                                part.height, stride};
    return XL_OK;
}

xl_status xl_decode_jpeg(xl_bytes file, xl_picture_part part, xl_scratch_memory *scratch,
                         xl_pixels *pixels) {
    return with_library(&(decoder){.part = part, .scratch = scratch, .pixels = pixels}, file,
                        read_part);
}

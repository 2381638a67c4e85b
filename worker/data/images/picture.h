// Decodes JPEG and PNG files to 8-bit RGB, as a viewer shows them. Any thread may call these. Their
// errors follow a file's name: "is empty: ...".
#pragma once

#include "core/files.h"
#include "worker/data/scratch.h"

enum { XL_MAX_PICTURE_PIXELS = 1 << 28, XL_MAX_PICTURE_BYTES = 1 << 30, XL_PICTURE_COLOURS = 3 };

typedef struct {
    xl_bytes file;
    int64_t width, height; // once it is upright
    int orientation;       // EXIF's, from 1 to 8
    bool is_jpeg;
} xl_picture;

// Of the picture after it is shrunk, which rounds its sizes up.
typedef struct {
    int64_t left, top, width, height;
    int shrink; // 1; for a JPEG also 2, 4 or 8
} xl_picture_part;

typedef struct {
    uint8_t *data; // red, green and blue of each pixel together
    int64_t width, height;
    int64_t stride; // bytes from one line to the next
} xl_pixels;

// By its first bytes, whatever it is named.
bool xl_is_picture(xl_bytes file);
// Reads the header alone.
xl_status xl_open_picture(xl_bytes file, xl_picture *picture);
xl_picture_part xl_whole_picture(const xl_picture *picture, int shrink);
// Gives the very pixels that this part of the whole picture has.
xl_status xl_decode_picture(const xl_picture *picture, xl_picture_part part,
                            xl_scratch_memory *scratch, xl_pixels *pixels);
// Decodes all of it in the cheapest way, to see whether it is damaged.
xl_status xl_check_picture(xl_bytes file, xl_scratch_memory *scratch);

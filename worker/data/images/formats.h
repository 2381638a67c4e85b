// What picture.c and the decoder of each format share. Sizes and parts are as stored, not upright.
#pragma once

#include "worker/data/images/picture.h"

xl_status xl_open_jpeg(xl_picture *picture);
xl_status xl_decode_jpeg(xl_bytes file, xl_picture_part part, xl_scratch_memory *scratch,
                         xl_pixels *pixels);
xl_status xl_open_png(xl_picture *picture);
xl_status xl_decode_png(xl_bytes file, xl_picture_part part, xl_scratch_memory *scratch,
                        xl_pixels *pixels);

// `exif` starts with "Exif" and two zeros.
int xl_exif_orientation(xl_bytes exif);
xl_status xl_fail_damaged(const char *cause);
// Not the file's fault, so that `skip_damaged` does not make the data depend on the machine.
xl_status xl_fail_decoder_memory(void);

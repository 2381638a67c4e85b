// Gives a source's samples one by one, where they are too large to copy or have no array.
#pragma once

#include "worker/data/source/decoder.h"

// Sets the inputs of `samples`, and its targets unless `targets` is NULL. Both decoders must last.
xl_status xl_read_lazily(xl_arena *arena, const xl_decoder *input, const xl_decoder *targets,
                         xl_samples *samples);
// Whether the pieces have transforms of their own, which only a reader can tell apart.
bool xl_has_variants(const xl_field *field);
// With the first size, and no data.
xl_array xl_decoded_form(const xl_decoder *decoder);

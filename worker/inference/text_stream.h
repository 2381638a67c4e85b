// Writes bytes as valid UTF-8 while they arrive, although a token may be part of a character.
#pragma once

#include "core/files.h"

typedef struct {
    FILE *file;
    uint8_t pending[4]; // the start of a character
    int count;
} xl_text_stream;

// Bytes that make no character become U+FFFD, as in Python's errors="replace".
void xl_stream_text(xl_text_stream *stream, xl_bytes text);
// Ends the line, and an unfinished character with it.
void xl_end_text(xl_text_stream *stream);

// Holds bytes back until they are a whole character, or can no longer become one.
#include "worker/inference/text_stream.h"

#include <string.h>
#include <utf8proc.h>

// Of the character that the pending bytes begin; negative if there is none. Any valid start can be
// completed by either the lowest or the highest continuation byte.
static int length_of_character(const xl_text_stream *stream) {
    static const uint8_t fillers[] = {0x80, 0xbf};
    int length = -1;
    for (int i = 0; i < XL_COUNT_OF(fillers) && length < 0; i++) {
        uint8_t bytes[sizeof stream->pending];
        memset(bytes, fillers[i], sizeof bytes);
        memcpy(bytes, stream->pending, stream->count);
        length = (int)utf8proc_iterate(bytes, sizeof bytes, &(utf8proc_int32_t){0});
    }
    return length;
}

void xl_stream_text(xl_text_stream *stream, xl_bytes text) {
    for (size_t i = 0; i < text.size;) {
        stream->pending[stream->count++] = text.data[i++];
        const int length = length_of_character(stream);
        if (length > stream->count)
            continue;
        if (length > 0)
            fwrite(stream->pending, 1, length, stream->file);
        else
            fputs("\xef\xbf\xbd", stream->file);
        if (length < 0 && stream->count > 1)
            i--; // the byte that broke one character may begin the next
        stream->count = 0;
    }
}

void xl_end_text(xl_text_stream *stream) {
    xl_stream_text(stream, (xl_bytes){(const uint8_t *)"\n", 1});
}

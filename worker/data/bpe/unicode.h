// What the tokenizer needs to know about UTF-8 text.
#pragma once

#include "core/files.h"

static inline bool xl_continues_character(uint8_t byte) {
    return (byte & 0xc0) == 0x80;
}

static inline xl_bytes xl_part_of(xl_bytes text, size_t begin, size_t end) {
    return (xl_bytes){text.data + begin, end - begin};
}

// The offset of the first byte that is not valid UTF-8, or the text's size.
size_t xl_valid_prefix(xl_bytes text);

// The rest take valid text, and offsets between characters.
size_t xl_skip_space(xl_bytes text, size_t at);
size_t xl_size_without_end_space(xl_bytes text);
// Whether a word character (Unicode's \w) comes just before `begin` or at `end`.
bool xl_touches_word(xl_bytes text, size_t begin, size_t end);

// `form` holds utf8proc's options; 0 changes nothing. Free `owned` once done with the text.
xl_status xl_normalize_text(int form, xl_bytes *text, uint8_t **owned);

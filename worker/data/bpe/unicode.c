// Validation, character classes and normalisation, from utf8proc.
#include "worker/data/bpe/unicode.h"

#include <utf8proc.h>

static size_t skip_ascii(xl_bytes text, size_t at) {
    while (at < text.size && text.data[at] < 0x80)
        at++;
    return at;
}

// Returns the character's size, or a negative number if it is invalid.
static ptrdiff_t read_character(xl_bytes text, size_t at, int32_t *character) {
    return utf8proc_iterate(text.data + at, (ptrdiff_t)(text.size - at), character);
}

static int32_t character_at(xl_bytes text, size_t at) {
    int32_t character = 0;
    read_character(text, at, &character);
    return character;
}

static size_t previous_character(xl_bytes text, size_t at) {
    do
        at--;
    while (xl_continues_character(text.data[at]));
    return at;
}

size_t xl_valid_prefix(xl_bytes text) {
    size_t at = 0;
    while ((at = skip_ascii(text, at)) < text.size) {
        int32_t character = 0;
        const ptrdiff_t size = read_character(text, at, &character);
        if (size <= 0)
            break;
        at += size;
    }
    return at;
}

static bool is_space(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP) ||
           (character >= '\t' && character <= '\r') || character == 0x85;
}

static bool is_word_character(int32_t character) {
    // The two joiners, and the letters in circles and squares, which are symbols by category.
    static const int32_t others[][2] = {{0x200c, 0x200d},
                                        {0x24b6, 0x24e9},
                                        {0x1f130, 0x1f149},
                                        {0x1f150, 0x1f169},
                                        {0x1f170, 0x1f189}};
    for (int i = 0; i < XL_COUNT_OF(others); i++)
        if (character >= others[i][0] && character <= others[i][1])
            return true;
    const utf8proc_category_t category = utf8proc_category(character);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC;
}

size_t xl_skip_space(xl_bytes text, size_t at) {
    while (at < text.size) {
        int32_t character = 0;
        const ptrdiff_t size = read_character(text, at, &character);
        if (!is_space(character))
            break;
        at += size;
    }
    return at;
}

size_t xl_size_without_end_space(xl_bytes text) {
    size_t at = text.size;
    while (at > 0 && is_space(character_at(text, previous_character(text, at))))
        at = previous_character(text, at);
    return at;
}

bool xl_touches_word(xl_bytes text, size_t begin, size_t end) {
    return (begin > 0 && is_word_character(character_at(text, previous_character(text, begin)))) ||
           (end < text.size && is_word_character(character_at(text, end)));
}

xl_status xl_normalize_text(int form, xl_bytes *text, uint8_t **owned) {
    *owned = NULL;
    if (!form || skip_ascii(*text, 0) == text->size)
        return XL_OK;
    const ptrdiff_t size = utf8proc_map(text->data, (ptrdiff_t)text->size, owned, form);
    if (size < 0)
        return xl_fail(XL_BAD_INPUT, "cannot normalise the text: %s", utf8proc_errmsg(size));
    *text = (xl_bytes){*owned, size};
    return XL_OK;
}

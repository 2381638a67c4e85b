// Remembers the values taken from the environment, and finds them in text.
#include "core/secrets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Messages cut long values short, so the first TELLING_LENGTH bytes count as the value.
enum { SHORT_NUMBER = 5, SHORT_WORD = 7, TELLING_LENGTH = 100 };

typedef struct secret {
    const char *name, *value, *stand_in;
    const struct secret *next;
} secret;

static xl_arena *storage;
static const secret *_Atomic secrets; // only ever grows at its head, so readers need no lock

void xl_keep_secret(const char *name, const char *value) {
    for (const secret *known = secrets; known; known = known->next)
        if (strcmp(known->name, name) == 0 && strcmp(known->value, value) == 0)
            return;
    if (!storage)
        storage = xl_arena_new();
    const secret added = {xl_format(storage, "%s", name), xl_format(storage, "%s", value),
                          xl_format(storage, "${oc.env:%s}", name), secrets};
    secrets = xl_duplicate(storage, &added, sizeof added);
}

xl_node *xl_list_secrets(xl_arena *arena) {
    const xl_origin origin = {"the environment"};
    xl_node *list = xl_node_new(arena, XL_MAPPING, origin);
    for (const secret *known = secrets; known; known = known->next)
        xl_node_set(arena, list, known->name, xl_node_scalar(arena, known->value, origin));
    return list;
}

static size_t stand_in_length(const char *text) {
    for (const secret *known = secrets; known; known = known->next)
        if (strncmp(text, known->stand_in, strlen(known->stand_in)) == 0)
            return strlen(known->stand_in);
    return 0;
}

bool xl_starts_with_secret_name(const char *text) {
    return stand_in_length(text) > 0;
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

// How many bytes at `at` are the value; 0 if they are not.
static size_t match(const char *value, const char *text, const char *at) {
    size_t length = 0;
    while (value[length] && value[length] == at[length])
        length++;
    if (value[length])
        return length >= TELLING_LENGTH ? length : 0;
    const char *before = at > text ? at - 1 : "";
    const bool has_letter = value[strspn(value, "0123456789+-.e,:/ ")] != '\0';
    if (length <= SHORT_NUMBER && !has_letter)
        return *before == '\'' && at[length] == '\'' ? length : 0;
    if (length <= SHORT_WORD &&
        ((is_word_character(*before) && is_word_character(*at)) ||
         (is_word_character(at[length]) && is_word_character(at[length - 1]))))
        return 0;
    return length;
}

// Writes what replaces the start of `at`, and returns how many bytes that stands for.
static size_t write_piece(FILE *stream, const char *text, const char *at) {
    const size_t kept = stand_in_length(at);
    const secret *longest = NULL;
    size_t length = 0;
    for (const secret *known = secrets; known && !kept; known = known->next) {
        const size_t matched = match(known->value, text, at);
        if (matched > length) {
            longest = known;
            length = matched;
        }
    }
    if (!longest)
        return fwrite(at, 1, kept ? kept : 1, stream);
    return fputs(longest->stand_in, stream) < 0 ? 0 : length;
}

const char *xl_without_secrets(xl_arena *arena, const char *text) {
    if (!secrets)
        return text;
    char *result = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&result, &size);
    if (!stream)
        return "";
    size_t taken = 1;
    for (const char *at = text; *at && taken; at += taken)
        taken = write_piece(stream, text, at);
    fclose(stream);
    xl_arena_defer(arena, free, result);
    return result ? result : "";
}

// Translates and compiles a tokenizer's patterns.
#include "worker/data/bpe/pattern.h"

#include <ctype.h>
#include <string.h>

// PCRE2's own \s also takes U+180E.
#define WHITE_SPACE "\\t-\\r\\x85\\p{Z}"

const char xl_gpt2_pattern[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

#define LLAMA_PATTERN(number)                                            \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" number \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

bool xl_pattern_splits_at_spaces(const char *pattern) {
    // In these a space only starts a match or follows white space, and nothing looks behind.
    static const char *const known[] = {xl_gpt2_pattern, LLAMA_PATTERN("\\p{N}{1,3}"),
                                        LLAMA_PATTERN("\\p{N}")};
    for (int i = 0; i < XL_COUNT_OF(known); i++)
        if (strcmp(pattern, known[i]) == 0)
            return true;
    return false;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Each of these three gives the size of the element at `at`, or 0 if the libraries differ on it.
static size_t escape_size(const char *at) {
    if (at[1] == 'p' || at[1] == 'P') { // general categories, but no scripts
        const size_t size = strcspn(at, "}") + 1;
        return at[2] == '{' && at[size - 1] && size <= strlen("\\p{Lu}") ? size : 0;
    }
    return at[1] && (strchr("dDfnrt", at[1]) || !isalnum((unsigned char)at[1])) ? 2 : 0;
}

static size_t group_size(const char *at) {
    static const char *const openings[] = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    for (int i = 0; i < XL_COUNT_OF(openings); i++)
        if (starts_with(at, openings[i]))
            return strlen(openings[i]);
    return at[1] == '?' || at[1] == '*' ? 0 : 1;
}

static size_t element_size(const char *at, bool in_class) {
    if (*at == '\\')
        return escape_size(at);
    if (in_class)
        return *at == '[' || starts_with(at, "&&") ? 0 : 1;
    if (*at == '(')
        return group_size(at);
    return starts_with(at, "}+") || starts_with(at, "}?") || starts_with(at, "{,") ||
                   starts_with(at, "[]") || starts_with(at, "[^]")
               ? 0
               : 1;
}

static xl_status translate(xl_arena *arena, const char **pattern) {
    const char *at = *pattern;
    char *output = xl_alloc(arena, strlen(at) * sizeof WHITE_SPACE + 1);
    *pattern = output;
    for (bool in_class = false; *at;) {
        size_t size = 2;
        if (starts_with(at, "\\s"))
            output = stpcpy(output, in_class ? WHITE_SPACE : "[" WHITE_SPACE "]");
        else if (starts_with(at, "\\S") && !in_class)
            output = stpcpy(output, "[^" WHITE_SPACE "]");
        else
            output = mempcpy(output, at, size = element_size(at, in_class));
        if (size == 0)
            return xl_fail(XL_BAD_INPUT, "the Split pattern's syntax at '%.20s' is not supported",
                           at);
        in_class = in_class ? *at != ']' : *at == '[';
        at += size;
    }
    return XL_OK;
}

static void release_code(void *code) {
    pcre2_code_free(code);
}

xl_status xl_compile_pattern(xl_arena *arena, const char *pattern, bool literal,
                             const pcre2_code **code) {
    if (!literal)
        XL_TRY(translate(arena, &pattern));
    int error = 0;
    size_t offset = 0;
    pcre2_code *compiled = pcre2_compile(
        (PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
        PCRE2_UTF | (literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE), &error, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(error, reason, sizeof reason);
        return xl_fail(XL_BAD_INPUT, "the Split pattern is not valid (%s)", reason);
    }
    xl_arena_defer(arena, release_code, compiled);
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE); // where that fails, PCRE2 interprets it
    *code = compiled;
    return XL_OK;
}

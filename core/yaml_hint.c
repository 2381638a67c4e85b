// Looks at what libyaml refused for a tab, a leftover of pasting, or a value that needs quotes.
#include "core/yaml_hint.h"

#include <string.h>

// The plain value around `mark`, which may itself hold ${...}.
static const char *value_around(xl_arena *arena, const char *line, const char *mark) {
    const char *begin = mark;
    while (begin > line && !strchr(" [{,", begin[-1]))
        begin--;
    const char *end = mark;
    for (int depth = 0; *end && (depth > 0 || !strchr(" ]},", *end)); end++)
        depth += (*end == '{') - (*end == '}');
    return xl_format(arena, "%.*s", (int)(end - begin), begin);
}

// YAML takes a no-break space for a letter, and may stumble only some lines later. 0 if there is
// none.
static int line_of_no_break_space(const char *text, size_t last_line) {
    const char *space = strstr(text, "\u00a0");
    size_t line = 0;
    for (const char *at = text; space && at < space; at++)
        line += *at == '\n';
    return space && line <= last_line ? (int)line + 1 : 0;
}

static const char *line_of(xl_arena *arena, const char *start, size_t line) {
    for (; line > 0 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;
    return xl_format(arena, "%.*s", (int)strcspn(start, "\r\n"), start);
}

int xl_starts_search(const char *text) {
    static const char *const calls[] = {"choice(", "range(", "uniform(", "loguniform("};
    for (int i = 0; i < XL_COUNT_OF(calls); i++)
        if (strncmp(text, calls[i], strlen(calls[i])) == 0)
            return i + 1;
    return 0;
}

static xl_bytes take_line(xl_unread_lines *rest) {
    const xl_bytes text = rest->text;
    const uint8_t *end = memchr(text.data, '\n', text.size);
    const size_t size = end ? (size_t)(end + 1 - text.data) : text.size;
    *rest = (xl_unread_lines){{text.data + size, text.size - size}, rest->line + 1};
    return (xl_bytes){text.data, size};
}

const char *xl_search_cut_short(xl_arena *arena, xl_unread_lines *rest, size_t line,
                                const char *value) {
    if (!xl_starts_search(value) || strchr(value, ')') || line < rest->line)
        return NULL;
    while (rest->line < line)
        take_line(rest);
    const xl_bytes content = take_line(rest);
    const char *call = strstr(xl_format(arena, "%.*s", (int)content.size, content.data), value);
    const char *end = call ? strchr(call, ')') : NULL;
    return end ? xl_format(arena, "%.*s", (int)(end + 1 - call), call) : NULL;
}

const char *xl_yaml_hint(xl_arena *arena, xl_bytes text, size_t line) {
    const char *start = xl_format(arena, "%.*s", (int)text.size, text.data);
    const int pasted = line_of_no_break_space(start, line);
    const char *content = line_of(arena, start, line);
    if (memchr(content, '\t', strspn(content, " \t")))
        return "; indent with spaces, not tabs";
    if (strncmp(content, "```", 3) == 0)
        return "; remove the ``` lines, which are Markdown";
    for (const char *at = content; *at; at++)
        if (xl_starts_search(at) && at > content && strchr(" [,", at[-1]) && strrchr(at, ')'))
            return xl_format(arena, "; YAML needs quotes here: \"%.*s\"",
                             (int)(strrchr(at, ')') + 1 - at), at);
    static const char *const marks[] = {"${", "*.", "???"};
    for (int i = 0; i < XL_COUNT_OF(marks); i++)
        for (const char *at = strstr(content, marks[i]); at; at = strstr(at + 1, marks[i])) {
            const char *value = value_around(arena, content, at);
            if (value[0] != '"' && value[0] != '\'')
                return xl_format(arena, "; YAML needs quotes here: \"%s\"", value);
        }
    return pasted ? xl_format(arena, "; line %d has a no-break space: type a plain one", pasted)
                  : "";
}

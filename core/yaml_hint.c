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

const char *xl_yaml_hint(xl_arena *arena, xl_bytes text, size_t line) {
    const char *start = xl_format(arena, "%.*s", (int)text.size, text.data);
    const int pasted = line_of_no_break_space(start, line);
    for (; line > 0 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;
    const char *content = xl_format(arena, "%.*s", (int)strcspn(start, "\r\n"), start);
    if (memchr(content, '\t', strspn(content, " \t")))
        return "; indent with spaces, not tabs";
    if (strncmp(content, "```", 3) == 0)
        return "; remove the ``` lines, which are Markdown";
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

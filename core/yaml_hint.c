// Looks at the line that libyaml refused for a tab, or for a value that needs quotes.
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

const char *xl_yaml_hint(xl_arena *arena, xl_bytes text, size_t line) {
    const char *start = xl_format(arena, "%.*s", (int)text.size, text.data);
    for (; line > 0 && strchr(start, '\n'); line--)
        start = strchr(start, '\n') + 1;
    const char *content = xl_format(arena, "%.*s", (int)strcspn(start, "\r\n"), start);
    if (memchr(content, '\t', strspn(content, " \t")))
        return "; indent with spaces, not tabs";
    static const char *const marks[] = {"${", "*.", "???"};
    for (int i = 0; i < XL_COUNT_OF(marks); i++)
        for (const char *at = strstr(content, marks[i]); at; at = strstr(at + 1, marks[i])) {
            const char *value = value_around(arena, content, at);
            if (value[0] != '"' && value[0] != '\'')
                return xl_format(arena, "; YAML needs quotes here: \"%s\"", value);
        }
    return "";
}

// Writes the reference of all commands and components, in Markdown, from their option tables.
#include "launcher/reference.h"

#include <ctype.h>
#include <string.h>

#include "core/log.h"
#include "core/registry.h"
#include "launcher/commands.h"

const char *xl_kind_name(const xl_component *component) {
    return component->kind ? component->kind->name : "section";
}

const char *xl_value_text(xl_arena *arena, const xl_option *option) {
    if (option->type == &xl_choice_option)
        return xl_word_list(arena, option);
    const char *text = option->type->name;
    if (option->length)
        text = xl_format(arena, "%d %s", option->length, text);
    if (option->range)
        text = xl_format(arena, "%s in %s", text, option->range);
    return option->words ? xl_format(arena, "%s, or %s", text, xl_word_list(arena, option)) : text;
}

// A bar would end a table's cell, even in a code span. Outside one, stars and angles are markup.
static const char *escaped(xl_arena *arena, const char *text) {
    char *copy = xl_alloc(arena, 2 * strlen(text) + 1);
    bool in_code = false;
    for (char *end = copy; *text; text++) {
        in_code ^= *text == '`';
        if (strchr(in_code ? "|" : "|*<", *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return copy;
}

// As GitHub derives it from a heading.
static const char *anchor(xl_arena *arena, const char *heading) {
    char *text = xl_format(arena, "%s", heading);
    for (char *letter = text; *letter; letter++)
        *letter = (char)(*letter == ' ' ? '-' : tolower(*letter));
    return text;
}

// The word keeps a kind's anchor apart from a component's.
static const char *kind_link(xl_arena *arena, const char *kind) {
    return xl_format(arena, "[%s](#kind-%s)", kind, anchor(arena, kind));
}

static const char *type_text(xl_arena *arena, const xl_option *option) {
    if (option->section)
        return xl_format(arena, "[%s](#%s)", option->section->name,
                         anchor(arena, option->section->name));
    if (!option->kind)
        return escaped(arena, xl_value_text(arena, option));
    const char *link = kind_link(arena, option->kind->name);
    if (option->type == &xl_object_option)
        return link;
    return xl_format(arena, "%s: %s", option->type->name, link);
}

static bool has_no_effect(const xl_option *option) {
    const xl_option pattern = XL_NO_EFFECT(xl_option, required);
    return strcmp(option->help, pattern.help) == 0;
}

static void print_component(xl_arena *arena, const char *heading, const xl_component *component) {
    const char *alias =
        component->alias ? xl_format(arena, " Also called `%s`.", component->alias) : "";
    xl_log("\n### %s\n\n%s.%s", heading, escaped(arena, component->help), alias);
    const char *head = "\n| Option | Default | Takes | Meaning |\n|---|---|---|---|\n";
    const char *ignored = NULL;
    XL_FOR_OPTIONS (option, component) {
        if (has_no_effect(option)) {
            ignored =
                xl_format(arena, "%s%s`%s`", ignored ?: "", ignored ? ", " : "", option->name);
            continue;
        }
        const char *fallback = option->required ? "Required" : "";
        if (option->fallback)
            fallback = escaped(arena, xl_format(arena, "`%s`", option->fallback));
        xl_log("%s| `%s` | %s | %s | %s |", head, option->name, fallback, type_text(arena, option),
               escaped(arena, option->help));
        head = "";
    }
    if (ignored)
        xl_log("\nAccepted, with no effect: %s.", ignored);
}

static bool starts_kind(int index) {
    return index == 0 || xl_registered(index)->kind != xl_registered(index - 1)->kind;
}

void xl_print_reference(xl_arena *arena) {
    xl_log("# Components\n\n"
           "`explaunch help --markdown` writes this page from the option tables, and "
           "`explaunch help NAME`\nshows one entry. An option with no default may be left out, "
           "unless it is required.\n\n"
           "- [commands](#commands)");
    const xl_component *component = NULL;
    for (int i = 0; (component = xl_registered(i)); i++)
        if (starts_kind(i))
            xl_log("- %s", kind_link(arena, xl_kind_name(component)));
    xl_log("\n## Commands");
    for (const xl_command *command = xl_commands; command->name; command++)
        if (command->flags)
            print_component(arena, xl_format(arena, "explaunch %s", command->name), command->flags);
    for (int i = 0; (component = xl_registered(i)); i++) {
        if (starts_kind(i))
            xl_log("\n## Kind: %s", xl_kind_name(component));
        print_component(arena, component->name, component);
    }
}

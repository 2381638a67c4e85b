// Walks a config and the option tables of its components side by side.
#include "launcher/config_keys.h"

#include "core/log.h"
#include "core/registry.h"
#include "worker/task/experiment.h"

static void log_words(const xl_option *option, const char *path) {
    const bool is_flag = option->type == &xl_flag_option;
    const char *const *flag_words = XL_WORDS("false", "true");
    for (const char *const *word = is_flag ? flag_words : option->words; word && *word; word++)
        xl_log("%s=%.*s", path, (int)strcspn(*word, " "), *word);
    const bool takes_one = !option->type || option->type == &xl_object_option;
    for (int i = 0; takes_one && option->kind && xl_registered(i); i++)
        if (xl_registered(i)->kind == option->kind)
            xl_log("%s=%s", path, xl_registered(i)->name);
}

// NULL if the node names none that is known.
static const xl_component *component_of(xl_arena *arena, const xl_option *option,
                                        const xl_node *node) {
    const xl_node *target = xl_node_child(node, "_target_");
    if (!target && option->kind)
        target = node;
    const xl_component *named = NULL;
    if (target && target->kind == XL_SCALAR &&
        xl_find_component(arena, option->kind, target->text, &named) == XL_OK)
        return named;
    return option->section;
}

static bool has_option(const xl_component *component, const char *name) {
    XL_FOR_OPTIONS (option, component)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

// `node` is NULL for a key that the config leaves out.
static void log_keys(xl_arena *arena, const xl_option *option, const xl_node *node,
                     const char *path) {
    if (*path) {
        xl_log("%s=", path);
        log_words(option, path);
    }
    const xl_component *component = component_of(arena, option, node) ?: &(xl_component){0};
    XL_FOR_OPTIONS (each, component)
        log_keys(arena, each, xl_node_child(node, each->name),
                 xl_join_path(arena, path, each->name));
    // Items of lists, and keys that the user chose, such as the labels of callbacks.
    const xl_option item = {.kind = component->name ? NULL : option->kind};
    for (int i = 0; node && i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        const char *name = node->kind == XL_MAPPING ? child->key : xl_format(arena, "%d", i);
        if (!has_option(component, name) && strcmp(name, "_target_") != 0)
            log_keys(arena, &item, child, xl_join_path(arena, path, name));
    }
}

void xl_log_config_keys(xl_arena *arena, const xl_node *config) {
    log_keys(arena, &(xl_option){.section = &xl_experiment_section}, config, "");
}

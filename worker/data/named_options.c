// The names, and their order, are part of a run's identity. Paths are not.
#include "worker/data/named_options.h"

#include <string.h>

#include "core/describe.h"

static xl_status parse_names(xl_arena *arena, const xl_node *mapping, const char *path,
                             xl_texts *names) {
    if (mapping->kind != XL_MAPPING || mapping->children.count == 0)
        return xl_fail_at(mapping->origin, path, "expected `name: value` entries");
    for (int i = 0; i < mapping->children.count; i++) {
        const xl_node *entry = mapping->children.items[i];
        if (!*entry->key || strchr(entry->key, '.') || strcmp(entry->key, "_target_") == 0 ||
            (i > 0 && strcmp(entry->key, "input") == 0))
            return xl_fail_at(entry->origin, path,
                              "'%s' cannot name an input: choose a word without dots, and `input` "
                              "only for the first",
                              entry->key);
        XL_PUSH(arena, *names, entry->key);
    }
    return XL_OK;
}

static void identify_names(xl_texts names, const char *path, json_t *identity) {
    if (names.count)
        json_object_set_new(identity, path, xl_texts_option.describe(NULL, &names));
}

static xl_status parse_paths(xl_arena *arena, const xl_option *option, const xl_node *node,
                             const char *path, void *field) {
    xl_named_paths *self = field;
    if (node && node->kind != XL_SCALAR)
        XL_TRY(parse_names(arena, node, path, &self->names));
    for (int i = 0; node && i < (self->names.count ? self->names.count : 1); i++) {
        const char *file = NULL;
        XL_TRY(xl_path_option.parse(
            arena, option, self->names.count ? node->children.items[i] : node, path, &file));
        XL_PUSH(arena, self->paths, file);
    }
    return XL_OK;
}

static json_t *describe_paths(const xl_option *option, const void *field) {
    const xl_named_paths *self = field;
    if (!self->names.count)
        return self->paths.count ? xl_path_option.describe(option, self->paths.items) : json_null();
    json_t *mapping = json_object();
    for (int i = 0; i < self->names.count; i++)
        json_object_set_new(mapping, self->names.items[i],
                            xl_path_option.describe(option, &self->paths.items[i]));
    return mapping;
}

static xl_status identify_paths(xl_arena *arena, const void *field, const char *path,
                                json_t *identity) {
    identify_names(((const xl_named_paths *)field)->names, path, identity);
    return XL_OK;
}

static xl_status parse_datasets(xl_arena *arena, const xl_option *option, const xl_node *node,
                                const char *path, void *field) {
    xl_named_datasets *self = field;
    if (node)
        XL_TRY(parse_names(arena, node, path, &self->names));
    for (int i = 0; node && i < self->names.count; i++) {
        xl_object *dataset = NULL;
        XL_TRY(xl_configure(arena, option->kind, node->children.items[i],
                            xl_join_path(arena, path, self->names.items[i]), &dataset));
        XL_PUSH(arena, self->datasets, dataset);
    }
    return XL_OK;
}

static json_t *describe_datasets(const xl_option *option, const void *field) {
    const xl_named_datasets *self = field;
    json_t *mapping = json_object();
    for (int i = 0; i < self->names.count; i++)
        json_object_set_new(mapping, self->names.items[i], xl_describe(self->datasets.items[i]));
    return mapping;
}

static xl_status identify_datasets(xl_arena *arena, const void *field, const char *path,
                                   json_t *identity) {
    const xl_named_datasets *self = field;
    identify_names(self->names, path, identity);
    for (int i = 0; i < self->names.count; i++)
        XL_TRY(xl_collect_identity(arena, self->datasets.items[i],
                                   xl_join_path(arena, path, self->names.items[i]), identity));
    return XL_OK;
}

const xl_option_type xl_named_paths_option = {"path, or mapping from names to paths", parse_paths,
                                              describe_paths, identify_paths};
const xl_option_type xl_named_datasets_option = {"mapping from names to datasets", parse_datasets,
                                                 describe_datasets, identify_datasets};

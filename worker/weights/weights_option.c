// Parses and describes the `weights` section.
#include "worker/weights/weights_option.h"

#include <stdlib.h>
#include <sys/stat.h>

static xl_status parse_renames(xl_arena *arena, const xl_option *option, const xl_node *node,
                               const char *path, void *field) {
    if (!node)
        return XL_OK;
    bool valid = node->kind == XL_MAPPING;
    for (int i = 0; valid && i < node->children.count; i++) {
        const xl_node *entry = node->children.items[i];
        valid = entry->kind == XL_SCALAR || entry->kind == XL_NULL;
        XL_PUSH(arena, *(xl_renames *)field,
                {entry->key, entry->kind == XL_SCALAR ? entry->text : ""});
    }
    if (!valid)
        return xl_fail_at(node->origin, path,
                          "expected a mapping from the file's prefixes to the model's, such as "
                          "{module.: '', head.: fc.}");
    return XL_OK;
}

static json_t *describe_renames(const xl_option *option, const void *field) {
    const xl_renames *renames = field;
    json_t *mapping = renames->count ? json_object() : json_null();
    for (int i = 0; i < renames->count; i++)
        json_object_set_new(mapping, renames->items[i].from, json_string(renames->items[i].to));
    return mapping;
}

static const xl_option_type renames_option = {"mapping of texts", parse_renames, describe_renames};

static const xl_option options[] = {
    XL_PATH(xl_weights, path, "A safetensors file, a Hugging Face folder or a run folder",
            .required = true),
    XL_TEXTS(xl_weights, skip, "Globs of tensors that are not loaded, such as a new head's"),
    XL_OPTION(renames_option, xl_renames, xl_weights, rename,
              "Replaces a prefix of the file's names; the first that fits is used"),
    XL_FLAG(xl_weights, strict,
            "Refuses missing and extra tensors, and saved model settings that disagree",
            .fallback = "true"),
    {0},
};

// `latest` moves on with every run. Other links stay, since the files beside them matter.
static xl_status resolve_latest(void *section, xl_arena *arena) {
    xl_weights *self = section;
    for (const char *at = strstr(self->path, "/latest"); at; at = strstr(at + 1, "/latest")) {
        const char *rest = at + strlen("/latest");
        const char *link = xl_format(arena, "%.*s", (int)(rest - self->path), self->path);
        struct stat entry;
        if ((*rest && *rest != '/') || lstat(link, &entry) != 0 || !S_ISLNK(entry.st_mode))
            continue;
        char *real = realpath(link, NULL);
        if (real) {
            self->link = link;
            self->path = xl_format(arena, "%s%s", real, rest);
        }
        free(real);
        break;
    }
    return XL_OK;
}

const xl_component xl_weights_section = {.name = "weights",
                                         .help = "Saved tensors that the model starts from",
                                         .size = sizeof(xl_weights),
                                         .options = options,
                                         .settle = resolve_latest};

xl_status xl_configure_weights(xl_arena *arena, const xl_node *node, const char *path,
                               const xl_weights **weights) {
    xl_node *section = xl_duplicate(arena, node, sizeof *node);
    // An override such as weights.strict=false has made a bare path the mapping's `_target_`.
    const xl_node *bare = node->kind == XL_SCALAR ? node : xl_node_child(node, "_target_");
    if (bare) {
        section = xl_node_new(arena, XL_MAPPING, node->origin);
        xl_node_set(arena, section, "path", xl_duplicate(arena, bare, sizeof *bare));
        for (int i = 0; i < node->children.count; i++)
            if (node->children.items[i] != bare)
                xl_node_set(arena, section, node->children.items[i]->key, node->children.items[i]);
    }
    return xl_configure_section(arena, &xl_weights_section, section, path, (xl_object **)weights);
}

static xl_status parse_weights(xl_arena *arena, const xl_option *option, const xl_node *node,
                               const char *path, void *field) {
    return node ? xl_configure_weights(arena, node, path, field) : XL_OK;
}

static json_t *describe_weights(const xl_option *option, const void *field) {
    return xl_object_option.describe(option, field);
}

const xl_option_type xl_weights_option = {"path or section", parse_weights, describe_weights};

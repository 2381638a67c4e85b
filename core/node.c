// Builds, searches and copies config trees.
#include "core/node.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/problems.h"

xl_node *xl_node_new(xl_arena *arena, xl_node_kind kind, xl_origin origin) {
    xl_node *node = XL_NEW(arena, xl_node);
    node->kind = kind;
    node->origin = origin;
    return node;
}

xl_node *xl_node_scalar(xl_arena *arena, const char *text, xl_origin origin) {
    xl_node *node = xl_node_new(arena, XL_SCALAR, origin);
    node->text = text;
    return node;
}

static xl_status copy_value(xl_arena *arena, xl_node *node, const xl_node *source, int *budget,
                            int depth) {
    if (--*budget < 0 || depth > XL_MAX_CONFIG_DEPTH)
        return xl_fail_at(node->origin, "",
                          "references expand past the limit of %d values or %d levels",
                          XL_MAX_CONFIG_NODES, XL_MAX_CONFIG_DEPTH);
    xl_node copy = {source->kind, node->origin,     node->key,        source->text,
                    {0},          source->resolved, source->disclosed};
    for (int i = 0; i < source->children.count; i++) {
        const xl_node *original = source->children.items[i];
        xl_node *child = xl_duplicate(arena, original, sizeof *original);
        XL_TRY(copy_value(arena, child, original, budget, depth + 1));
        XL_PUSH(arena, copy.children, child);
    }
    *node = copy;
    return XL_OK;
}

xl_status xl_node_assign(xl_arena *arena, xl_node *node, const xl_node *source, int *budget) {
    return copy_value(arena, node, source, budget, 0);
}

static xl_status count_values(const xl_node *node, size_t path_bytes, int *budget) {
    const size_t bytes = path_bytes + (node->text ? strlen(node->text) : 0);
    *budget -= 1 + (int)(bytes / 256);
    if (*budget < 0)
        return xl_fail_at(node->origin, "",
                          "the config is past the limit of %d values, among which a long one "
                          "counts as several: put long lists into .npy files",
                          XL_MAX_CONFIG_NODES);
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        XL_TRY(count_values(child, path_bytes + (child->key ? strlen(child->key) : 0), budget));
    }
    return XL_OK;
}

xl_status xl_count_values(const xl_node *node, const char *path, int *budget) {
    return count_values(node, strlen(path), budget);
}

static int child_index(const xl_node *parent, const char *name) {
    if (parent->kind == XL_SEQUENCE) {
        char *end = NULL;
        const long index = strtol(name, &end, 10);
        return *name && !*end && index >= 0 && index < parent->children.count ? (int)index : -1;
    }
    for (int i = 0; i < parent->children.count; i++)
        if (strcmp(parent->children.items[i]->key, name) == 0)
            return i;
    return -1;
}

xl_node *xl_node_child(const xl_node *parent, const char *name) {
    const int index = parent ? child_index(parent, name) : -1;
    return index < 0 ? NULL : parent->children.items[index];
}

void xl_node_set(xl_arena *arena, xl_node *parent, const char *name, xl_node *child) {
    const int index = child_index(parent, name);
    child->key = parent->kind == XL_MAPPING ? name : NULL;
    if (index >= 0)
        parent->children.items[index] = child;
    else
        XL_PUSH(arena, parent->children, child);
}

void xl_node_remove(xl_node *parent, const char *name) {
    const int index = child_index(parent, name);
    if (index < 0)
        return;
    parent->children.count--;
    for (int i = index; i < parent->children.count; i++)
        parent->children.items[i] = parent->children.items[i + 1];
}

void xl_set_error_at(xl_origin origin, const char *path, const char *format, ...) {
    char cause[XL_MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    char line[16] = "";
    if (origin.line > 0)
        snprintf(line, sizeof line, ":%d", origin.line);
    xl_set_error("%s%s: %s%s%s", origin.source, line, path, *path ? ": " : "", cause);
    xl_set_blamed_path(path);
}

// File names and environment variables need not be UTF-8, so strings travel as they are, each
// ending in a NUL, rather than as JSON.
static void pack(FILE *stream, const xl_node *node) {
    fprintf(stream, "%d %d %d%c%s%c%s%c%s%c", node->kind, node->origin.line, node->children.count,
            0, node->origin.source, 0, node->key ? node->key : "", 0, node->text ? node->text : "",
            0);
    fprintf(stream, "%s%c", node->disclosed ? node->disclosed : "", 0);
    for (int i = 0; i < node->children.count; i++)
        pack(stream, node->children.items[i]);
}

xl_status xl_node_pack(xl_arena *arena, const xl_node *node, xl_bytes *packed) {
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    if (stream)
        pack(stream, node);
    const bool written = stream && fclose(stream) == 0;
    xl_arena_defer(arena, free, data);
    *packed = (xl_bytes){(const uint8_t *)data, size};
    return written ? XL_OK : xl_fail_errno(XL_FAILED, "cannot pack the config");
}

static const char *take_string(const char **cursor) {
    const char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

static xl_node *unpack(xl_arena *arena, const char **cursor) {
    xl_node *node = XL_NEW(arena, xl_node);
    char *numbers = (char *)take_string(cursor);
    node->kind = (xl_node_kind)strtol(numbers, &numbers, 10);
    node->origin.line = (int)strtol(numbers, &numbers, 10);
    const long children = strtol(numbers, &numbers, 10);
    node->origin.source = take_string(cursor);
    node->key = take_string(cursor);
    node->text = take_string(cursor);
    const char *disclosed = take_string(cursor);
    node->disclosed = *disclosed ? disclosed : NULL;
    for (long i = 0; i < children; i++)
        XL_PUSH(arena, node->children, unpack(arena, cursor));
    return node;
}

xl_node *xl_node_unpack(xl_arena *arena, xl_bytes packed) {
    const char *cursor = (const char *)packed.data;
    return unpack(arena, &cursor);
}

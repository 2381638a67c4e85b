// Walks described values beside the nodes that they came from, which know what the environment
// gave.
#include "core/disclose.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "core/describe.h"
#include "core/secrets.h"

#define DIGEST_PREFIX "from the environment, digest "

static json_t *concealed_values; // by digest

// The node behind a part of a described value. A bare name stands for a mapping with that
// `_target_`, a path for one with that `path`, and any value for a list of it.
static const xl_node *node_behind(const xl_node *node, const char *name) {
    const xl_node *child = xl_node_child(node, name);
    if (child || !node || node->kind == XL_SEQUENCE)
        return child;
    const bool is_index = name[strspn(name, "0123456789")] == '\0';
    const bool is_bare = strcmp(name, "_target_") == 0 || strcmp(name, "path") == 0;
    return is_index || (is_bare && node->kind == XL_SCALAR) ? node : NULL;
}

// A relative path has had the working directory put before it, which stays.
static const char *disclosed_text(xl_arena *arena, const char *text, const xl_node *node) {
    if (!text || strcmp(text, xl_absolute_path(arena, node->text)) != 0 || node->text[0] == '/' ||
        node->text[0] == '~')
        return node->disclosed;
    return xl_without_secrets(arena, xl_absolute_path(arena, node->disclosed));
}

static json_t *disclose(xl_arena *arena, json_t *value, const xl_node *node) {
    const char *key = NULL;
    json_t *child = NULL;
    if (json_is_object(value)) {
        json_t *copy = json_object();
        json_object_foreach (value, key, child)
            json_object_set_new_nocheck(copy, key, disclose(arena, child, node_behind(node, key)));
        return copy;
    }
    if (json_is_array(value)) {
        json_t *copy = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            json_array_append_new(copy, disclose(arena, json_array_get(value, i),
                                                 node_behind(node, xl_format(arena, "%zu", i))));
        return copy;
    }
    const char *text = json_string_value(value);
    if (node && node->kind == XL_MAPPING)
        node = xl_node_child(node, "_target_");
    if (node && node->disclosed)
        return json_string_nocheck(disclosed_text(arena, text, node));
    if (!text || (node && node->kind == XL_SCALAR && strcmp(node->text, text) == 0))
        return json_incref(value);
    // A component may have taken the text from another option.
    return json_string_nocheck(xl_without_secrets(arena, text));
}

json_t *xl_disclose(xl_arena *arena, const xl_object *object) {
    json_t *described = xl_own_json(arena, xl_describe(object));
    return xl_own_json(arena, disclose(arena, described, object->node));
}

static bool is_digest(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strncmp(text, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0;
}

// Too short to hold a token, and long enough to tell a user's runs apart.
static const char *digest_of(xl_arena *arena, const char *key, const json_t *value) {
    if (is_digest(value))
        return json_string_value(value);
    const char *text = xl_format(arena, "%s=%s", key, xl_json_text(arena, value));
    return xl_format(arena, DIGEST_PREFIX "%010" PRIx64, XXH3_64bits(text, strlen(text)) >> 24);
}

void xl_conceal_identity(xl_arena *arena, const xl_object *config, json_t *identity) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (identity, key, value) {
        const xl_node *node = config->node;
        for (char *rest = xl_format(arena, "%s", key); rest;)
            node = node_behind(node, strsep(&rest, "."));
        if (json_equal(value, xl_own_json(arena, disclose(arena, value, node))))
            continue;
        const char *digest = digest_of(arena, key, value);
        if (!concealed_values)
            concealed_values = json_object();
        json_object_set(concealed_values, digest, value);
        json_object_iter_set_new(identity, json_object_key_to_iter(key), json_string(digest));
    }
}

json_t *xl_reveal_identity(xl_arena *arena, const json_t *identity) {
    json_t *copy = xl_own_json(arena, json_object());
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)identity, key, value) {
        json_t *known =
            is_digest(value) ? json_object_get(concealed_values, json_string_value(value)) : NULL;
        json_object_set_nocheck(copy, key, known ? known : value);
    }
    return copy;
}

bool xl_same_setting(xl_arena *arena, const char *key, const json_t *a, const json_t *b) {
    if (a && b && is_digest(a) != is_digest(b))
        return strcmp(digest_of(arena, key, a), digest_of(arena, key, b)) == 0;
    return json_equal(a, b);
}

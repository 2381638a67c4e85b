// Resolves ${a.b}, ${.sibling} and ${oc.env:NAME,default}, as OmegaConf spells them.
#include <stdlib.h>
#include <string.h>

#include "core/component.h"
#include "core/secrets.h"
#include "launcher/compose.h"

enum { MAX_TEXT = 1 << 16, MAX_NESTING = 4 * XL_MAX_CONFIG_DEPTH };

// A node with the way down to it, which relative references and errors need.
typedef struct place {
    xl_node *node;
    const struct place *parent;
    const char *path;
} place;

typedef struct {
    xl_arena *arena;
    place root;
    int budget;  // of nodes and pieces of text that references may produce
    int nesting; // a reference that leads back to itself runs into this limit
    bool needs_environment;
} resolver;

// Text under construction, and the same without values from the environment.
typedef struct {
    const char *text, *disclosed;
} joined_text;

static xl_status resolve(resolver *self, const place *at);
static xl_status expand(resolver *self, const place *at, const char *text, const xl_node **result);

static const place *step_into(resolver *self, const place *parent, xl_node *node,
                              const char *name) {
    const place child = {node, parent, xl_join_path(self->arena, parent->path, name)};
    return xl_duplicate(self->arena, &child, sizeof child);
}

static xl_status look_up(resolver *self, const place *at, const char *reference,
                         const xl_node **result) {
    const place *found = reference[0] == '.' ? at : &self->root;
    const char *rest = reference;
    for (; *rest == '.' && found->parent; rest++)
        found = found->parent;
    for (rest += strspn(rest, "["); *rest; rest += strspn(rest, ".[]")) {
        const char *name = xl_format(self->arena, "%.*s", (int)strcspn(rest, ".[]"), rest);
        rest += strlen(name);
        if (found->node->kind == XL_SCALAR)
            XL_TRY(resolve(self, found));
        xl_node *child = xl_node_child(found->node, name);
        if (!child)
            return xl_fail_at(at->node->origin, at->path,
                              "${%s} names nothing: the config has no '%s' %s%s", reference, name,
                              *found->path ? "in " : "at its top level", found->path);
        found = step_into(self, found, child, name);
    }
    *result = found->node;
    return resolve(self, found);
}

static char *trimmed(xl_arena *arena, const char *text, size_t length) {
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    const bool quoted = length > 1 && strchr("'\"", *text) && text[length - 1] == *text;
    return xl_format(arena, "%.*s", (int)length - 2 * quoted, text + quoted);
}

static bool is_recorded(const resolver *self, const char *name) {
    const xl_node *names = xl_node_child(self->root.node, "record_env");
    for (int i = 0; names && i <= names->children.count; i++) {
        const xl_node *each = i < names->children.count ? names->children.items[i] : names;
        if (each->kind == XL_SCALAR && strcmp(each->text, name) == 0)
            return true;
    }
    return false;
}

static xl_status read_environment(resolver *self, const place *at, const char *arguments,
                                  const xl_node **result) {
    const char *comma = strchr(arguments, ',');
    const char *name = trimmed(self->arena, arguments, strcspn(arguments, ","));
    const char *value = getenv(name);
    const char *stand_in = xl_format(self->arena, "${oc.env:%s}", name);
    if (!value && !comma && self->needs_environment)
        return xl_fail_at(at->node->origin, at->path,
                          "the environment has no %s: set it, or write ${oc.env:%s,default}", name,
                          name);
    xl_node *node = xl_node_scalar(self->arena, value ? value : stand_in, at->node->origin);
    *result = node;
    if (value && !is_recorded(self, name)) {
        xl_keep_secret(name, value);
        node->disclosed = stand_in;
    }
    if (value || !comma)
        return XL_OK;
    const char *fallback = trimmed(self->arena, comma + 1, strlen(comma + 1));
    if (strcmp(fallback, "null") != 0)
        return expand(self, at, fallback, result);
    node->kind = XL_NULL;
    return XL_OK;
}

// `content` is what stands between ${ and }.
static xl_status evaluate(resolver *self, const place *at, const char *content,
                          const xl_node **result) {
    if (strncmp(content, "oc.env:", 7) == 0)
        return read_environment(self, at, content + 7, result);
    if (strncmp(content, "here:", 5) == 0)
        return xl_fail_at(at->node->origin, at->path,
                          "${%s} must be a whole value in a file, and hold no reference", content);
    if (content[strcspn(content, ":$")] == ':')
        return xl_fail_at(at->node->origin, at->path,
                          "${%s} calls a resolver, and the only ones are oc.env and here", content);
    XL_TRY(expand(self, at, content, result));
    if ((*result)->kind != XL_SCALAR || !*(*result)->text)
        return xl_fail_at(at->node->origin, at->path, "${%s} does not name a key", content);
    return look_up(self, at, (*result)->text, result);
}

static const char *closing_brace(const char *opening) {
    int depth = 0;
    for (const char *at = opening; *at; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0)
            return at;
    }
    return NULL;
}

// `disclosed` is NULL for a piece that holds nothing from the environment.
static xl_status append(resolver *self, const place *at, joined_text *joined, const char *piece,
                        size_t length, const char *disclosed) {
    if (disclosed || joined->disclosed)
        joined->disclosed =
            xl_format(self->arena, "%s%.*s", joined->disclosed ? joined->disclosed : joined->text,
                      (int)(disclosed ? strlen(disclosed) : length), disclosed ? disclosed : piece);
    joined->text = xl_format(self->arena, "%s%.*s", joined->text, (int)length, piece);
    const size_t size = strlen(joined->text) + (joined->disclosed ? strlen(joined->disclosed) : 0);
    self->budget -= 1 + (int)(size / 256);
    if (self->budget < 0 || size > MAX_TEXT)
        return xl_fail_at(at->node->origin, at->path,
                          "references expand past the limit of %d bytes", MAX_TEXT);
    return XL_OK;
}

// A value that is one reference takes on what it names; within text, references become text.
static xl_status expand_pieces(resolver *self, const place *at, const char *text,
                               const xl_node **result) {
    joined_text joined = {""};
    const char *rest = text;
    for (const char *mark = strstr(rest, "${"); mark; mark = strstr(rest, "${")) {
        size_t slashes = 0; // each pair stands for one, and an odd one escapes the reference
        while (mark - slashes > rest && *(mark - slashes - 1) == '\\')
            slashes++;
        XL_TRY(append(self, at, &joined, rest, mark - rest - (slashes + 1) / 2, NULL));
        rest = mark + 2;
        if (slashes % 2) {
            XL_TRY(append(self, at, &joined, mark, 2, NULL));
            continue;
        }
        const char *end = closing_brace(mark + 1);
        if (!end)
            return xl_fail_at(at->node->origin, at->path, "a ${ is not closed: add the }");
        XL_TRY(evaluate(self, at, trimmed(self->arena, rest, end - rest), result));
        rest = end + 1;
        if (mark == text && !*rest)
            return XL_OK;
        if ((*result)->kind != XL_SCALAR)
            return xl_fail_at(at->node->origin, at->path,
                              "%.*s is not a single value, so it cannot stand inside text",
                              (int)(rest - mark), mark);
        XL_TRY(append(self, at, &joined, (*result)->text, strlen((*result)->text),
                      (*result)->disclosed));
    }
    XL_TRY(append(self, at, &joined, rest, strlen(rest), NULL));
    xl_node *node = xl_node_scalar(self->arena, joined.text, at->node->origin);
    node->disclosed = joined.disclosed;
    *result = node;
    return XL_OK;
}

static xl_status expand(resolver *self, const place *at, const char *text, const xl_node **result) {
    if (++self->nesting > MAX_NESTING)
        return xl_fail_at(at->node->origin, at->path,
                          "references lead back to this value, or nest over %d deep: give one of "
                          "them a value of its own",
                          MAX_NESTING);
    XL_TRY(expand_pieces(self, at, text, result));
    self->nesting--;
    return XL_OK;
}

static xl_status resolve(resolver *self, const place *at) {
    xl_node *node = at->node;
    if (node->resolved)
        return XL_OK;
    for (int i = 0; i < node->children.count; i++) {
        xl_node *child = node->children.items[i];
        XL_TRY(resolve(self, step_into(self, at, child,
                                       child->key ? child->key : xl_format(self->arena, "%d", i))));
    }
    if (node->kind == XL_SCALAR && strstr(node->text, "${")) {
        const xl_node *value = NULL;
        XL_TRY(expand(self, at, node->text, &value));
        XL_TRY(xl_node_assign(self->arena, node, value, &self->budget));
    }
    if (xl_is_missing_value(node))
        return xl_fail_at(node->origin, at->path, "must be given: add %s=VALUE to the command",
                          at->path);
    node->resolved = true;
    return XL_OK;
}

static xl_status interpolate(xl_arena *arena, xl_node *config, bool needs_environment) {
    resolver self = {.arena = arena,
                     .root = {config, NULL, ""},
                     .budget = XL_MAX_CONFIG_NODES,
                     .needs_environment = needs_environment};
    XL_TRY(resolve(&self, &self.root));
    return xl_count_values(config, "", &(int){XL_MAX_CONFIG_NODES});
}

xl_status xl_interpolate(xl_arena *arena, xl_node *config) {
    return interpolate(arena, config, true);
}

xl_status xl_interpolate_for_inference(xl_arena *arena, xl_node *config) {
    return interpolate(arena, config, false);
}

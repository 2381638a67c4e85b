// Turns libyaml's events into a config tree.
#include <string.h>
#include <yaml.h>

#include "core/json.h"
#include "core/yaml_hint.h"
#include "core/yaml_io.h"

enum { MAX_KEYS = 10000 };

typedef struct {
    xl_arena *arena, *scratch;
    xl_bytes text;
    xl_origin start;
    yaml_parser_t parser;
    yaml_event_t event;
    XL_LIST(const xl_node *) anchored;
    json_t *anchors; // from a name to its latest index among those
    xl_unread_lines unread;
    int budget;
} reader;

static xl_origin origin_of(const reader *self, yaml_mark_t mark) {
    return (xl_origin){self->start.source, self->start.line ? (int)mark.line + 1 : 0};
}

static xl_status fail_syntax(const reader *self) {
    const yaml_parser_t *parser = &self->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        yaml_mark_t mark = {0};
        for (size_t i = 0; i < parser->problem_offset && i < self->text.size; i++)
            mark.line += self->text.data[i] == '\n';
        return xl_fail_at(origin_of(self, mark), "", "%s: save the config as UTF-8 text", problem);
    }
    const char *context = "";
    if (parser->context && self->start.line &&
        parser->context_mark.line < parser->problem_mark.line)
        context = xl_format(self->arena, " %s that starts on line %zu", parser->context,
                            parser->context_mark.line + 1);
    return xl_fail_at(origin_of(self, parser->problem_mark), "", "not valid YAML: %s%s%s", problem,
                      context, xl_yaml_hint(self->arena, self->text, parser->problem_mark.line));
}

static xl_status advance(reader *self) {
    yaml_event_delete(&self->event);
    return yaml_parser_parse(&self->parser, &self->event) ? XL_OK : fail_syntax(self);
}

static const char *keep(reader *self, const yaml_char_t *text) {
    return text ? xl_format(self->arena, "%s", text) : NULL;
}

static xl_status read_alias(reader *self, xl_node *node) {
    const char *name = (const char *)self->event.data.alias.anchor;
    const json_t *index = json_object_get(self->anchors, name);
    if (index)
        return xl_node_assign(self->arena, node, self->anchored.items[json_integer_value(index)],
                              &self->budget);
    return xl_fail_at(node->origin, "",
                      "no anchor &%s is defined above; if this is text, write \"*%s\"", name, name);
}

static xl_status read_scalar(reader *self, xl_node *node) {
    static const char *const null_words[] = {"", "~", "null", "Null", "NULL"};
    node->kind = XL_SCALAR;
    node->text = keep(self, self->event.data.scalar.value);
    if (strlen(node->text) != self->event.data.scalar.length)
        return xl_fail_at(node->origin, "", "a value may not hold a NUL character");
    for (int i = 0; i < XL_COUNT_OF(null_words); i++)
        if (self->event.data.scalar.plain_implicit && strcmp(node->text, null_words[i]) == 0)
            node->kind = XL_NULL;
    if (self->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return XL_OK;
    const char *call =
        xl_search_cut_short(self->arena, &self->unread, self->event.start_mark.line, node->text);
    if (call)
        return xl_fail_at(node->origin, "", "YAML needs quotes here: \"%s\"", call);
    return XL_OK;
}

static xl_status read_node(reader *self, int depth, xl_node **result);

static xl_status read_sequence(reader *self, int depth, xl_node *node) {
    node->kind = XL_SEQUENCE;
    for (;;) {
        XL_TRY(advance(self));
        if (self->event.type == YAML_SEQUENCE_END_EVENT)
            return XL_OK;
        xl_node *item = NULL;
        XL_TRY(read_node(self, depth + 1, &item));
        XL_PUSH(self->arena, node->children, item);
    }
}

// With an index of its keys, since searching the entries for each new one takes too long.
typedef struct {
    xl_node *node;
    json_t *places;
} mapping;

static const xl_node *find_entry(mapping entries, const char *key) {
    const json_t *place = json_object_get(entries.places, key);
    return place ? entries.node->children.items[json_integer_value(place)] : NULL;
}

static xl_status add_entry(reader *self, mapping entries, const char *key, xl_node *value) {
    const int count = entries.node->children.count;
    if (count >= MAX_KEYS)
        return xl_fail_at(value->origin, "", "a mapping may have at most %d keys", MAX_KEYS);
    value->key = key;
    json_object_set_new_nocheck(entries.places, key, json_integer(count));
    XL_PUSH(self->arena, entries.node->children, value);
    return XL_OK;
}

// The mapping's own keys win over merged ones, and earlier merges over later ones.
static xl_status merge(reader *self, mapping entries, const xl_node *source) {
    if (source->kind != XL_MAPPING && source->kind != XL_SEQUENCE)
        return xl_fail_at(source->origin, "", "<< takes a mapping, such as *anchor, or a list");
    for (int i = 0; i < source->children.count; i++) {
        xl_node *child = source->children.items[i];
        if (source->kind == XL_SEQUENCE)
            XL_TRY(merge(self, entries, child));
        else if (!find_entry(entries, child->key))
            XL_TRY(add_entry(self, entries, child->key, child));
    }
    return XL_OK;
}

static xl_status read_mapping(reader *self, int depth, xl_node *node) {
    node->kind = XL_MAPPING;
    const mapping entries = {node, xl_own_json(self->scratch, json_object())};
    xl_node *merged = NULL;
    for (;;) {
        XL_TRY(advance(self));
        if (self->event.type == YAML_MAPPING_END_EVENT)
            return merged ? merge(self, entries, merged) : XL_OK;
        xl_node *key = NULL;
        xl_node *value = NULL;
        XL_TRY(read_node(self, depth + 1, &key));
        if (!key->text)
            return xl_fail_at(key->origin, "", "a key must be a word, not a list or a mapping");
        XL_TRY(advance(self));
        XL_TRY(read_node(self, depth + 1, &value));
        value->origin = key->origin;
        const bool merges = strcmp(key->text, "<<") == 0;
        const xl_node *earlier = merges ? merged : find_entry(entries, key->text);
        if (earlier)
            return xl_fail_at(key->origin, "", "'%s' is repeated%s: keep one of them", key->text,
                              earlier->origin.line ? xl_format(self->arena, " (first on line %d)",
                                                               earlier->origin.line)
                                                   : "");
        if (merges)
            merged = value;
        else
            XL_TRY(add_entry(self, entries, key->text, value));
    }
}

static xl_status read_node(reader *self, int depth, xl_node **result) {
    const yaml_event_t *event = &self->event;
    xl_node *node = xl_node_new(self->arena, XL_NULL, origin_of(self, event->start_mark));
    *result = node;
    if (depth > XL_MAX_CONFIG_DEPTH || --self->budget < 0)
        return xl_fail_at(node->origin, "",
                          "the config is past the limit of %d values or %d levels",
                          XL_MAX_CONFIG_NODES, XL_MAX_CONFIG_DEPTH);
    const char *name = NULL;
    if (event->type == YAML_ALIAS_EVENT) {
        XL_TRY(read_alias(self, node));
    } else if (event->type == YAML_SCALAR_EVENT) {
        name = keep(self, event->data.scalar.anchor);
        XL_TRY(read_scalar(self, node));
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        name = keep(self, event->data.sequence_start.anchor);
        XL_TRY(read_sequence(self, depth, node));
    } else {
        name = keep(self, event->data.mapping_start.anchor);
        XL_TRY(read_mapping(self, depth, node));
    }
    if (name) {
        json_object_set_new_nocheck(self->anchors, name, json_integer(self->anchored.count));
        XL_PUSH(self->scratch, self->anchored, node);
    }
    return XL_OK;
}

// Empty documents, as a stray `---` makes, are passed over.
static xl_status read_stream(reader *self, xl_node **root) {
    *root = xl_node_new(self->arena, XL_NULL, self->start);
    while (self->event.type != YAML_STREAM_END_EVENT) {
        const bool in_document = self->event.type == YAML_DOCUMENT_START_EVENT;
        XL_TRY(advance(self));
        if (!in_document)
            continue;
        xl_node *document = NULL;
        XL_TRY(read_node(self, 0, &document));
        if (document->kind != XL_NULL && (*root)->kind != XL_NULL)
            return xl_fail_at(document->origin, "",
                              "a second YAML document starts here: remove "
                              "the --- above, or use one file for each");
        if (document->kind != XL_NULL)
            *root = document;
    }
    return XL_OK;
}

xl_status xl_parse_yaml(xl_arena *arena, xl_bytes text, xl_origin origin, xl_node **root) {
    reader self = {.arena = arena,
                   .text = text,
                   .start = origin,
                   .unread = {text},
                   .budget = XL_MAX_CONFIG_NODES};
    if (!yaml_parser_initialize(&self.parser))
        return xl_fail(XL_FAILED, "cannot start the YAML parser");
    yaml_parser_set_input_string(&self.parser, text.data, text.size);
    self.scratch = xl_arena_new();
    self.anchors = xl_own_json(self.scratch, json_object());
    const xl_status status = read_stream(&self, root);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    xl_arena_free(self.scratch);
    XL_TRY(status);
    return xl_count_values(*root, "", &(int){XL_MAX_CONFIG_NODES});
}

xl_status xl_parse_yaml_text(xl_arena *arena, const char *text, const char *source,
                             xl_node **root) {
    const xl_bytes bytes = {(const uint8_t *)text, strlen(text)};
    return xl_parse_yaml(arena, bytes, (xl_origin){source, 0}, root);
}

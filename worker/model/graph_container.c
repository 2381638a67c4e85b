// Graph: named nodes, each a layer that reads the batch or earlier nodes.
#include "core/describe.h"
#include "worker/model/layer.h"

enum { OWN_INPUT = -1, DATA_INPUT = -2 };

typedef struct {
    int from;            // a node's index, or one of the above
    const xl_node *name; // as written, if it was
} wire;

typedef struct {
    const char *name;
    xl_object *layer;
    const xl_node *written;
    XL_LIST(wire) inputs;
    int shares; // the node whose weights it uses: its own index, or an earlier one
} node;

typedef XL_LIST(node) node_list;

typedef struct {
    xl_object object;
    node_list nodes;
} graph_container;

// Any other name may be one of the data's, which are known only when the model is built.
static wire find_node(const node_list *earlier, const xl_node *name) {
    const char *text = name->kind == XL_SCALAR ? name->text : "";
    for (int i = earlier->count - 1; i >= 0; i--)
        if (strcmp(earlier->items[i].name, text) == 0)
            return (wire){i, name};
    return (wire){strcmp(text, "input") == 0 ? OWN_INPUT : DATA_INPUT, name};
}

// `graph` is NULL where only a node will do.
static xl_status fail_unknown(xl_arena *arena, const node_list *earlier, const xl_graph *graph,
                              const xl_node *name, const char *path) {
    const char *text = name->kind == XL_SCALAR ? name->text : "";
    xl_suggestion suggestion = {.written = text};
    xl_consider(&suggestion, "input");
    for (int i = earlier->count - 1; i >= 0; i--)
        xl_consider(&suggestion, earlier->items[i].name);
    for (int i = 0; graph && i < graph->inputs.count; i++)
        xl_consider(&suggestion, graph->inputs.items[i].name);
    return xl_fail_at(name->origin, path, "there is no node '%s' above this one; %s", text,
                      suggestion.nearest
                          ? xl_format(arena, "did you mean '%s'?", suggestion.nearest)
                          : "name an earlier node, `input` for the batch, or an input of the data");
}

static xl_status parse_wiring(xl_arena *arena, const node_list *earlier, const char *path,
                              node *added) {
    const xl_node *inputs = xl_node_child(added->written, "inputs");
    const xl_node *shares = xl_node_child(added->written, "shares");
    const int count = inputs && inputs->kind == XL_SEQUENCE ? inputs->children.count : 1;
    if (count == 0)
        return xl_fail_at(inputs->origin, path,
                          "`inputs` is empty: name a node, or leave it out for the one before");
    for (int i = 0; i < count; i++) {
        wire input = {earlier->count - 1};
        if (inputs && inputs->kind != XL_NULL)
            input = find_node(earlier,
                              inputs->kind == XL_SEQUENCE ? inputs->children.items[i] : inputs);
        if (input.name && input.name->kind != XL_SCALAR)
            return fail_unknown(arena, earlier, NULL, input.name, path);
        XL_PUSH(arena, added->inputs, input);
    }
    added->shares = earlier->count;
    if (!shares || shares->kind == XL_NULL)
        return XL_OK;
    added->shares = find_node(earlier, shares).from;
    if (added->shares == DATA_INPUT)
        return fail_unknown(arena, earlier, NULL, shares, path);
    if (added->shares < 0)
        return xl_fail_at(shares->origin, path, "the input has no weights to share: name a node");
    added->shares = earlier->items[added->shares].shares;
    return XL_OK;
}

// The keys that are left once the wiring is taken out belong to the layer.
static const xl_node *without_wiring(xl_arena *arena, const xl_node *written) {
    xl_node *rest = xl_duplicate(arena, written, sizeof *written);
    rest->children.count = 0;
    for (int i = 0; i < written->children.count; i++) {
        xl_node *child = written->children.items[i];
        if (written->kind != XL_MAPPING ||
            (strcmp(child->key, "inputs") != 0 && strcmp(child->key, "shares") != 0))
            XL_PUSH(arena, rest->children, child);
    }
    return rest;
}

static xl_status check_all_used(xl_arena *arena, const node_list *nodes, const char *path) {
    bool *used = XL_NEW_ARRAY(arena, bool, nodes->count - DATA_INPUT) - DATA_INPUT;
    for (int i = nodes->count - 1; i >= 0; i--) {
        const node *self = &nodes->items[i];
        if (!used[i] && i < nodes->count - 1)
            return xl_fail_at(self->written->origin, path,
                              "nothing reads '%s', and only the last node is the output: list it "
                              "in some `inputs`, or remove it",
                              self->name);
        for (int input = 0; input < self->inputs.count; input++)
            used[self->inputs.items[input].from] = true;
    }
    return XL_OK;
}

static xl_status parse_nodes(xl_arena *arena, const xl_option *option, const xl_node *mapping,
                             const char *path, void *field) {
    node_list *nodes = field;
    if (!mapping)
        return XL_OK;
    if (mapping->kind != XL_MAPPING || mapping->children.count == 0)
        return xl_fail_at(mapping->origin, path, "expected `name: layer` entries");
    for (int i = 0; i < mapping->children.count; i++) {
        node added = {.written = mapping->children.items[i],
                      .name = mapping->children.items[i]->key};
        const char *node_path = xl_join_path(arena, path, added.name);
        if (!*added.name || strchr(added.name, '.') || strcmp(added.name, "input") == 0)
            return xl_fail_at(
                added.written->origin, node_path,
                "a node's name may not be empty or `input`, or hold a dot: choose another");
        XL_TRY(parse_wiring(arena, nodes, node_path, &added));
        XL_TRY(xl_configure(arena, &xl_layer_kind, without_wiring(arena, added.written), node_path,
                            &added.layer));
        XL_PUSH(arena, *nodes, added);
    }
    return XL_OK;
}

static json_t *describe_wiring(const node_list *nodes, int index) {
    const node *self = &nodes->items[index];
    json_t *inputs = json_array();
    for (int i = 0; i < self->inputs.count; i++) {
        const wire *input = &self->inputs.items[i];
        const char *unwritten = input->from < 0 ? "input" : nodes->items[input->from].name;
        json_array_append_new(inputs, json_string(input->name ? input->name->text : unwritten));
    }
    return json_pack("{so ss?}", "inputs", inputs, "shares",
                     self->shares == index ? NULL : nodes->items[self->shares].name);
}

static json_t *describe_nodes(const xl_option *option, const void *field) {
    const node_list *nodes = field;
    json_t *mapping = json_object();
    for (int i = 0; i < nodes->count; i++) {
        json_t *entry = xl_describe(nodes->items[i].layer);
        json_object_update_new(entry, describe_wiring(nodes, i));
        json_object_set_new(mapping, nodes->items[i].name, entry);
    }
    return mapping;
}

// The order counts too: it numbers the random ops, and says which node is the output.
static xl_status identify_nodes(xl_arena *arena, const void *field, const char *path,
                                json_t *identity) {
    const node_list *nodes = field;
    json_t *order = json_array();
    json_object_set_new(identity, path, order);
    for (int i = 0; i < nodes->count; i++) {
        const char *node_path = xl_join_path(arena, path, nodes->items[i].name);
        json_array_append_new(order, json_string(nodes->items[i].name));
        xl_flatten(arena, node_path, xl_own_json(arena, describe_wiring(nodes, i)), identity);
        XL_TRY(xl_collect_identity(arena, nodes->items[i].layer, node_path, identity));
    }
    return XL_OK;
}

static const xl_option_type nodes_option = {"mapping from names to layers", parse_nodes,
                                            describe_nodes, identify_nodes};

static const xl_option options[] = {
    XL_OPTION(nodes_option, node_list, graph_container, nodes,
              "Each may have `inputs` (the node before if left out; `input` is the batch, whose "
              "inputs may have names too) and "
              "`shares` (a node whose weights it uses). The last is the output",
              .required = true),
    {0},
};

// Weights are shared by name, so a layer of another kind would quietly get its own.
static bool reads_earlier_variable(const xl_graph *graph, int first_op, int earlier_variables) {
    for (int i = first_op; i < graph->ops.count; i++)
        for (int input = 0; input < XL_MAX_OP_INPUTS; input++) {
            const xl_tensor *tensor = graph->ops.items[i]->inputs[input];
            if (tensor && tensor->variable && tensor->variable->index < earlier_variables)
                return true;
        }
    return false;
}

static xl_tensor *data_input(const xl_graph *graph, const wire *input) {
    for (int i = 0; i < graph->inputs.count; i++)
        if (strcmp(graph->inputs.items[i].name, input->name->text) == 0)
            return graph->inputs.items[i].tensor;
    return NULL;
}

static xl_status check_wiring(const graph_container *self, const xl_graph *graph) {
    for (int i = 0; i < self->nodes.count; i++) {
        const node *reader = &self->nodes.items[i];
        for (int j = 0; j < reader->inputs.count; j++) {
            const wire *input = &reader->inputs.items[j];
            if (input->from == DATA_INPUT && !data_input(graph, input))
                return fail_unknown(graph->arena, &(node_list){self->nodes.items, i}, graph,
                                    input->name, reader->layer->path);
        }
    }
    return check_all_used(graph->arena, &self->nodes,
                          xl_join_path(graph->arena, self->object.path, "nodes"));
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const node_list *nodes = &((const graph_container *)layer)->nodes;
    XL_TRY(check_wiring(layer, graph));
    xl_tensor **outputs = XL_NEW_ARRAY(graph->arena, xl_tensor *, nodes->count + 1) + 1;
    outputs[-1] = *x;
    for (int i = 0; i < nodes->count; i++) {
        const node *self = &nodes->items[i];
        xl_tensor **inputs = XL_NEW_ARRAY(graph->arena, xl_tensor *, self->inputs.count);
        for (int j = 0; j < self->inputs.count; j++) {
            const wire *input = &self->inputs.items[j];
            inputs[j] = input->from == DATA_INPUT ? data_input(graph, input) : outputs[input->from];
        }
        const char *owner = nodes->items[self->shares].name;
        const int first_op = graph->ops.count;
        const int earlier_variables = graph->variable_tensors.count;
        XL_TRY(xl_build_node(self->layer, owner, graph, inputs, self->inputs.count, &outputs[i]));
        if (self->shares != i && !reads_earlier_variable(graph, first_op, earlier_variables))
            return xl_fail_option(self->layer, NULL,
                                  "has no weight in common with '%s': make it the same kind of "
                                  "layer, or remove `shares`",
                                  owner);
        if (self->shares != i && graph->variable_tensors.count > earlier_variables)
            return xl_fail_option(
                self->layer, NULL,
                "would add %s, which '%s' does not have: make the two alike, as with `bias: false`",
                graph->variables->all.items[earlier_variables]->name, owner);
    }
    *x = outputs[nodes->count - 1];
    return XL_OK;
}

const xl_layer_type xl_graph_container = {
    .component = {&xl_layer_kind, "Graph", .help = "Wires named layers together in any way",
                  .size = sizeof(graph_container), .options = options},
    .build = build,
    .takes_ids = true,
};

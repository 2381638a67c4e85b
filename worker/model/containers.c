// Sequential, Residual and Repeat: containers of layers in a row, which are named by their index.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    xl_objects layers;
    const xl_object *shortcut;
    int64_t times;
    bool shared;
} container;

#define LAYERS                                                                         \
    XL_OBJECTS(container, layers, "The layers, first to last", .kind = &xl_layer_kind, \
               .required = true)

static const xl_option sequential_options[] = {LAYERS, {0}};

static const xl_option residual_options[] = {
    LAYERS,
    XL_OBJECT(container, shortcut, "Applied to the input before it is added",
              .kind = &xl_layer_kind),
    {0},
};

static const xl_option repeat_options[] = {
    XL_INTEGER(container, times, "How often the layers come", .range = "[1, 10000]",
               .required = true),
    LAYERS,
    XL_FLAG(container, shared, "Every round uses the first one's weights", .fallback = "false"),
    {0},
};

static xl_status build_sequence(const void *layer, xl_graph *graph, xl_tensor **x) {
    const container *self = layer;
    for (int i = 0; i < self->layers.count; i++)
        XL_TRY(xl_build_layer(self->layers.items[i], xl_format(graph->arena, "%d", i), graph, x));
    return XL_OK;
}

// The shortcut comes first, so that the addition follows the last layer and can be fused with it.
static xl_status build_residual(const void *layer, xl_graph *graph, xl_tensor **x) {
    const container *self = layer;
    const int outer_block = xl_begin_block(graph);
    xl_tensor *kept = *x;
    if (self->shortcut)
        XL_TRY(xl_build_layer(self->shortcut, "shortcut", graph, &kept));
    XL_TRY(build_sequence(self, graph, x));
    if (!xl_same_shape(kept->shape, (*x)->shape))
        return xl_fail_option(self, NULL,
                              "the layers give %s, which cannot be added to %s: keep the shape, or "
                              "add a `shortcut` that changes it too",
                              xl_shape_text(xl_sample_shape((*x)->shape)).text,
                              xl_shape_text(xl_sample_shape(kept->shape)).text);
    *x = xl_op_add(graph, xl_op_reorder(graph, kept, (*x)->interleave), *x);
    xl_end_block(graph, outer_block);
    return XL_OK;
}

static xl_status build_repeat(const void *layer, xl_graph *graph, xl_tensor **x) {
    const container *self = layer;
    for (int round = 0; round < self->times; round++) {
        const int outer_block = xl_begin_block(graph);
        const xl_scope scope =
            xl_enter_scope(graph, xl_format(graph->arena, "%d", self->shared ? 0 : round));
        XL_TRY(build_sequence(self, graph, x));
        xl_leave_scope(graph, scope);
        xl_end_block(graph, outer_block);
    }
    return XL_OK;
}

static xl_status build_identity(const void *layer, xl_graph *graph, xl_tensor **x) {
    return XL_OK;
}

const xl_layer_type xl_sequential = {
    .component = {&xl_layer_kind, "Sequential", .help = "Applies layers in order",
                  .size = sizeof(container), .options = sequential_options},
    .build = build_sequence,
    .takes_ids = true,
};

const xl_layer_type xl_residual = {
    .component = {&xl_layer_kind, "Residual",
                  .help = "Adds its input to what its layers make of it", .size = sizeof(container),
                  .options = residual_options},
    .build = build_residual,
};

const xl_layer_type xl_repeat = {
    .component = {&xl_layer_kind, "Repeat", .help = "Applies layers several times over",
                  .size = sizeof(container), .options = repeat_options},
    .build = build_repeat,
};

const xl_layer_type xl_identity = {
    .component = {&xl_layer_kind, "Identity", .help = "Passes its input on",
                  .size = sizeof(xl_object)},
    .build = build_identity,
    .takes_ids = true,
};

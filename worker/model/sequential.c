// Sequential: layers applied in order, and named by their index.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    xl_objects layers;
} sequential;

static const xl_option options[] = {
    XL_OBJECTS(sequential, layers, "The layers, first to last", .kind = &xl_layer_kind,
               .required = true),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const sequential *self = layer;
    for (int i = 0; i < self->layers.count; i++)
        XL_TRY(xl_build_layer(self->layers.items[i], xl_format(graph->arena, "%d", i), graph, x));
    return XL_OK;
}

const xl_layer_type xl_sequential = {
    .component = {&xl_layer_kind, "Sequential", .help = "Applies layers in order",
                  .size = sizeof(sequential), .options = options},
    .build = build,
    .takes_ids = true,
};

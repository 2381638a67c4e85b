// Dropout.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    double p;
    bool inplace;
} dropout;

static const xl_option options[] = {
    XL_NUMBER(dropout, p, "Chance that an element is zeroed", .range = "[0, 1]", .fallback = "0.5"),
    XL_NO_EFFECT(dropout, inplace),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    *x = xl_op_dropout(graph, *x, ((const dropout *)layer)->p);
    return XL_OK;
}

const xl_layer_type xl_dropout = {
    .component = {&xl_layer_kind, "Dropout", .help = "Zeroes random elements in training",
                  .size = sizeof(dropout), .options = options},
    .build = build,
};

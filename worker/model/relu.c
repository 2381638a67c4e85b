// ReLU.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    bool inplace;
} relu;

static const xl_option options[] = {XL_NO_EFFECT(relu, inplace), {0}};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    *x = xl_op_relu(graph, *x);
    return XL_OK;
}

const xl_layer_type xl_relu_layer = {
    .component = {&xl_layer_kind, "ReLU", .help = "Zeroes negative elements", .size = sizeof(relu),
                  .options = options},
    .build = build,
};

// Softmax.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    int64_t dim;
} softmax;

static const xl_option options[] = {
    XL_INTEGER(softmax, dim, "The dimension that sums to 1; 0 is the batch, -1 the last",
               .required = true),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    int dimension = 0;
    XL_TRY(xl_resolve_dimension(layer, "dim", ((const softmax *)layer)->dim, *x, &dimension));
    *x = xl_op_softmax(graph, *x, dimension);
    return XL_OK;
}

const xl_layer_type xl_softmax_layer = {
    .component = {&xl_layer_kind, "Softmax", .help = "Turns scores into shares along a dimension",
                  .size = sizeof(softmax), .options = options},
    .build = build,
};

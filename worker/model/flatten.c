// Flatten: merges neighbouring dimensions.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    int64_t start_dim, end_dim;
} flatten;

static const xl_option options[] = {
    XL_INTEGER(flatten, start_dim, "First dimension to merge; 0 is the batch", .fallback = "1"),
    XL_INTEGER(flatten, end_dim, "Last dimension to merge", .fallback = "-1"),
    {0},
};

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const flatten *self = layer;
    const xl_shape input = (*x)->shape;
    const int64_t first = self->start_dim + (self->start_dim < 0 ? input.rank : 0);
    const int64_t last = self->end_dim + (self->end_dim < 0 ? input.rank : 0);
    if (first < 1 || first > last || last >= input.rank)
        return xl_fail_option(self, NULL,
                              "for samples of shape %s, start_dim and end_dim must be in order, "
                              "from 1 to %d",
                              xl_shape_text(xl_sample_shape(input)).text, input.rank - 1);
    xl_shape output = {0};
    for (int i = 0; i < input.rank; i++)
        if (i > first && i <= last)
            output.size[output.rank - 1] *= input.size[i];
        else
            output.size[output.rank++] = input.size[i];
    *x = xl_op_reshape(graph, *x, output);
    return XL_OK;
}

const xl_layer_type xl_flatten_layer = {
    .component = {&xl_layer_kind, "Flatten", .help = "Merges dimensions", .size = sizeof(flatten),
                  .options = options},
    .build = build,
};

// Add, Multiply and Concatenate, which join the inputs of a Graph's node, and Parameter.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    int64_t dim;
    xl_integers shape;
    double std, value;
} join;

static const xl_option concatenate_options[] = {
    XL_INTEGER(join, dim, "Along which they are joined; 0 is the batch, -1 the last",
               .fallback = "1"),
    {0},
};

static const xl_option parameter_options[] = {
    XL_INTEGERS(join, shape, "Of the parameter, which every sample gets", .range = XL_POSITIVE,
                .required = true),
    XL_NUMBER(join, std, "Starts it from a normal distribution around 0", .range = "(0, inf)"),
    XL_NUMBER(join, value, "Starts every element at this, if there is no `std`", .fallback = "0"),
    {0},
};

static xl_status fail_shapes(const void *layer, const xl_tensor *a, const xl_tensor *b,
                             const char *rule) {
    return xl_fail_option(layer, NULL, "cannot join samples of shape %s and %s: %s",
                          xl_shape_text(xl_sample_shape(a->shape)).text,
                          xl_shape_text(xl_sample_shape(b->shape)).text, rule);
}

// Samples broadcast against each other, so the missing dimensions go in after the batch.
static xl_tensor *with_rank(xl_graph *graph, xl_tensor *x, int rank) {
    const int missing = rank - x->shape.rank;
    if (missing <= 0)
        return x;
    xl_shape shape = {rank, {x->shape.size[0]}};
    for (int i = 1; i < rank; i++)
        shape.size[i] = i > missing ? x->shape.size[i - missing] : 1;
    return xl_op_reshape(graph, x, shape);
}

static xl_status fold(const void *layer, xl_graph *graph, xl_tensor *const *inputs, int count,
                      xl_tensor **output,
                      xl_tensor *(*operation)(xl_graph *, xl_tensor *, xl_tensor *)) {
    xl_tensor *x = inputs[0];
    for (int i = 1; i < count; i++) {
        xl_shape shape;
        if (!xl_broadcast_shapes(xl_sample_shape(x->shape), xl_sample_shape(inputs[i]->shape),
                                 &shape))
            return fail_shapes(layer, x, inputs[i],
                               "counted from the end, sizes must be equal or 1");
        x = with_rank(graph, x, shape.rank + 1);
        x = operation(graph, x, with_rank(graph, inputs[i], shape.rank + 1));
    }
    *output = x;
    return XL_OK;
}

static xl_status add(const void *layer, xl_graph *graph, xl_tensor *const *inputs, int count,
                     xl_tensor **output) {
    return fold(layer, graph, inputs, count, output, xl_op_add);
}

static xl_status multiply(const void *layer, xl_graph *graph, xl_tensor *const *inputs, int count,
                          xl_tensor **output) {
    return fold(layer, graph, inputs, count, output, xl_op_multiply);
}

static xl_status concatenate(const void *layer, xl_graph *graph, xl_tensor *const *inputs,
                             int count, xl_tensor **output) {
    xl_tensor *x = inputs[0];
    int dimension = 0;
    XL_TRY(xl_resolve_dimension(layer, "dim", ((const join *)layer)->dim, x, &dimension));
    for (int i = 1; i < count; i++) {
        xl_shape wanted = x->shape;
        wanted.size[dimension] = inputs[i]->shape.size[dimension];
        if (!xl_same_shape(wanted, inputs[i]->shape))
            return fail_shapes(layer, x, inputs[i], "they may differ only along `dim`");
        x = xl_op_concatenate(graph, x, inputs[i], dimension);
    }
    *output = x;
    return XL_OK;
}

static xl_status build_parameter(const void *layer, xl_graph *graph, xl_tensor **x) {
    const join *self = layer;
    if (self->shape.count >= XL_MAX_RANK)
        return xl_fail_option(self, "shape", "may have at most %d sizes", XL_MAX_RANK - 1);
    if (!isnan(self->std) && self->value != 0)
        return xl_fail_option(self, "value", "cannot go with `std`: keep one of them");
    xl_shape batch = {self->shape.count + 1, {(*x)->shape.size[0]}};
    memcpy(batch.size + 1, self->shape.items, self->shape.count * sizeof *batch.size);
    const xl_variable weight = {
        .name = "weight",
        .shape = xl_sample_shape(batch),
        .initial = {self->value, self->value, isnan(self->std) ? 0 : self->std}};
    *x = xl_op_expand(graph, xl_graph_variable(graph, weight), batch);
    return XL_OK;
}

const xl_layer_type xl_add_layer = {
    .component = {&xl_layer_kind, "Add", .help = "Adds a Graph node's inputs, with broadcasting",
                  .size = sizeof(join)},
    .combine = add,
};

const xl_layer_type xl_multiply_layer = {
    .component = {&xl_layer_kind, "Multiply",
                  .help = "Multiplies a Graph node's inputs, with broadcasting",
                  .size = sizeof(join)},
    .combine = multiply,
};

const xl_layer_type xl_concatenate_layer = {
    .component = {&xl_layer_kind, "Concatenate",
                  .help = "Joins a Graph node's inputs along a dimension", .size = sizeof(join),
                  .options = concatenate_options},
    .combine = concatenate,
};

const xl_layer_type xl_parameter_layer = {
    .component = {&xl_layer_kind, "Parameter", .help = "A learned tensor, whatever the input",
                  .size = sizeof(join), .options = parameter_options},
    .build = build_parameter,
    .takes_ids = true,
};

// Layers for what the graph can do and no built-in layer reaches.
#include "core/registry.h"
#include "tests/unit/task_trial.h"
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    const xl_object *layer;
    int function;
    double parameter;
} test_layer;

// Applies a layer to its own output, so that each of its variables has two users.
static xl_status build_twice(const void *self, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_build_layer(((const test_layer *)self)->layer, "shared", graph, x));
    return xl_build_layer(((const test_layer *)self)->layer, "shared", graph, x);
}

static xl_status build_function(const void *layer, xl_graph *graph, xl_tensor **x) {
    const test_layer *self = layer;
    *x = xl_op_function(graph, *x, (xl_function)(self->function + 1), self->parameter);
    return XL_OK;
}

static xl_status subtract(const void *self, xl_graph *graph, xl_tensor *const *inputs, int count,
                          xl_tensor **output) {
    xl_shape shape;
    if (count != 2 || inputs[0]->shape.rank != inputs[1]->shape.rank ||
        !xl_broadcast_shapes(inputs[0]->shape, inputs[1]->shape, &shape))
        return xl_fail_option(self, NULL, "takes two inputs of one rank that broadcast");
    *output = xl_op_subtract(graph, inputs[0], inputs[1]);
    return XL_OK;
}

static xl_status reorder(const void *self, xl_graph *graph, xl_tensor **x) {
    *x = xl_op_reorder(graph, *x, 1);
    return XL_OK;
}

// Multiplies by a variable of the samples' last size, and subtracts the result from another.
static xl_status build_gain(const void *self, xl_graph *graph, xl_tensor **x) {
    const xl_shape shape = (*x)->shape;
    xl_tensor *gain = xl_graph_variable(
        graph, (xl_variable){.name = "gain", .shape = XL_SHAPE(shape.size[shape.rank - 1])});
    xl_tensor *level =
        xl_graph_variable(graph, (xl_variable){.name = "level", .shape = XL_SHAPE(1)});
    *x = xl_op_subtract(graph, level, xl_op_multiply(graph, *x, gain));
    return XL_OK;
}

#define FUNCTION_NAME(name) #name,
static const char *const function_names[] = {XL_FUNCTIONS(FUNCTION_NAME) NULL};

static const xl_option twice_options[] = {XL_OBJECT(test_layer, layer, "", .kind = &xl_layer_kind),
                                          {0}};
static const xl_option function_options[] = {
    XL_CHOICE(test_layer, function, "", .words = function_names, .required = true),
    XL_NUMBER(test_layer, parameter, "", .fallback = "0"),
    {0},
};

#define DESCRIBE(name, option_table) \
    {&xl_layer_kind, name, .size = sizeof(test_layer), .options = (option_table)}

xl_status register_test_layers(void) {
    static const xl_layer_type types[] = {
        {DESCRIBE("Twice", twice_options), build_twice},
        {DESCRIBE("Function", function_options), build_function},
        {DESCRIBE("Subtract", NULL), .combine = subtract},
        {DESCRIBE("Gain", NULL), build_gain},
        {DESCRIBE("Reorder", NULL), reorder},
    };
    for (int i = 0; i < XL_COUNT_OF(types); i++)
        XL_TRY(xl_register(&types[i].component));
    return xl_register(&composed_squares.component);
}

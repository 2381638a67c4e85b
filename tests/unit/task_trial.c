// Draws targets of each kind, and stands in for a task's model.
#include "tests/unit/task_trial.h"

#include "worker/graph/ops/arithmetic.h"
#include "worker/model/layer.h"

enum { TARGET_STREAM = 1 << 21 };

typedef struct {
    xl_object object;
    xl_tensor *output;
} built_model;

static xl_status give_output(const void *self, xl_graph *graph, xl_tensor **x) {
    *x = ((const built_model *)self)->output;
    return XL_OK;
}

static xl_status compose_squares(const void *self, xl_graph *graph, xl_comparison *comparison) {
    xl_tensor *error = xl_op_subtract(graph, comparison->output, comparison->targets);
    xl_tensor *squares = xl_op_multiply(graph, error, error);
    xl_op_minimise(graph, squares);
    xl_add_metric(graph, xl_op_average(graph, "squares", squares));
    return XL_OK;
}

const xl_loss_type composed_squares = {
    {&xl_loss_kind, "ComposedSquares", .size = sizeof(xl_object)}, compose_squares};

static double draw_target(target_source source, xl_shape output, int64_t index) {
    const double unit = uniform(0, TARGET_STREAM, index);
    const int64_t classes = output.size[source == NEXT_TOKENS ? 2 : 1];
    if (source == PROBABILITIES) { // in the ratio 1 : 2 : ... : classes, starting anywhere
        const int64_t row = index / xl_elements_from(output, 2);
        const int64_t share =
            1 + (row + row / classes + index % xl_elements_from(output, 2)) % classes;
        return 2.0 * (double)share / (double)(classes * (classes + 1));
    }
    if (source == FLAGS)
        return index % 5 ? round(unit) : unit;
    if (source == NUMBERS)
        return 4 * unit - 2;
    return index % 7 == 3 ? -100 : floor(unit * (double)classes);
}

static xl_array draw_targets(const op_case *row, xl_shape output) {
    xl_shape shape = output;
    shape.size[0] = row->input[0];
    if (row->targets == LABELS || row->targets == NEXT_TOKENS)
        shape.size[row->targets == LABELS ? 1 : 2] = 1;
    double *values = XL_NEW_ARRAY(test_arena, double, xl_elements(shape));
    for (int64_t i = 0; i < xl_elements(shape); i++)
        values[i] = draw_target(row->targets, output, i);
    return (xl_array){XL_F64, shape, values};
}

void build_task_on(const op_case *row, const xl_object *task, xl_graph *graph, xl_batch *batch,
                   xl_tensor *output) {
    static const xl_layer_type type = {{&xl_layer_kind, "Built"}, give_output};
    const built_model model = {{&type.component}, output};
    batch->samples.targets = draw_targets(row, output->shape);
    assert_ok(((const xl_task_type *)task->component)->build(task, graph, batch, &model.object));
}

xl_array read_metrics(const trial *self) {
    xl_lowering *lowering = &self->evaluation->lowering;
    const xl_graph *graph = lowering->graph;
    const xl_variable totals = {.shape = XL_SHAPE(graph->metric_sums),
                                .interleave = 1,
                                .values = xl_floats(lowering, lowering->totals,
                                                    lowering->metrics_offset, graph->metric_sums)};
    const xl_array floats = read_values(self, &totals);
    double *sums = XL_NEW_ARRAY(test_arena, double, graph->metric_sums);
    for (int i = 0; i < graph->metric_sums; i++)
        sums[i] = xl_array_value(&floats, i);
    double *values = XL_NEW_ARRAY(test_arena, double, graph->metrics.count);
    for (int i = 0; i < graph->metrics.count; i++)
        values[i] = xl_metric_value(&graph->metrics.items[i], sums);
    return (xl_array){XL_F64, XL_SHAPE(graph->metrics.count), values};
}

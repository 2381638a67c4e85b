// Embedding, and the positions that a position embedding looks up.
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/sequence.h"
#include "worker/graph/ops/strided.h"

enum { IDS, TABLE };

typedef struct {
    xl_op op;
    int64_t padding_id;
} embedding_op;

static void forward(xl_op *op, xl_lowering *lowering) {
    const int64_t width = op->inputs[TABLE]->shape.size[1];
    xl_embedding_args *args =
        XL_EMIT(lowering, embedding, op->output->dtype,
                xl_matrix_grid(xl_elements(op->inputs[IDS]->shape), width), .width = width);
    xl_bind(lowering, &args->ids, op->inputs[IDS]->buffer);
    xl_bind(lowering, &args->table, op->inputs[TABLE]->buffer);
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, op, NULL));
}

// A frequent id makes one owner's work long. On a GPU, a small table is copied for several runs of
// ids to shorten it; the CPU's few threads gain nothing from that.
static int64_t count_runs(const xl_lowering *lowering, int64_t ids, int64_t table_floats) {
    const int64_t budget = lowering->backend->shares_host_memory ? 0 : 4 << 20;
    return xl_max(xl_min(budget / table_floats, ids / 128), 1);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_tensor *table = op->inputs[TABLE];
    const int64_t count = xl_elements(op->inputs[IDS]->shape);
    const int64_t floats = xl_elements(table->shape);
    const int64_t runs = count_runs(lowering, count, floats);
    const bool in_place = runs == 1 && table->gradient; // as after a tied output layer
    xl_buffer *gradient = in_place ? table->gradient : xl_gradient_buffer(lowering, table, NULL);
    xl_buffer *tables = runs > 1 ? xl_scratch(lowering, runs * floats, XL_F32) : gradient;
    if (!in_place)
        xl_emit_clear(lowering, tables, XL_F32);

    const int owner_bits = lowering->backend->shares_host_memory || runs > 1 ? 4 : 8;
    const xl_grid grid = {
        .rows = runs << owner_bits, .columns = table->shape.size[1], .heavy_rows = true};
    xl_embedding_backward_args *args =
        XL_EMIT(lowering, embedding_backward, op->output->dtype, grid, .count = count,
                .run_length = xl_divide_up(count, runs), .entries = table->shape.size[0],
                .width = grid.columns, .padding_id = ((embedding_op *)op)->padding_id,
                .owner_bits = owner_bits);
    xl_bind(lowering, &args->ids, op->inputs[IDS]->buffer);
    xl_bind(lowering, &args->dy, op->output->gradient);
    xl_bind(lowering, &args->tables, tables);
    if (runs > 1)
        xl_emit_column_sums(lowering, tables,
                            (xl_grid){.rows = runs, .columns = floats, .slabs = 1}, gradient);
    if (!in_place)
        xl_add_gradient(lowering, table, gradient);
}

static const xl_op_type embedding_type = {"embedding", sizeof(embedding_op), .forward = forward,
                                          .backward = backward};

xl_tensor *xl_op_embedding(xl_graph *graph, xl_tensor *ids, xl_tensor *table, int64_t padding_id) {
    xl_tensor y = {.shape = ids->shape, .dtype = graph->variables->compute_dtype};
    y.shape.size[y.shape.rank++] = table->shape.size[1];
    embedding_op *self = xl_add_op(graph, &embedding_type, y, XL_INPUTS(ids, table));
    self->padding_id = padding_id;
    return self->op.output;
}

static void count_positions(xl_op *op, xl_lowering *lowering) {
    xl_positions_args *args =
        XL_EMIT(lowering, positions, XL_F32, xl_flat_grid(xl_elements(op->output->shape)), 0);
    xl_bind(lowering, &args->ids, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type positions_type = {"positions", sizeof(xl_op), .forward = count_positions};

xl_tensor *xl_op_positions(xl_graph *graph, int64_t length) {
    const xl_op *op =
        xl_add_op(graph, &positions_type,
                  (xl_tensor){.shape = XL_SHAPE(1, length), .dtype = XL_I32}, XL_INPUTS(NULL));
    return op->output;
}

typedef struct {
    xl_op op;
    const embedding_op *lookup;
    int64_t statistics;
    bool first; // of its table
} marking_op;

static void emit_marks(xl_op *op, xl_lowering *lowering) {
    const marking_op *self = (marking_op *)op;
    xl_buffer *marks =
        xl_floats(lowering, lowering->sums, lowering->statistics_offset + self->statistics,
                  self->lookup->op.inputs[TABLE]->shape.size[0]);
    if (self->first)
        xl_emit_clear(lowering, marks, XL_F32);
    const xl_shape ids = op->inputs[IDS]->shape;
    const xl_grid grid = xl_matrix_grid(ids.size[0], xl_elements_from(ids, 1));
    xl_mark_rows_args *args = XL_EMIT(lowering, mark_rows, XL_F32, grid, .width = grid.columns,
                                      .padding_id = self->lookup->padding_id);
    xl_bind(lowering, &args->ids, op->inputs[IDS]->buffer);
    xl_bind(lowering, &args->marks, marks);
}

int64_t xl_mark_looked_up_rows(xl_graph *graph, const xl_variable *table) {
    static const xl_op_type type = {"row marks", sizeof(marking_op), .is_sink = true,
                                    .forward = emit_marks};
    const xl_tensor *tensor = graph->variable_tensors.items[table->index];
    const int64_t statistics = graph->statistics;
    int lookups = 0;
    for (int i = 0; i < graph->ops.count; i++) {
        const xl_op *op = graph->ops.items[i];
        if (op->type != &embedding_type || op->inputs[TABLE] != tensor)
            continue;
        marking_op *self = xl_add_op(graph, &type, (xl_tensor){0}, XL_INPUTS(op->inputs[IDS]));
        self->lookup = (const embedding_op *)op;
        self->statistics = statistics;
        self->first = lookups++ == 0;
    }
    if (lookups == 0 || lookups != tensor->uses)
        return -1;
    graph->statistics += table->shape.size[0];
    return statistics;
}

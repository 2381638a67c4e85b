// Orders and merges dimensions so that a strided kernel walks the result's memory in sequence.
#include "worker/graph/ops/strided.h"

#include "worker/graph/ops/fusion.h"

xl_tensor *xl_make_strided(xl_graph *graph, xl_tensor *x) {
    return x->interleave == 1 || x->interleave == xl_channels_last(x->shape)
               ? x
               : xl_op_reorder(graph, x, 1);
}

xl_view xl_view_of(const xl_tensor *tensor, xl_buffer *buffer, int rank) {
    const xl_shape shape = tensor->shape;
    xl_view view = {.buffer = buffer};
    int64_t stride = tensor->interleave;
    for (int i = shape.rank - 1; i >= 0; i--) {
        const bool innermost = i == 1 && tensor->interleave > 1;
        view.stride[rank - shape.rank + i] = shape.size[i] == 1 ? 0 : (innermost ? 1 : stride);
        if (!innermost) // a shape that is too large is refused only once its layer is built
            stride = xl_elements(XL_SHAPE(stride, shape.size[i]));
    }
    return view;
}

typedef struct {
    int64_t size, stride[XL_OPERANDS];
} axis;

// The result's innermost axis, then those that are summed, then the rest from the inside out.
static int64_t order_of(const axis *self, int64_t innermost_stride) {
    const int64_t stride = self->stride[XL_OPERAND_RESULT];
    return stride == innermost_stride ? -1 : stride;
}

static bool continues(const axis *inner, const axis *outer) {
    for (int operand = 0; operand < XL_OPERANDS; operand++)
        if (outer->stride[operand] != inner->stride[operand] * inner->size)
            return false;
    return true;
}

// Returns how many. The first is for the columns, and has size 1 if the result is one number.
static int list_axes(const xl_terms *terms, const xl_view *result, axis *axes) {
    int64_t innermost = INT64_MAX;
    for (int i = 0; i < terms->shape.rank; i++)
        if (terms->shape.size[i] > 1 && result->stride[i] > 0)
            innermost = xl_min(innermost, result->stride[i]);
    int count = 0;
    if (innermost == INT64_MAX)
        axes[count++] = (axis){1, {0, 0, innermost}};
    for (int i = terms->shape.rank - 1; i >= 0; i--) {
        // NOLINTBEGIN(clang-analyzer-security.ArrayBound): a rank is never negative
        const axis added = {terms->shape.size[i],
                            {terms->a.stride[i], terms->b.stride[i], result->stride[i]}};
        // NOLINTEND(clang-analyzer-security.ArrayBound)
        if (added.size == 1)
            continue;
        int at = count++;
        for (; at > 0 && order_of(&axes[at - 1], innermost) > order_of(&added, innermost); at--)
            axes[at] = axes[at - 1];
        axes[at] = added;
    }
    if (innermost == INT64_MAX)
        axes[0].stride[XL_OPERAND_RESULT] = 1;
    int merged = 1;
    for (int i = 1; i < count; i++)
        if (continues(&axes[merged - 1], &axes[i]))
            axes[merged - 1].size *= axes[i].size;
        else
            axes[merged++] = axes[i];
    return merged;
}

// Fills in the grid, whose slabs are the result's rows.
static xl_strided_args describe(const xl_terms *terms, const xl_view *result, xl_grid *grid) {
    axis axes[XL_MAX_RANK + 1];
    const int count = list_axes(terms, result, axes);
    xl_strided_args args = {
        .walk = {.axes = count - 1, .start = {terms->a.start, terms->b.start, result->start}},
        .scale = (float)terms->scale,
        .b_scale = (float)terms->b_scale,
        .multiplies = terms->multiplies,
        .result_width = axes[0].size};
    memcpy(args.walk.column_stride, axes[0].stride, sizeof axes[0].stride);
    *grid = (xl_grid){.rows = 1, .columns = axes[0].size, .slabs = 1};
    for (int i = 1; i < count; i++) {
        args.walk.size[i - 1] = xl_make_divisor(axes[i].size);
        memcpy(args.walk.stride[i - 1], axes[i].stride, sizeof axes[i].stride);
        grid->rows *= axes[i].size;
        grid->slabs *= axes[i].stride[XL_OPERAND_RESULT] ? axes[i].size : 1;
    }
    return args;
}

static void emit(xl_lowering *lowering, xl_kernel kernel, xl_grid grid, xl_strided_args *described,
                 const xl_terms *terms, xl_buffer *result) {
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = kernel,
                          .dtype = lowering->graph->variables->compute_dtype,
                          .grid = grid,
                          .args = described};
    xl_strided_args *args = xl_emit_call(lowering, call, sizeof *args);
    xl_bind(lowering, &args->a, terms->a.buffer);
    xl_bind(lowering, &args->b, terms->b.buffer);
    xl_bind(lowering, &args->result, result);
}

void xl_emit_terms(xl_lowering *lowering, xl_terms terms, xl_view result) {
    xl_grid grid;
    xl_strided_args args = describe(&terms, &result, &grid);
    grid.slabs = 0;
    emit(lowering, XL_KERNEL_strided_map, grid, &args, &terms, result.buffer);
}

void xl_emit_summed_terms(xl_lowering *lowering, xl_terms terms, const xl_tensor *tensor,
                          xl_buffer *result) {
    const xl_view view = xl_view_of(tensor, result, terms.shape.rank);
    if (!tensor->variable && xl_elements(tensor->shape) == xl_elements(terms.shape)) {
        xl_emit_terms(lowering, terms, view);
        return;
    }
    xl_grid grid;
    xl_strided_args args = describe(&terms, &view, &grid);
    args.fp32_result = tensor->variable != NULL;
    // One long sum for each column would leave most of a GPU idle, so it goes in two stages.
    if (grid.slabs == 1 && args.fp32_result)
        grid = xl_slab_grid(lowering, grid.rows, grid.columns);
    const bool two_stages = grid.slabs * grid.columns > xl_elements(tensor->shape);
    xl_buffer *sums = two_stages ? xl_scratch(lowering, grid.slabs * grid.columns, XL_F32) : result;
    emit(lowering, XL_KERNEL_strided_sum, grid, &args, &terms, sums);
    if (two_stages)
        xl_emit_column_sums(lowering, sums, xl_partials_grid(grid), result);
}

void xl_emit_clear(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype) {
    const int64_t elements = (int64_t)(buffer->bytes / xl_dtype_bytes(dtype));
    xl_clear_args *args = XL_EMIT(lowering, clear, dtype, xl_flat_grid(elements), 0);
    xl_bind(lowering, &args->values, buffer);
}

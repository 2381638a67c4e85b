// Takes the norms of fixed blocks of the gradient, and then the norm of those.
#include "worker/graph/p_norm.h"

enum { BLOCK = 8192 }; // the kernel reads each twice, so it should stay in cache

xl_buffer *xl_emit_p_norm(xl_lowering *lowering) {
    const xl_graph *graph = lowering->graph;
    if (!graph->training || graph->gradient_norm_type == 2)
        return NULL;
    xl_buffer *values = lowering->totals;
    int64_t count = graph->variables->parameter_floats;
    while (count > 1) {
        const int64_t rows = xl_divide_up(count, BLOCK);
        xl_row_norms_args *args =
            XL_EMIT(lowering, row_norms, XL_F32, xl_row_grid(rows, BLOCK), .count = count,
                    .row_length = BLOCK, .order = (float)graph->gradient_norm_type);
        xl_bind(lowering, &args->values, values);
        values = xl_scratch(lowering, rows, XL_F32);
        xl_bind(lowering, &args->norms, values);
        count = rows;
    }
    return values;
}

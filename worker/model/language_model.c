// Checks a language model's tokens, and builds its output layer.
#include "worker/model/language_model.h"

#include <inttypes.h>

xl_status xl_expect_tokens(const void *layer, xl_graph *graph, int64_t vocab_size,
                           const char *limit_option, int64_t limit, xl_tensor **x) {
    XL_TRY(xl_expect_ids(layer, "vocab_size", vocab_size, x));
    XL_TRY(xl_expect_rank(layer, *x, 2, 2, "[length]"));
    graph->context_limit = limit;
    const int64_t length = xl_max((*x)->shape.size[1], graph->cache_length);
    if (length > limit)
        return xl_fail_option(layer, limit_option,
                              "is %" PRId64 ", but sequences have %" PRId64
                              " tokens: raise it, or shorten them",
                              limit, length);
    return XL_OK;
}

xl_tensor *xl_add_language_head(xl_graph *graph, xl_tensor *x, xl_tensor *table, bool tied,
                                double std) {
    const xl_scope scope = xl_enter_scope(graph, "lm_head");
    if (tied)
        graph->variables->all.items[table->variable->index]->alias =
            xl_join_path(graph->arena, graph->scope, "weight");
    else
        table = xl_declare_table(graph, "", table->shape.size[0], table->shape.size[1],
                                 (xl_initial_values){.std = std});
    x = xl_op_linear(graph, x, table, NULL);
    xl_leave_listed_scope(graph, scope, "Linear", x);
    return x;
}

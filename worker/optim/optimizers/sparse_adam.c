// SparseAdam. Marks on the rows that were looked up are summed along with the gradient.
#include "worker/graph/ops/sequence.h"
#include "worker/optim/optimizers/adam.h"
#include "worker/optim/update_pass.h"

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_MOMENT_OPTIONS("1e-8"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const xl_moments *self = optimizer;
    xl_adam_scalars *result = destination;
    *result = xl_make_adam_scalars(self, rate * sqrt(xl_bias_correction(self, 1, step)), step);
    result->root_correction = 1; // eps is added before the correction, unlike Adam's
}

static xl_status admit(xl_member *member, xl_graph *graph) {
    member->statistics = xl_mark_looked_up_rows(graph, member->variable);
    if (member->statistics >= 0)
        return XL_OK;
    return xl_fail_option(
        member->optimizer, NULL,
        "SparseAdam takes only tables that nothing but an Embedding reads, and "
        "%s is not one: give it those alone, in a group such as "
        "{layer_type: Embedding, _target_: SparseAdam}, and untie any output layer",
        member->variable->name);
}

static void emit(xl_update_pass *pass) {
    xl_lowering *lowering = pass->lowering;
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        const int64_t *size = member->variable->shape.size;
        if (member->count == 0)
            continue;
        xl_sparse_adam_args *args =
            XL_EMIT(lowering, sparse_adam, lowering->graph->variables->compute_dtype,
                    xl_matrix_grid(size[0], size[1]), .width = size[1]);
        xl_bind_member(pass, member, &args->update);
        xl_bind(lowering, &args->marks,
                xl_floats(lowering, lowering->totals,
                          lowering->statistics_offset + member->statistics, size[0]));
    }
}

const xl_optimizer_type xl_sparse_adam = {
    .component = {&xl_optimizer_kind, "SparseAdam",
                  .help = "Adam on the rows of an Embedding that each batch looks up",
                  .size = sizeof(xl_moments), .options = options},
    .kernel = XL_KERNEL_sparse_adam,
    .state = xl_moment_keys,
    .scalars = scalars,
    .reach = XL_PER_TENSOR,
    .admit = admit,
    .emit = emit,
};

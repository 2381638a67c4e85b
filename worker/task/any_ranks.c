// Words what would let the rank count into the result, or overflow the fixed-point sums.
#include "worker/task/any_ranks.h"

#include <inttypes.h>

#include "worker/task/diverged.h"

xl_status xl_check_any_ranks(const xl_trainer *trainer, const xl_loader *loader,
                             const xl_graph *graph) {
    if (trainer->reproducible != XL_REPRODUCIBLE_ANY_RANKS)
        return XL_OK;
    if (trainer->micro_batch_size == XL_UNSET)
        return xl_fail_option(trainer, "reproducible",
                              "any_ranks needs pieces of the batch that are the same at every rank "
                              "count: set trainer.micro_batch_size, to at most the batch size over "
                              "the most ranks that you will use");
    if (!loader->batch_size_in_total)
        return xl_fail_option(loader, "batch_size_in_total",
                              "false makes the batch grow with the ranks, which "
                              "trainer.reproducible=any_ranks forbids: leave it out, and give the "
                              "total as batch_size");
    if (graph->has_rank_statistics)
        return xl_fail_option(trainer, "reproducible",
                              "any_ranks forbids a batch norm with `sync: false`: leave `sync` out "
                              "of the model, since statistics cover one micro-batch anyway");
    return XL_OK;
}

xl_status xl_fail_fixed_point(const xl_variables *variables, const xl_report *report,
                              int64_t step) {
    return xl_fail(XL_FAILED,
                   "the gradient of %s is not finite, or too large for the fixed-point sums of "
                   "trainer.reproducible=any_ranks, at step %" PRId64 ": " XL_DIVERGED_ADVICE
                   ", or normalise the inputs and targets",
                   variables->all.items[report->faulty_variable - 1]->name, step);
}

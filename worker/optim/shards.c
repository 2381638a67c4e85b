// Cuts the parameters into shares, and brings each share's new weights to every rank.
//
// The gradient is still summed whole on every rank. A reduce-scatter would add in another order,
// and so change the result's bits.
#include "worker/optim/shards.h"

#include "collectives/world.h"

xl_status xl_check_shards(const xl_optimizer *optimizer, const void *trainer) {
    if (xl_type_of_optimizer(optimizer)->reach != XL_WHOLE_MODEL)
        return XL_OK;
    return xl_fail_option(trainer, "shard_optimizer",
                          "%s works on all parameters as one vector, so its state cannot be split: "
                          "turn this off, or use another optimizer",
                          optimizer->object.component->name);
}

typedef struct {
    int64_t *cuts; // [ranks + 1], in floats
    // The size of every share, but for a remainder that ends the last. It is 0 where a cut had to
    // move to the edge of a tensor.
    int64_t even_size;
} shares;

static shares cut_shares(const xl_updater *updater, const xl_variables *variables) {
    const int ranks = xl_world()->size;
    const int64_t size = variables->parameter_floats / XL_UPDATE_BLOCK / ranks * XL_UPDATE_BLOCK;
    shares all = {XL_NEW_ARRAY(variables->heap->arena, int64_t, ranks + 1), size};
    for (int rank = 1; rank < ranks; rank++) {
        all.cuts[rank] = xl_nearest_cut(updater, rank * size);
        if (all.cuts[rank] != rank * size)
            all.even_size = 0;
    }
    all.cuts[ranks] = variables->parameter_floats;
    return all;
}

// One gather, and a broadcast of each share's part that it leaves out.
static void emit_exchange(xl_lowering *lowering, shares all) {
    xl_buffer *weights = lowering->graph->variables->values;
    const int64_t gathered = all.even_size * xl_world()->size;
    if (gathered > 0)
        xl_emit_start_gather(lowering, xl_floats(lowering, weights, 0, gathered), XL_F32);
    for (int rank = 0; rank < xl_world()->size; rank++) {
        const int64_t begin = xl_max(all.cuts[rank], gathered);
        if (begin < all.cuts[rank + 1])
            xl_emit_start_broadcast(lowering,
                                    xl_floats(lowering, weights, begin, all.cuts[rank + 1] - begin),
                                    XL_F32, rank);
    }
    xl_emit_finish_sums(lowering);
}

static void emit_rounding(xl_lowering *lowering, int64_t begin, int64_t end) {
    const xl_variables *variables = lowering->graph->variables;
    if (variables->rounded == variables->values || begin == end)
        return;
    const size_t width = xl_dtype_bytes(variables->compute_dtype);
    xl_narrow_args *args =
        XL_EMIT(lowering, narrow, variables->compute_dtype, xl_flat_grid(end - begin), 0);
    xl_bind(lowering, &args->wide, xl_floats(lowering, variables->values, begin, end - begin));
    xl_bind(lowering, &args->narrow,
            xl_slice(lowering->heap, variables->rounded, begin * width, (end - begin) * width));
}

void xl_open_sharded_updater(xl_updater *updater, xl_step *step, xl_host_states *states) {
    xl_lowering *lowering = &step->lowering;
    const xl_variables *variables = lowering->graph->variables;
    const shares all = cut_shares(updater, variables);
    const xl_update_share own = {all.cuts[xl_world()->rank], all.cuts[xl_world()->rank + 1]};
    xl_open_updater(updater, step, &own, states);
    emit_exchange(lowering, all);
    emit_rounding(lowering, 0, own.begin);
    emit_rounding(lowering, own.end, variables->parameter_floats);
}

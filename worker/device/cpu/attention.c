// Plans attention, which the CPU runs as a kernel with a workspace for each thread.
#include <omp.h>

#include "worker/device/cpu/onednn.h"

static int64_t take(xl_attention_places *places, int64_t floats) {
    places->end += floats;
    return places->end - floats;
}

static xl_attention_places lay_out(const xl_attention_heads_args *args) {
    const bool backward = args->attention.backward;
    const int64_t head = args->width * args->pitch;
    const int64_t features = args->block_rows * args->width;
    const int64_t scores = args->block_rows * args->pitch;
    xl_attention_places places = {0};
    places.key_columns = take(&places, head);
    places.query = take(&places, features);
    places.result = take(&places, features);
    places.scores = take(&places, scores);
    const bool keeps_both = backward && args->attention.dropout.probability > 0;
    places.probabilities = keeps_both ? take(&places, scores) : places.scores;
    if (!backward) {
        places.value_rows = take(&places, head);
        return places;
    }
    places.output_gradient = take(&places, features);
    places.probability_gradients = take(&places, scores);
    places.key_rows = take(&places, head);
    places.value_columns = take(&places, head);
    places.key_gradient = take(&places, head);
    places.value_gradient = take(&places, head);
    return places;
}

// Short blocks waste less above the diagonal; long ones go through the keys less often.
static int64_t block_rows_of(const xl_attention_shape *shape) {
    return shape->causal && shape->key_length <= 256 ? 16 : 32;
}

xl_status xl_cpu_plan_attention(xl_dnnl *library, xl_call *call) {
    const xl_attention_args *attention = call->args;
    const xl_attention_shape *shape = &attention->shape;
    xl_attention_heads_args *args = XL_NEW(library->arena, xl_attention_heads_args);
    *args = (xl_attention_heads_args){
        .attention = *attention,
        .softmax = xl_softmax_of_attention(attention),
        .workspace = &library->workspace,
        .block_rows = block_rows_of(shape),
        .width = xl_round_up(shape->head_size, XL_ATTENTION_PADDING),
        // An odd number of cache lines spreads a column over all the cache's sets.
        .pitch = xl_round_up(shape->key_length, XL_ATTENTION_PADDING) | XL_ATTENTION_PADDING};
    args->softmax.pitch = args->pitch;
    args->places = lay_out(args);

    const int64_t heads = shape->batch * shape->key_heads;
    const int64_t threads = xl_min(omp_get_max_threads(), heads);
    library->workspace_bytes = xl_max((int64_t)library->workspace_bytes,
                                      threads * args->places.end * (int64_t)sizeof(float));
    call->kind = XL_CALL_KERNEL;
    call->id = XL_KERNEL_attention_heads;
    call->grid = (xl_grid){.rows = heads, .columns = 1, .slabs = threads};
    call->args = args;
    return XL_OK;
}

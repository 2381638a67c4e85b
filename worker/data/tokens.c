// Cuts tokens into windows, checks them, and connects them to a graph.
#include "worker/data/tokens.h"

#include <inttypes.h>
#include <xxhash.h>

#include "core/activity.h"

xl_status xl_select_range(const void *dataset, xl_numbers range, int64_t count, int64_t *begin,
                          int64_t *end) {
    if (range.items[0] >= range.items[1])
        return xl_fail_option(dataset, "range",
                              "[%s, %s] selects nothing: give a start and a later end, such as "
                              "[0, 0.9]",
                              xl_number_text(range.items[0]).text,
                              xl_number_text(range.items[1]).text);
    *begin = (int64_t)(range.items[0] * (double)count);
    *end = (int64_t)(range.items[1] * (double)count);
    return XL_OK;
}

// Each window needs one more token, the target of its last.
static int64_t windows_in(const xl_token_windows *windows, int shard) {
    return xl_max(windows->shards.items[shard].count - 1, 0) / windows->length;
}

static xl_array tokens_from(const xl_token_windows *windows, int64_t first, int64_t count) {
    const xl_dtype dtype = windows->tokens.dtype;
    return (xl_array){dtype, XL_SHAPE(count),
                      (const char *)windows->tokens.data + first * xl_dtype_bytes(dtype)};
}

static uint32_t largest_token(xl_array tokens) {
    uint32_t largest = 0;
    for (int64_t i = 0; i < tokens.shape.size[0]; i++) {
        const uint32_t token = xl_token_at(tokens.dtype, tokens.data, i);
        largest = token > largest ? token : largest;
    }
    return largest;
}

// Reads every token once, so that no kernel has to check one.
static void find_largest_id(xl_arena *arena, xl_token_windows *windows, int64_t samples) {
    const int shards = windows->shards.count;
    const int64_t length = windows->length;
    uint64_t best = 0; // a token, above the complement of the first sample that holds it
#pragma omp parallel for reduction(max : best)
    for (int64_t sample = 0; sample < samples; sample++) {
        const int64_t first = xl_window_start(windows->runs, shards, length, sample);
        const uint64_t token = largest_token(tokens_from(windows, first, length + 1));
        const uint64_t found = token << 32 | (uint32_t)~sample;
        best = found > best ? found : best;
        xl_note_progress();
    }
    const int64_t sample = (uint32_t)~best;
    const int shard = xl_run_of_window(windows->runs, shards, sample);
    windows->largest_id = (int64_t)(best >> 32);
    windows->largest_id_in =
        xl_format(arena, "sample %" PRId64 " of %s", sample - windows->runs[shard].first_window,
                  windows->shards.items[shard].source);
}

xl_status xl_cut_windows(const void *dataset, xl_arena *arena, xl_token_windows *windows,
                         xl_samples *samples) {
    xl_token_run *runs = XL_NEW_ARRAY(arena, xl_token_run, windows->shards.count);
    const xl_token_shard *longest = windows->shards.items;
    int64_t count = 0;
    for (int i = 0; i < windows->shards.count; i++) {
        const xl_token_shard *shard = &windows->shards.items[i];
        runs[i] = (xl_token_run){count, shard->first};
        count += windows_in(windows, i);
        longest = shard->count > longest->count ? shard : longest;
    }
    if (count == 0)
        return xl_fail_option(dataset, "sequence_length",
                              "one sample needs %" PRId64 " tokens, but the range has only %" PRId64
                              " in %s: lower sequence_length, or use more data",
                              windows->length + 1, longest->count, longest->source);
    if (count > INT32_MAX)
        return xl_fail_option(dataset, "sequence_length",
                              "gives %s samples, above the limit of 2^31 - 1: raise it, or narrow "
                              "the range",
                              xl_count_text(count).text);
    windows->runs = runs;
    find_largest_id(arena, windows, count);
    const xl_array shape_only = {XL_I32, XL_SHAPE(count, windows->length)};
    *samples = (xl_samples){.inputs = shape_only,
                            .targets = shape_only,
                            .targets_source = longest->source,
                            .tokens = windows};
    return XL_OK;
}

uint64_t xl_token_fingerprint(const xl_token_windows *windows) {
    const xl_tokenizer *tokenizer = windows->tokenizer;
    uint64_t hash = 0;
    if (tokenizer && tokenizer->path)
        hash = XXH3_64bits(tokenizer->file.data, tokenizer->file.size);
    for (int i = 0; i < windows->shards.count; i++) {
        const xl_token_shard *shard = &windows->shards.items[i];
        const xl_array tokens = tokens_from(windows, shard->first, shard->count);
        if (shard->count > 0)
            hash = xl_array_fingerprint(&tokens, hash);
    }
    return hash;
}

xl_status xl_read_window(const xl_token_windows *windows, int64_t index, xl_sample *sample) {
    const int64_t length = windows->length;
    const int64_t first = xl_window_start(windows->runs, windows->shards.count, length, index);
    float *inputs = NULL;
    XL_TRY(xl_sample_memory(sample, length * sizeof(float), (void **)&inputs));
    for (int64_t i = 0; i < length; i++)
        inputs[i] = (float)xl_token_at(windows->tokens.dtype, windows->tokens.data, first + i);
    sample->input = (xl_array){XL_F32, XL_SHAPE(length), inputs};
    sample->target = tokens_from(windows, first + 1, length);
    return XL_OK;
}

static xl_tensor *gather(const xl_batch *batch, xl_graph *graph, bool next) {
    const xl_token_windows *windows = batch->samples.tokens;
    const xl_token_source source = {windows->tokens, windows->runs, windows->shards.count,
                                    windows->length};
    xl_tensor *ids = batch->stream && !next
                         ? xl_streamed_ids(batch, graph)
                         : xl_op_gather_tokens(graph, source, batch->capacity, next);
    ids->ids = ids;
    ids->largest_id = windows->largest_id;
    ids->largest_id_in = windows->largest_id_in;
    return ids;
}

xl_status xl_token_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs) {
    *inputs = gather(batch, graph, false);
    return XL_OK;
}

xl_status xl_token_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          xl_tensor **labels) {
    const xl_token_windows *windows = batch->samples.tokens;
    if (windows->tokenizer_assumed && classes != windows->tokenizer->vocabulary_size)
        return xl_fail_option(batch->dataset, "tokenizer",
                              "must be stated, since the model's vocabulary has %" PRId64
                              " tokens, not 256: give the path of the model's tokenizer.json, or "
                              "`bytes` to train on raw bytes",
                              classes);
    if (windows->largest_id >= classes)
        return xl_fail_option(batch->dataset, NULL,
                              "%s has token %" PRId64
                              ", but the model's vocabulary is 0 to %" PRId64
                              ": use the model's own tokenizer, or enlarge its vocabulary",
                              windows->largest_id_in, windows->largest_id, classes - 1);
    *labels = gather(batch, graph, true);
    return XL_OK;
}

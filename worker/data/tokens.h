// Datasets of tokens, cut into consecutive windows whose targets are the next tokens.
#pragma once

#include "worker/data/batch.h"
#include "worker/data/tokenizer.h"
#include "worker/graph/ops/gather_tokens.h"

// A run of tokens that no window leaves.
typedef struct {
    const char *source;   // its file, for errors
    int64_t first, count; // in the dataset's tokens
} xl_token_shard;

typedef struct xl_token_windows xl_token_windows;
struct xl_token_windows {
    // The dataset sets these:
    xl_array tokens; // one row of XL_U8, XL_U16 or XL_U32; may have gaps between the shards
    XL_LIST(xl_token_shard) shards;
    int64_t length;                // of a window
    const xl_tokenizer *tokenizer; // NULL if the dataset has none
    bool tokenizer_assumed;        // it is `bytes` only because the config names none

    // xl_cut_windows sets these:
    const xl_token_run *runs; // one for each shard
    int64_t largest_id;
    const char *largest_id_in;
};

#define XL_SEQUENCE_LENGTH_OPTION(state)                                             \
    XL_INTEGER(state, sequence_length, "Tokens in one sample", .range = XL_POSITIVE, \
               .required = true)
#define XL_RANGE_OPTION(state, whole)                                                 \
    XL_NUMBERS(state, range, "The part to use: two fractions of " whole, .length = 2, \
               .range = "[0, 1]", .fallback = "[0, 1]")

// The part of `count` things that a dataset's `range` option selects.
xl_status xl_select_range(const void *dataset, xl_numbers range, int64_t count, int64_t *begin,
                          int64_t *end);
// Completes `windows`, and makes them the dataset's samples.
xl_status xl_cut_windows(const void *dataset, xl_arena *arena, xl_token_windows *windows,
                         xl_samples *samples);
// Of the tokens and the tokenizer, wherever their files are.
uint64_t xl_token_fingerprint(const xl_token_windows *windows);
// For a stream, which stages inputs as floats.
xl_status xl_read_window(const xl_token_windows *windows, int64_t index, xl_sample *sample);

// Both are XL_I32, [capacity, length]. On spare rows inputs are 0 and labels XL_NO_LABEL.
xl_status xl_token_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs);
xl_status xl_token_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          xl_tensor **labels);

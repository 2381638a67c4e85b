// Attention from one new token to itself and to the keys and values kept of those before it.
#pragma once

#include "worker/device/attention_args.h"
#include "worker/device/kernels/helpers.h"

// The shape's key length is the capacity of the caches, [batch, key heads, capacity, head size].
typedef struct {
    xl_attention_shape shape;
    const void *query, *key, *value; // of the new token
    void *key_cache, *value_cache;
    float *weights; // [batch, heads, capacity]: scores, and after the softmax probabilities
    void *output;
} xl_cache_append_args;
typedef xl_cache_append_args xl_cache_scores_args;
typedef xl_cache_append_args xl_cache_mix_args;

#ifdef XL_LANES

// Where the cache of a query head begins. Heads are numbered through the batch.
XL_INLINE int64_t xl_cache_of_head(const xl_attention_shape *shape, int64_t head) {
    return head / (shape->heads / shape->key_heads) * shape->key_length * shape->head_size;
}

// Grid: (batch x new tokens x key heads) x head size.
XL_KERNEL(cache_append) {
    const xl_attention_shape *shape = &args->shape;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t token = row / shape->key_heads;
        const int64_t head = row % shape->key_heads;
        const int64_t cache = token / shape->query_length * shape->key_heads + head;
        const int64_t position = tile.pass->token_offset + token % shape->query_length;
        const int64_t from = token * shape->key_pitch + head * shape->head_size;
        const int64_t to = (cache * shape->key_length + position) * shape->head_size;
        XL_FOR_COLUMNS (span, tile) {
            xl_store(tile.dtype, args->key_cache, to, span,
                     xl_load(tile.dtype, args->key, from, span));
            xl_store(tile.dtype, args->value_cache, to, span,
                     xl_load(tile.dtype, args->value, from, span));
        }
    }
}

// Grid: whole rows, (batch x heads x capacity) x head size.
XL_KERNEL(cache_scores) {
    const xl_attention_shape *shape = &args->shape;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t head = row / shape->key_length;
        const int64_t position = row % shape->key_length;
        float score = -INFINITY;
        if (position <= tile.pass->token_offset) {
            const int64_t query =
                head / shape->heads * shape->query_pitch + head % shape->heads * shape->head_size;
            const int64_t key = xl_cache_of_head(shape, head) + position * shape->head_size;
            xl_pack sums = xl_splat(0);
            XL_FOR_COLUMNS (span, tile)
                sums = sums + xl_load(tile.dtype, args->query, query, span) *
                                  xl_load(tile.dtype, args->key_cache, key, span);
            score = xl_row_sum(sums);
        }
        if (xl_leads_row())
            args->weights[row] = score;
    }
}

// Grid: (batch x heads) x head size.
XL_KERNEL(cache_mix) {
    const xl_attention_shape *shape = &args->shape;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t values = xl_cache_of_head(shape, row);
        const float *weights = args->weights + row * shape->key_length;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack sum = xl_splat(0);
            for (int64_t position = 0; position <= tile.pass->token_offset; position++)
                sum = sum + xl_load(tile.dtype, args->value_cache,
                                    values + position * shape->head_size, span) *
                                weights[position];
            xl_store(tile.dtype, args->output, row * shape->head_size, span, sum);
        }
    }
}

#endif

// The body of the attention_heads kernel. It computes in fp32, whatever the tensors' type.
#pragma once

#include "worker/device/cpu/small_matrices.h"
#include "worker/device/kernels/attention_heads.h"

// One sample's key head, in the hands of one thread.
typedef struct {
    const xl_attention_heads_args *args;
    const xl_attention_shape *shape;
    xl_tile tile;
    float *memory;
    int64_t sample, key_head;
} xl_head_work;

// Neighbouring queries of one head, and how many keys the last of them sees.
typedef struct {
    int64_t head, first, rows, keys;
} xl_query_block;

XL_INLINE xl_small_matrix xl_by_features(xl_head_work work, int64_t place) {
    return (xl_small_matrix){work.memory + place, work.args->width};
}

XL_INLINE xl_small_matrix xl_by_keys(xl_head_work work, int64_t place) {
    return (xl_small_matrix){work.memory + place, work.args->pitch};
}

XL_INLINE xl_window xl_key_window(xl_head_work work, void *tensor) {
    const xl_attention_shape *shape = work.shape;
    const int64_t first =
        work.sample * shape->key_length * shape->key_pitch + work.key_head * shape->head_size;
    return (xl_window){work.tile.dtype,   tensor,          first, shape->key_pitch,
                       shape->key_length, shape->head_size};
}

XL_INLINE xl_window xl_query_window(xl_head_work work, xl_query_block block, void *tensor,
                                    int64_t pitch) {
    const xl_attention_shape *shape = work.shape;
    const int64_t first =
        (work.sample * shape->query_length + block.first) * pitch + block.head * shape->head_size;
    return (xl_window){work.tile.dtype, tensor, first, pitch, block.rows, shape->head_size};
}

// Reads a block of a tensor to `rows`, and sets result[queries, keys] = rows columns.
XL_INLINE void xl_compare_with_keys(xl_head_work work, xl_query_block block, xl_window window,
                                    int64_t rows, int64_t columns, int64_t result) {
    xl_read_window(window, xl_by_features(work, rows));
    xl_multiply_small((xl_small_product){xl_by_features(work, rows), xl_by_keys(work, columns),
                                         xl_by_keys(work, result), block.rows, block.keys,
                                         work.shape->head_size});
}

// window[queries, features] = weights rows
XL_INLINE void xl_sum_over_keys(xl_head_work work, xl_query_block block, int64_t weights,
                                int64_t rows, xl_window window) {
    const xl_small_matrix result = xl_by_features(work, work.args->places.result);
    xl_multiply_small((xl_small_product){xl_by_keys(work, weights), xl_by_features(work, rows),
                                         result, block.rows, work.shape->head_size, block.keys});
    xl_write_window(window, result);
}

// total[keys, features] += weights^T rows
XL_INLINE void xl_sum_over_queries(xl_head_work work, xl_query_block block, int64_t weights,
                                   int64_t rows, int64_t total) {
    xl_multiply_small((xl_small_product){
        xl_by_keys(work, weights), xl_by_features(work, rows), xl_by_features(work, total),
        block.keys, work.shape->head_size, block.rows, .transpose_a = true, .accumulate = true});
}

XL_INLINE void xl_softmax_of_block(xl_head_work work, xl_query_block block) {
    const xl_attention_places *places = &work.args->places;
    xl_attention_softmax_args softmax = work.args->softmax;
    softmax.whole_packs = true;
    softmax.scores = work.memory + places->scores;
    softmax.probabilities = work.memory + places->probabilities;
    softmax.probability_gradients = work.memory + places->probability_gradients;
    softmax.score_gradients = softmax.probability_gradients;
    softmax.first_row =
        (work.sample * work.shape->heads + block.head) * work.shape->query_length + block.first;
    const xl_tile tile = {.row_end = block.rows,
                          .column_end = xl_round_up(block.keys, XL_LANES),
                          .dtype = XL_F32,
                          .pass = work.tile.pass};
    if (work.args->attention.backward)
        xl_attention_softmax_backward_kernel(&softmax, tile);
    else
        xl_attention_softmax_kernel(&softmax, tile);
}

// The block's share of the next key head's keys or values.
XL_INLINE void xl_prefetch_keys(xl_head_work work, xl_query_block block, void *tensor) {
    if (++work.key_head == work.shape->key_heads) {
        work.key_head = 0;
        if (++work.sample == work.shape->batch)
            return;
    }
    xl_window window = xl_key_window(work, tensor);
    window.first += block.first * window.pitch;
    window.rows = xl_min(block.rows, window.rows - block.first);
    xl_prefetch_window(window);
}

XL_INLINE void xl_prefetch_next_block(xl_head_work work, xl_query_block block, void *tensor,
                                      int64_t pitch) {
    block.first += block.rows;
    if (block.first == work.shape->query_length) {
        block.first = 0;
        if (++block.head == work.shape->heads) {
            block.head = 0;
            if (++work.sample == work.shape->batch)
                return;
        }
    }
    block.rows = xl_min(work.args->block_rows, work.shape->query_length - block.first);
    xl_prefetch_window(xl_query_window(work, block, tensor, pitch));
}

// The prefetches lie between the stages, so that few are under way at once.
XL_INLINE void xl_attend_block(xl_head_work work, xl_query_block block) {
    const xl_attention_args *tensors = &work.args->attention;
    const xl_attention_places *places = &work.args->places;
    const int64_t query_pitch = work.shape->query_pitch;
    const int64_t output_pitch = work.shape->heads * work.shape->head_size;
    xl_compare_with_keys(work, block, xl_query_window(work, block, tensors->query, query_pitch),
                         places->query, places->key_columns, places->scores);
    xl_prefetch_next_block(work, block, tensors->query, query_pitch);
    if (tensors->backward)
        xl_compare_with_keys(
            work, block, xl_query_window(work, block, tensors->output_gradient, output_pitch),
            places->output_gradient, places->value_columns, places->probability_gradients);
    xl_prefetch_keys(work, block, tensors->key);
    xl_softmax_of_block(work, block);
    xl_prefetch_keys(work, block, tensors->value);
    if (!tensors->backward) {
        xl_sum_over_keys(work, block, places->probabilities, places->value_rows,
                         xl_query_window(work, block, tensors->output, output_pitch));
        return;
    }
    const int64_t score_gradients = places->probability_gradients;
    xl_sum_over_queries(work, block, places->probabilities, places->output_gradient,
                        places->value_gradient);
    xl_prefetch_next_block(work, block, tensors->output_gradient, output_pitch);
    xl_sum_over_queries(work, block, score_gradients, places->query, places->key_gradient);
    xl_sum_over_keys(work, block, score_gradients, places->key_rows,
                     xl_query_window(work, block, tensors->query_gradient, query_pitch));
}

XL_INLINE void xl_begin_key_head(xl_head_work work) {
    const xl_attention_args *tensors = &work.args->attention;
    const xl_attention_places *places = &work.args->places;
    const xl_window key = xl_key_window(work, tensors->key);
    const xl_window value = xl_key_window(work, tensors->value);
    xl_read_window_transposed(key, xl_by_keys(work, places->key_columns));
    if (!tensors->backward) {
        xl_read_window(value, xl_by_features(work, places->value_rows));
        return;
    }
    xl_read_window(key, xl_by_features(work, places->key_rows));
    xl_read_window_transposed(value, xl_by_keys(work, places->value_columns));
    const size_t bytes = xl_round_up(key.rows, XL_TILE_ROWS) * work.args->width * sizeof(float);
    memset(work.memory + places->key_gradient, 0, bytes);
    memset(work.memory + places->value_gradient, 0, bytes);
}

XL_KERNEL(attention_heads) {
    const xl_attention_shape *shape = &args->attention.shape;
    const int64_t group = shape->heads / shape->key_heads;
    float *memory = (float *)*args->workspace + tile.slab * args->places.end;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_head_work work = {
            args, shape, tile, memory, row / shape->key_heads, row % shape->key_heads};
        xl_begin_key_head(work);
        for (int64_t head = work.key_head * group; head < (work.key_head + 1) * group; head++)
            for (int64_t first = 0; first < shape->query_length; first += args->block_rows) {
                const int64_t end = xl_min(first + args->block_rows, shape->query_length);
                xl_attend_block(work, (xl_query_block){head, first, end - first,
                                                       shape->causal ? end : shape->key_length});
            }
        if (!args->attention.backward)
            continue;
        xl_write_window(xl_key_window(work, args->attention.key_gradient),
                        xl_by_features(work, args->places.key_gradient));
        xl_write_window(xl_key_window(work, args->attention.value_gradient),
                        xl_by_features(work, args->places.value_gradient));
    }
}

// What lies between attention's products: scaling, the causal mask, softmax and dropout.
#pragma once

#include "core/random.h"
#include "worker/device/attention_args.h"
#include "worker/device/kernels/helpers.h"

// Grid: whole rows, a run of those of the [batch, heads, queries, keys] matrix. Columns that a row
// does not see, padding included, get zeros. Each result may overwrite the fp32 matrix that it
// comes from if it is fp32 too, except for the probabilities of a backward pass with dropout.
typedef struct {
    float *scores;                // q k^T; destroyed
    void *probabilities;          // after dropout
    float *probability_gradients; // backward only; destroyed
    void *score_gradients;        // backward only
    float *log_sums;              // of the whole matrix; the backward pass reads them
    int64_t pitch, first_row, key_length;
    xl_divisor query_length, sample_rows;
    bool causal;
    bool whole_packs; // no span is short, which spares the checks where this is a constant
    float scale;
    xl_attention_dropout dropout;
} xl_attention_softmax_args;
typedef xl_attention_softmax_args xl_attention_softmax_backward_args;

// Leaves the matrices and their place to the caller.
XL_INLINE xl_attention_softmax_args xl_softmax_of_attention(const xl_attention_args *attention) {
    const xl_attention_shape *shape = &attention->shape;
    xl_attention_softmax_args args;
    memset(&args, 0, sizeof args);
    args.log_sums = attention->log_sums;
    args.key_length = shape->key_length;
    args.query_length = xl_make_divisor(shape->query_length);
    args.sample_rows = xl_make_divisor(shape->heads * shape->query_length);
    args.causal = shape->causal;
    args.scale = 1 / sqrtf((float)shape->head_size);
    args.dropout = attention->dropout;
    return args;
}

#ifdef XL_LANES

XL_INLINE xl_span xl_filled(const xl_attention_softmax_args *args, xl_span span) {
    span.count = args->whole_packs ? XL_LANES : span.count;
    return span;
}

// How many keys a row sees, in every lane.
XL_INLINE xl_pack xl_keys_seen(const xl_attention_softmax_args *args, int64_t row) {
    const int64_t index = args->first_row + row;
    const int64_t head = xl_divide(index, args->query_length);
    return xl_splat(
        (float)(args->causal ? index - head * args->query_length.value + 1 : args->key_length));
}

XL_INLINE xl_mask xl_is_seen(xl_pack keys_seen, xl_span span) {
    return xl_lane_numbers() + (float)span.first < keys_seen;
}

// What dropout multiplies by. It draws as a Dropout layer would on the whole matrix.
XL_INLINE xl_pack xl_survival(const xl_attention_softmax_args *args, const xl_pass *pass,
                              int64_t row, xl_span span) {
    const int64_t index = args->first_row + row;
    const int64_t sample = xl_divide(index, args->sample_rows);
    const xl_draw draw = {pass->seed, args->dropout.stream, (uint32_t)pass->step,
                          (uint32_t)(pass->first_position + sample)};
    const uint32_t first =
        (uint32_t)((index - sample * args->sample_rows.value) * args->key_length + span.first);
    float draws[XL_LANES];
    for (int lane = 0; lane < XL_LANES; lane++)
        draws[lane] = xl_unit_interval(xl_random_word(draw, first + lane));
    xl_pack chance;
    memcpy(&chance, draws, sizeof chance);
    return xl_zero_unless(chance >= xl_splat(args->dropout.probability),
                          xl_splat(args->dropout.scale));
}

XL_KERNEL(attention_softmax) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->pitch;
        const xl_pack seen = xl_keys_seen(args, row);
        xl_pack tops = xl_splat(-INFINITY);
        XL_FOR_COLUMNS (span, tile) {
            span = xl_filled(args, span);
            const xl_pack score = xl_load(XL_F32, args->scores, offset, span);
            tops = xl_select(xl_is_seen(seen, span) & (score > tops), score, tops);
        }
        const float top = xl_row_max(tops);
        xl_pack sums = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            span = xl_filled(args, span);
            const xl_pack score = xl_load(XL_F32, args->scores, offset, span);
            const xl_pack weight =
                xl_zero_unless(xl_is_seen(seen, span), xl_exp((score - top) * args->scale));
            xl_store(XL_F32, args->scores, offset, span, weight);
            sums = sums + weight;
        }
        const float sum = xl_row_sum(sums);
        const float share = 1 / sum;
        XL_FOR_COLUMNS (span, tile) {
            span = xl_filled(args, span);
            xl_pack probability = xl_load(XL_F32, args->scores, offset, span) * share;
            if (args->dropout.probability > 0)
                probability = probability * xl_survival(args, tile.pass, row, span);
            xl_store(tile.dtype, args->probabilities, offset, span, probability);
        }
        if (xl_leads_row())
            args->log_sums[args->first_row + row] = top * args->scale + logf(sum);
    }
}

XL_KERNEL(attention_softmax_backward) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->pitch;
        const xl_pack seen = xl_keys_seen(args, row);
        const float log_sum = args->log_sums[args->first_row + row];
        xl_pack sums = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            span = xl_filled(args, span);
            const xl_pack score = xl_load(XL_F32, args->scores, offset, span);
            xl_pack probability =
                xl_zero_unless(xl_is_seen(seen, span), xl_exp(score * args->scale - log_sum));
            xl_store(XL_F32, args->scores, offset, span, probability);
            if (args->dropout.probability > 0)
                probability = probability * xl_survival(args, tile.pass, row, span);
            if (args->probabilities != args->scores)
                xl_store(tile.dtype, args->probabilities, offset, span, probability);
            const xl_pack product =
                probability * xl_load(XL_F32, args->probability_gradients, offset, span);
            xl_store(XL_F32, args->probability_gradients, offset, span, product);
            sums = sums + product;
        }
        const float mean = xl_row_sum(sums);
        XL_FOR_COLUMNS (span, tile) {
            span = xl_filled(args, span);
            const xl_pack gradient = xl_load(XL_F32, args->probability_gradients, offset, span) -
                                     xl_load(XL_F32, args->scores, offset, span) * mean;
            xl_store(tile.dtype, args->score_gradients, offset, span, gradient * args->scale);
        }
    }
}

#endif

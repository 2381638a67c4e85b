// Counts, for each class, how often it was the label, the prediction, or both.
#pragma once

#include "worker/device/kernels/class_choice.h"
#include "worker/device/kernels/element_loss.h"

enum {
    XL_COUNT_ACTUAL,
    XL_COUNT_PREDICTED,
    XL_COUNT_HITS,
    XL_COUNT_OTHER, // of labels: those among the five largest logits; of flags: the rows
    XL_COUNTS
};

// Metric sums are floats. A count travels as two small ones, `low + high * XL_COUNT_BASE`, so that
// adding it up over passes and ranks stays exact. `low` is 0 only if the count is.
enum { XL_COUNT_BASE = 1024 };

typedef struct {
    float label; // negative if the row does not count
    float prediction, in_top_five;
} xl_verdict;

// Grid: whole rows of classes.
typedef struct {
    const void *logits; // [rows, stride]
    const int32_t *labels;
    xl_verdict *verdicts;
    int64_t stride, ignore_index;
} xl_rank_labels_args;

// Grid: rows x width, in slabs. Column 0 counts all classes together, and class c is column c + 1.
typedef struct {
    const xl_verdict *verdicts;
    float *counts; // [slabs, XL_COUNTS, width]
    int64_t width;
} xl_count_labels_args;

// Grid: rows x width, in slabs.
typedef struct {
    const void *logits;
    const float *targets;
    float *counts; // [slabs, XL_COUNTS, width]
    int64_t width, sample_rows;
} xl_count_flags_args;

// Grid: 1 x size.
typedef struct {
    const float *counts; // [slabs, size]
    float *sums;         // [size, 2]: low, then high
    int64_t slabs, size;
} xl_total_counts_args;

#ifdef XL_LANES

XL_INLINE xl_pack xl_count_if(xl_mask condition, float amount) {
    return xl_zero_unless(condition, xl_splat(amount));
}

XL_KERNEL(rank_labels) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->stride;
        const int32_t label = args->labels[row];
        const bool counted = label >= 0 && label != args->ignore_index;
        const xl_pack own =
            xl_splat(xl_load_one(tile.dtype, args->logits, offset + (counted ? label : 0)));
        xl_class_choice best = xl_start_choice();
        xl_pack ahead = xl_splat(0); // of equal logits the first leads, as in the prediction
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack logits = xl_load_logits(tile.dtype, args->logits, offset, span);
            const xl_mask earlier = xl_class_numbers(span) < xl_splat((float)label);
            best = xl_offer_classes(best, logits, span);
            ahead = ahead +
                    xl_select(logits > own, xl_splat(1), xl_count_if(earlier & (logits == own), 1));
        }
        const float prediction = xl_chosen_class(best, xl_row_max(best.logits));
        const xl_verdict verdict = {counted ? (float)label : -1, prediction,
                                    (float)(xl_row_sum(ahead) < 5)};
        if (xl_leads_row())
            args->verdicts[row] = verdict;
    }
}

XL_INLINE void xl_store_counts(float *base, int64_t width, xl_tile tile, xl_span span,
                               const xl_pack *counts) {
    for (int i = 0; i < XL_COUNTS; i++)
        xl_store_column_sum(base, (tile.slab * XL_COUNTS + i) * width, span, counts[i]);
}

XL_KERNEL(count_labels) {
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack classes = xl_class_numbers(span) - 1.0F;
        const xl_mask is_total = classes < xl_splat(0);
        xl_pack counts[XL_COUNTS] = {xl_splat(0), xl_splat(0), xl_splat(0), xl_splat(0)};
        XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
            const xl_verdict verdict = args->verdicts[row];
            if (verdict.label < 0)
                continue;
            const xl_pack actual = xl_select(is_total, xl_splat(1),
                                             xl_count_if(classes == xl_splat(verdict.label), 1));
            counts[XL_COUNT_ACTUAL] = counts[XL_COUNT_ACTUAL] + actual;
            counts[XL_COUNT_PREDICTED] = counts[XL_COUNT_PREDICTED] +
                                         xl_count_if(classes == xl_splat(verdict.prediction), 1);
            counts[XL_COUNT_HITS] =
                counts[XL_COUNT_HITS] + actual * (float)(verdict.prediction == verdict.label);
            counts[XL_COUNT_OTHER] = counts[XL_COUNT_OTHER] + actual * verdict.in_top_five;
        }
        xl_store_counts(args->counts, args->width, tile, span, counts);
    }
}

XL_KERNEL(count_flags) {
    const int64_t end = xl_min(tile.row_end, tile.pass->rows * args->sample_rows);
    XL_FOR_COLUMNS (span, tile) {
        xl_pack counts[XL_COUNTS] = {xl_splat(0), xl_splat(0), xl_splat(0), xl_splat(0)};
        XL_FOR_ROWS (row, tile.row_begin, end) {
            const int64_t offset = row * args->width;
            const xl_pack actual =
                xl_flag_above(xl_load(XL_F32, args->targets, offset, span), 0.5F);
            const xl_pack predicted =
                xl_flag_above(xl_load(tile.dtype, args->logits, offset, span), 0);
            counts[XL_COUNT_ACTUAL] = counts[XL_COUNT_ACTUAL] + actual;
            counts[XL_COUNT_PREDICTED] = counts[XL_COUNT_PREDICTED] + predicted;
            counts[XL_COUNT_HITS] = counts[XL_COUNT_HITS] + actual * predicted;
            counts[XL_COUNT_OTHER] = counts[XL_COUNT_OTHER] + 1.0F;
        }
        xl_store_counts(args->counts, args->width, tile, span, counts);
    }
}

XL_KERNEL(total_counts) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t column = span.first + lane;
                int64_t total = 0;
                for (int64_t slab = 0; slab < args->slabs; slab++)
                    total += (int64_t)args->counts[slab * args->size + column];
                const int64_t high = xl_max(total - 1, 0) / XL_COUNT_BASE;
                args->sums[2 * column] = (float)(total - high * XL_COUNT_BASE);
                args->sums[2 * column + 1] = (float)high;
            }
}

#endif

// The pass that optimizers make over their parameters: scale and clip the gradient, apply a
// formula, and round the weights for the next forward pass.
//
// It works in blocks. No block spans two parameters, so a table that gives each block's place and
// group lets one launch serve any set of them.
#pragma once

#include "worker/device/kernels/helpers.h"

// Plugin API:

enum { XL_MAX_OPTIMIZER_SLOTS = 3 };

// Internal:

enum { XL_UPDATE_BLOCK = 128, XL_MAX_GROUPS = 256, XL_MEASURES = 2 };

typedef struct {
    uint32_t place; // among the blocks of the flat parameters
    uint32_t group : 8;
    uint32_t tensor : 24; // among those of the pass
} xl_update_block;

// The summed gradient, and what makes it the clipped mean.
typedef struct {
    const float *sums;
    const xl_control *control;
    float bound; // on each element; infinity for none
} xl_gradient_source;

// Grid: whole rows, blocks x XL_UPDATE_BLOCK. The tile's dtype is that of `rounded`, which fp32 has
// no use for. `slots` and `direction` hold the pass's own blocks, one after another.
typedef struct {
    float *weights;
    void *rounded;
    xl_gradient_source gradient;
    float *slots[XL_MAX_OPTIMIZER_SLOTS];   // the optimizer's state; NULL where it needs none
    const xl_update_block *blocks;          // NULL if they are in order, and all of group 0
    const char *scalars;                    // the ticket's, for each group
    const struct xl_expression *expression; // of a composed update

    // For optimizers that look at whole tensors:
    void *direction;
    float *block_squares;        // [XL_MEASURES, block_count]
    const float *tensor_squares; // [tensors, XL_MEASURES]: those, added up
    const float *tensor_sizes;   // elements, without padding
    int64_t block_count;
} xl_update_args;

// Turns the gradient into that of the objective with an L2 penalty.
typedef struct {
    float sign; // -1 to maximise
    float weight_decay;
} xl_penalty;

#ifdef XL_LANES

XL_INLINE xl_pack xl_between(xl_pack x, float low, float high) {
    return xl_larger(xl_splat(low), xl_select(xl_splat(high) < x, xl_splat(high), x));
}

XL_INLINE xl_pack xl_towards(xl_pack from, xl_pack to, float share) {
    return from + (to - from) * share;
}

XL_INLINE xl_pack xl_mean_gradient(const xl_gradient_source *source, int64_t offset, xl_span span) {
    const xl_pack mean =
        xl_load(XL_F32, source->sums, offset, span) * source->control->gradient_scale;
    return source->bound < INFINITY ? xl_between(mean, -source->bound, source->bound) : mean;
}

// What a formula works on. Loads that it makes no use of cost nothing.
typedef struct {
    xl_pack weight, gradient, state[XL_MAX_OPTIMIZER_SLOTS];
    xl_pack measured[XL_MEASURES]; // to be squared and added up over the tensor
    const xl_update_args *args;
    int64_t place, own_place; // of the span's row: in the parameters, and in the pass's own buffers
    xl_span span;
    int tensor;
} xl_update_pack;

// What a kernel keeps of its formula's work.
enum { XL_KEEPS_WEIGHTS = 1, XL_KEEPS_STATE = 2, XL_KEEPS_MEASURES = 4 };

XL_INLINE xl_update_pack xl_load_update(const xl_update_args *args, int64_t place,
                                        int64_t own_place, xl_span span) {
    xl_update_pack at = {xl_splat(0)};
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        at.state[i] =
            args->slots[i] ? xl_load(XL_F32, args->slots[i], own_place, span) : xl_splat(0);
    at.weight = xl_load(XL_F32, args->weights, place, span);
    // Last, since a GPU waits for this load before it scales it, and the others should be under
    // way.
    at.gradient = xl_mean_gradient(&args->gradient, place, span);
    at.args = args;
    at.place = place;
    at.own_place = own_place;
    at.span = span;
    return at;
}

XL_INLINE void xl_store_update(const xl_update_pack *at, xl_dtype dtype, int keeps) {
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        if (keeps & XL_KEEPS_STATE && at->args->slots[i])
            xl_store(XL_F32, at->args->slots[i], at->own_place, at->span, at->state[i]);
    if (!(keeps & XL_KEEPS_WEIGHTS))
        return;
    xl_store(XL_F32, at->args->weights, at->place, at->span, at->weight);
    if (dtype != XL_F32)
        xl_store(dtype, at->args->rounded, at->place, at->span, at->weight);
}

XL_INLINE xl_pack xl_penalised(xl_penalty penalty, const xl_update_pack *at) {
    return at->gradient * penalty.sign + at->weight * penalty.weight_decay;
}

// The Euclidean norm of what an earlier pass measured, over the whole tensor.
XL_INLINE float xl_tensor_norm(const xl_update_pack *at, int measure) {
    return sqrtf(at->args->tensor_squares[at->tensor * XL_MEASURES + measure]);
}

XL_INLINE xl_update_block xl_block_at(const xl_update_args *args, int64_t row) {
    const xl_update_block in_order = {(uint32_t)row};
    return args->blocks ? args->blocks[row] : in_order;
}

XL_INLINE void xl_keep_squares(const xl_update_args *args, int64_t row, const xl_pack *squares) {
    for (int i = 0; i < XL_MEASURES; i++) {
        const float sum = xl_row_sum(squares[i]);
        if (xl_leads_row())
            args->block_squares[i * args->block_count + row] = sum;
    }
}

// Makes a kernel of `void xl_<name>_formula(const type *scalars, xl_update_pack *at)`.
#define XL_BLOCK_KERNEL(name, type, keeps)                                                         \
    XL_KERNEL(name) {                                                                              \
        tile.column_begin = 0;                                                                     \
        tile.column_end = XL_UPDATE_BLOCK; /* constants make a tighter loop */                     \
        XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {                                          \
            const xl_update_block block = xl_block_at(args, row);                                  \
            if (args->gradient.control->frozen)                                                    \
                return;                                                                            \
            const char *scalars = args->scalars + (size_t)block.group * XL_OPTIMIZER_SCALAR_BYTES; \
            xl_pack squares[XL_MEASURES] = {xl_splat(0), xl_splat(0)};                             \
            XL_FOR_COLUMNS (span, tile) {                                                          \
                const xl_span whole = {span.first, XL_LANES};                                      \
                xl_update_pack at = xl_load_update(args, (int64_t)block.place * XL_UPDATE_BLOCK,   \
                                                   row * XL_UPDATE_BLOCK, whole);                  \
                at.tensor = block.tensor;                                                          \
                xl_##name##_formula((const type *)scalars, &at);                                   \
                xl_store_update(&at, tile.dtype, keeps);                                           \
                for (int i = 0; i < XL_MEASURES; i++)                                              \
                    squares[i] = squares[i] + at.measured[i] * at.measured[i];                     \
            }                                                                                      \
            if ((keeps) & XL_KEEPS_MEASURES)                                                       \
                xl_keep_squares(args, row, squares);                                               \
        }                                                                                          \
    }

// The one pass of an element-wise optimizer.
#define XL_UPDATE_KERNEL(name) \
    XL_BLOCK_KERNEL(name, xl_##name##_scalars, XL_KEEPS_WEIGHTS | XL_KEEPS_STATE)

#endif

// The kernel model (see kernels/kernel.h) on the GPU: a team is a block, whose x runs along the
// columns and whose y runs down the rows, and a pack is four floats in one thread.
//
// Both block sizes are powers of two. A row reduction needs blockDim.x <= 32 or blockDim.y == 1.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#define XL_INLINE static __device__ __forceinline__
#include "worker/device/cuda/kernel_table.h"
#define XL_LANES XL_CUDA_LANES

template <typename Lane> struct xl_lanes {
    Lane lanes[XL_LANES];
    __device__ Lane &operator[](int lane) {
        return lanes[lane];
    }
};
using xl_pack = xl_lanes<float>;
using xl_mask = xl_lanes<bool>;

#define XL_UNROLL _Pragma("unroll")
#define XL_EACH_LANE XL_UNROLL for (int lane = 0; lane < XL_LANES; lane++)
#define XL_RETURN_LANES(type, expression)     \
    type result;                              \
    XL_EACH_LANE result[lane] = (expression); \
    return result

XL_INLINE xl_pack xl_splat(float value) {
    XL_RETURN_LANES(xl_pack, value);
}

#define XL_LANE_OPERATOR(result_type, symbol, operand_type)                 \
    XL_INLINE result_type operator symbol(operand_type a, operand_type b) { \
        XL_RETURN_LANES(result_type, a[lane] symbol b[lane]);               \
    }
#define XL_ARITHMETIC_OPERATOR(symbol)                      \
    XL_LANE_OPERATOR(xl_pack, symbol, xl_pack)              \
    XL_INLINE xl_pack operator symbol(xl_pack a, float b) { \
        return a symbol xl_splat(b);                        \
    }
XL_ARITHMETIC_OPERATOR(+)
XL_ARITHMETIC_OPERATOR(-)
XL_ARITHMETIC_OPERATOR(*)
XL_ARITHMETIC_OPERATOR(/)
XL_LANE_OPERATOR(xl_mask, <, xl_pack)
XL_LANE_OPERATOR(xl_mask, >, xl_pack)
XL_LANE_OPERATOR(xl_mask, >=, xl_pack)
XL_LANE_OPERATOR(xl_mask, ==, xl_pack)
XL_LANE_OPERATOR(xl_mask, !=, xl_pack)
XL_LANE_OPERATOR(xl_mask, &, xl_mask)

XL_INLINE xl_pack xl_select(xl_mask mask, xl_pack chosen, xl_pack otherwise) {
    XL_RETURN_LANES(xl_pack, mask[lane] ? chosen[lane] : otherwise[lane]);
}

XL_INLINE xl_mask xl_is_nan(xl_pack value) {
    return value != value;
}

XL_INLINE xl_pack xl_lane_numbers() {
    XL_RETURN_LANES(xl_pack, (float)lane);
}

XL_INLINE xl_pack xl_sqrt(xl_pack value) {
    XL_RETURN_LANES(xl_pack, sqrtf(value[lane]));
}

XL_INLINE xl_pack xl_exp(xl_pack value) {
    XL_RETURN_LANES(xl_pack, expf(value[lane]));
}

XL_INLINE xl_pack xl_logarithm(xl_pack value) {
    XL_RETURN_LANES(xl_pack, logf(value[lane]));
}

XL_INLINE xl_span xl_span_at(int64_t first, int64_t end) {
    return {first, (int)xl_min(end - first, XL_LANES)};
}

enum { XL_SLAB_SPANS = 1 };

// Every thread makes the same number of trips along the columns, so reductions may synchronise.
#define XL_FOR_ROWS(row, begin, end) \
    for (int64_t row = (begin) + threadIdx.y; row < (end); row += blockDim.y)
#define XL_FOR_COLUMNS(span, tile)                                                        \
    for (xl_span span =                                                                   \
             xl_span_at((tile).column_begin + threadIdx.x * XL_LANES, (tile).column_end); \
         span.first - threadIdx.x * XL_LANES < (tile).column_end;                         \
         span = xl_span_at(span.first + blockDim.x * XL_LANES, (tile).column_end))
#define XL_FOR_LANES(lane, span) \
    _Pragma("unroll") for (int lane = 0; lane < XL_LANES; lane++) if (lane < (span).count)

// A whole, aligned pack moves in one instruction.
template <typename Element> struct alignas(XL_LANES * sizeof(Element)) xl_stored {
    Element lanes[XL_LANES];
};

template <typename Element> XL_INLINE bool xl_moves_whole(const Element *address, xl_span span) {
    return span.count == XL_LANES && (uintptr_t)address % sizeof(xl_stored<Element>) == 0;
}

template <typename Element>
XL_INLINE xl_pack xl_read(const void *base, int64_t first, xl_span span) {
    const Element *address = (const Element *)base + first;
    if (xl_moves_whole(address, span)) {
        const xl_stored<Element> stored = *(const xl_stored<Element> *)address;
        XL_RETURN_LANES(xl_pack, (float)stored.lanes[lane]);
    }
    XL_RETURN_LANES(xl_pack, lane < span.count ? (float)address[lane] : 0.0F);
}

template <typename Element>
XL_INLINE void xl_write(void *base, int64_t first, xl_span span, xl_pack value) {
    Element *address = (Element *)base + first;
    xl_stored<Element> stored;
    XL_EACH_LANE stored.lanes[lane] = (Element)value[lane];
    if (xl_moves_whole(address, span))
        *(xl_stored<Element> *)address = stored;
    else
        XL_FOR_LANES (lane, span)
            address[lane] = stored.lanes[lane];
}

XL_INLINE xl_pack xl_load(xl_dtype dtype, const void *base, int64_t offset, xl_span span) {
    const int64_t first = offset + span.first;
    if (dtype == XL_F32)
        return xl_read<float>(base, first, span);
    if (dtype == XL_BF16)
        return xl_read<__nv_bfloat16>(base, first, span);
    return dtype == XL_U16 ? xl_read<uint16_t>(base, first, span)
                           : xl_read<uint8_t>(base, first, span);
}

XL_INLINE void xl_store(xl_dtype dtype, void *base, int64_t offset, xl_span span, xl_pack value) {
    const int64_t first = offset + span.first;
    if (dtype == XL_F32)
        xl_write<float>(base, first, span, value);
    else if (dtype == XL_BF16)
        xl_write<__nv_bfloat16>(base, first, span, value);
    else
        xl_write<uint16_t>(base, first, span, value);
}

XL_INLINE xl_pack xl_load_bf16_whole(const void *base, int64_t index) {
    const uint64_t stored = *(const uint64_t *)((const uint16_t *)base + index);
    XL_RETURN_LANES(xl_pack, xl_from_bf16((uint16_t)(stored >> 16 * lane)));
}

struct xl_octets {
    uint32_t word;
    __device__ uint32_t operator[](int lane) const {
        return word >> 8 * lane & 0xff;
    }
};

XL_INLINE xl_octets xl_to_fp8(xl_pack value, bool e5m2) {
    const __nv_fp8_interpretation_t format = e5m2 ? __NV_E5M2 : __NV_E4M3;
    const uint32_t low = __nv_cvt_float2_to_fp8x2({value[0], value[1]}, __NV_SATFINITE, format);
    const uint32_t high = __nv_cvt_float2_to_fp8x2({value[2], value[3]}, __NV_SATFINITE, format);
    return {low | high << 16};
}

XL_INLINE void xl_prefetch(const void *, int64_t) {
}

// A warp's loads are joined by the hardware.
XL_INLINE bool xl_pick_nearby(xl_dtype, const void *, int64_t, const int32_t *, int32_t, xl_span,
                              xl_pack *) {
    return false;
}

XL_INLINE void xl_add_wholes(int64_t *base, xl_span span, xl_pack value, bool overwrites) {
    int64_t *address = base + span.first;
    if (!xl_moves_whole(address, span)) {
        XL_FOR_LANES (lane, span)
            address[lane] = llrintf(value[lane]) + (overwrites ? 0 : address[lane]);
        return;
    }
    xl_stored<int64_t> sum = {};
    if (!overwrites)
        sum = *(const xl_stored<int64_t> *)address;
    XL_EACH_LANE sum.lanes[lane] += llrintf(value[lane]);
    *(xl_stored<int64_t> *)address = sum;
}

XL_INLINE xl_pack xl_load_wholes(const int64_t *base, xl_span span) {
    return xl_read<int64_t>(base, span.first, span);
}

// A fixed tree, so that the result does not depend on scheduling.
template <typename Combine> XL_INLINE float xl_reduce_row(xl_pack pack, Combine combine) {
    float value = combine(combine(pack[0], pack[1]), combine(pack[2], pack[3]));
    // The rows that share a warp may have ended, so each names only its own threads.
    const unsigned width = min(blockDim.x, 32U);
    const unsigned members = ~0U >> (32 - width) << (threadIdx.y * blockDim.x % 32);
    for (unsigned distance = width / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(members, value, (int)distance));
    if (blockDim.x <= 32)
        return value;
    __shared__ float of_warps[XL_CUDA_BLOCK / 32];
    __syncthreads(); // the previous reduction has been read
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; warp++)
        value = combine(value, of_warps[warp]);
    return value;
}

XL_INLINE float xl_row_sum(xl_pack pack) {
    return xl_reduce_row(pack, [](float a, float b) { return a + b; });
}

XL_INLINE float xl_row_max(xl_pack pack) {
    return xl_reduce_row(pack, [](float a, float b) { return fmaxf(a, b); });
}

XL_INLINE xl_pack xl_column_sum(xl_pack value) {
    __shared__ xl_pack partial[XL_CUDA_BLOCK];
    const unsigned own = threadIdx.y * blockDim.x + threadIdx.x;
    __syncthreads(); // the previous reduction has been read
    partial[own] = value;
    __syncthreads();
    for (unsigned distance = blockDim.y / 2; distance > 0; distance /= 2) {
        if (threadIdx.y < distance)
            partial[own] = partial[own] + partial[own + distance * blockDim.x];
        __syncthreads();
    }
    return partial[threadIdx.x];
}

XL_INLINE bool xl_leads_row() {
    return threadIdx.x == 0;
}

XL_INLINE bool xl_leads_column() {
    return threadIdx.y == 0;
}

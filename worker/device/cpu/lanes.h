// The kernel model (see kernels/kernel.h) on the CPU: a team is one thread, and a pack is the
// widest vector of the instruction set that this file is compiled for.
#pragma once

#if defined(__AVX512BW__)
#define XL_LANES 16
#elif defined(__AVX2__)
#define XL_LANES 8
#else
#define XL_LANES 4
#endif

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "worker/device/kernels/kernel.h"

enum { XL_SLAB_SPANS = XL_MAX_SLAB_COLUMNS / XL_LANES };

typedef float xl_pack __attribute__((vector_size(4 * XL_LANES)));
typedef int32_t xl_mask __attribute__((vector_size(4 * XL_LANES)));
typedef uint32_t xl_words __attribute__((vector_size(4 * XL_LANES)));
typedef uint16_t xl_halves __attribute__((vector_size(2 * XL_LANES)));
typedef uint8_t xl_octets __attribute__((vector_size(XL_LANES)));

XL_INLINE xl_span xl_span_at(int64_t first, int64_t end) {
    return (xl_span){first, (int)xl_min(end - first, XL_LANES)};
}

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define XL_FOR_ROWS(row, begin, end) for (int64_t row = (begin); row < (end); row++)
#define XL_FOR_COLUMNS(span, tile)                                                          \
    for (xl_span span = xl_span_at((tile).column_begin, (tile).column_end); span.count > 0; \
         span = xl_span_at(span.first + XL_LANES, (tile).column_end))
#define XL_FOR_LANES(lane, span) for (int lane = 0; lane < (span).count; lane++)
// NOLINTEND(bugprone-macro-parentheses)
#define XL_UNROLL

// Moving the first `count` lanes to and from memory, as 32-bit words. Compilers make poor code of
// the portable spelling of these, so x86 names its instructions.
#if XL_LANES == 16

// Whole packs go unmasked: a stream of masked accesses is measurably slower.
XL_INLINE xl_words xl_read_words(const void *address, int width, int count) {
    if (__builtin_expect(count == XL_LANES, 1) && width > 1)
        return (xl_words)(width == 4 ? _mm512_loadu_si512(address)
                                     : _mm512_cvtepu16_epi32(_mm256_loadu_si256(address)));
    const __mmask16 lanes = (__mmask16)_bzhi_u32(~0U, count);
    if (width == 4)
        return (xl_words)_mm512_maskz_loadu_epi32(lanes, address);
    return (xl_words)(width == 2 ? _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(lanes, address))
                                 : _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(lanes, address)));
}

XL_INLINE void xl_write_words(void *address, int width, int count, xl_words words) {
    const __mmask16 lanes = (__mmask16)_bzhi_u32(~0U, count);
    const bool whole = __builtin_expect(count == XL_LANES, 1);
    if (width == 4 && whole)
        _mm512_storeu_si512(address, (__m512i)words);
    else if (width == 4)
        _mm512_mask_storeu_epi32(address, lanes, (__m512i)words);
    else if (whole)
        _mm256_storeu_si256(address, _mm512_cvtepi32_epi16((__m512i)words));
    else
        _mm256_mask_storeu_epi16(address, lanes, _mm512_cvtepi32_epi16((__m512i)words));
}

#else

XL_INLINE xl_words xl_read_words(const void *address, int width, int count) {
    xl_words words = {0};
    if (__builtin_expect(count < XL_LANES, 0)) {
        for (int lane = 0; lane < count; lane++)
            words[lane] = width == 4   ? ((const uint32_t *)address)[lane]
                          : width == 2 ? ((const uint16_t *)address)[lane]
                                       : ((const uint8_t *)address)[lane];
        return words;
    }
    xl_halves halves;
    xl_octets octets;
    memcpy(width == 4   ? (void *)&words
           : width == 2 ? (void *)&halves
                        : (void *)&octets,
           address, (size_t)width * XL_LANES);
    return width == 4   ? words
           : width == 2 ? __builtin_convertvector(halves, xl_words)
                        : __builtin_convertvector(octets, xl_words);
}

XL_INLINE void xl_write_words(void *address, int width, int count, xl_words words) {
    const xl_halves halves = __builtin_convertvector(words, xl_halves);
    if (__builtin_expect(count == XL_LANES, 1))
        memcpy(address, width == 4 ? (const void *)&words : (const void *)&halves,
               (size_t)width * XL_LANES);
    else
        for (int lane = 0; lane < count && lane < XL_LANES; lane++)
            if (width == 4)
                ((uint32_t *)address)[lane] = words[lane];
            else
                ((uint16_t *)address)[lane] = halves[lane];
}

#endif

XL_INLINE xl_pack xl_splat(float value) {
    return value - (xl_pack){0};
}

// Of a sum GCC makes one blend, where an "or" becomes two dependent instructions.
XL_INLINE xl_pack xl_select(xl_mask mask, xl_pack chosen, xl_pack otherwise) {
    return (xl_pack)((mask & (xl_mask)chosen) + (~mask & (xl_mask)otherwise));
}

XL_INLINE xl_mask xl_is_nan(xl_pack value) {
    return value != value; // NOLINT(misc-redundant-expression): only a NaN differs from itself
}

XL_INLINE xl_pack xl_lane_numbers(void) {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    xl_pack pack;
    memcpy(&pack, numbers, sizeof pack);
    return pack;
}

XL_INLINE int xl_width_of(xl_dtype dtype) {
    return dtype == XL_F32 ? 4 : (dtype == XL_U8 ? 1 : 2);
}

XL_INLINE xl_pack xl_load(xl_dtype dtype, const void *base, int64_t offset, xl_span span) {
    const int width = xl_width_of(dtype);
    const xl_words words =
        xl_read_words((const char *)base + (offset + span.first) * width, width, span.count);
    if (dtype == XL_F32 || dtype == XL_BF16)
        return (xl_pack)(dtype == XL_BF16 ? words << 16 : words);
    return __builtin_convertvector((xl_mask)words, xl_pack);
}

XL_INLINE void xl_store(xl_dtype dtype, void *base, int64_t offset, xl_span span, xl_pack value) {
#if XL_LANES == 16
    // In assembly, so that one build of the kernels serves processors with and without it.
    if (dtype == XL_BF16 && span.count == XL_LANES && __builtin_cpu_supports("avx512bf16")) {
        __m256i halves;
        __asm__ volatile("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"((__m512)value));
        _mm256_storeu_si256((void *)((uint16_t *)base + offset + span.first), halves);
        return;
    }
#endif
    xl_words words = (xl_words)value;
    if (dtype == XL_U16)
        words = (xl_words) __builtin_convertvector(value, xl_mask);
    if (dtype == XL_BF16) { // as xl_to_bf16
        const xl_words rounded = words + 0x7fff + (words >> 16 & 1);
        words = (xl_words)xl_select(xl_is_nan(value), xl_splat(NAN), (xl_pack)rounded) >> 16;
    }
    const int width = xl_width_of(dtype);
    xl_write_words((char *)base + (offset + span.first) * width, width, span.count, words);
}

XL_INLINE xl_pack xl_load_bf16_whole(const void *base, int64_t index) {
    return xl_load(XL_BF16, base, index, (xl_span){0, XL_LANES});
}

XL_INLINE xl_octets xl_to_fp8(xl_pack value, bool e5m2) {
    const int dropped = e5m2 ? 21 : 20; // of fp32's 23 digits
    const uint32_t rebias = e5m2 ? 127 - 15 : 127 - 7;
    const xl_pack most = xl_splat(e5m2 ? 57344 : 448);
    xl_pack size = (xl_pack)((xl_words)value & 0x7fffffff);
    size = xl_select(size < most, size, most);
    const xl_words bits = (xl_words)size - (rebias << 23);
    const xl_words normal = (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    // The last digit of this sum is worth the smallest code, so the addition does the rounding.
    const xl_pack shifter = xl_splat(e5m2 ? 0x1p7F : 0x1p14F);
    const xl_words subnormal = (xl_words)(size + shifter) - (xl_words)shifter;
    const xl_words code = (xl_words)xl_select(size < xl_splat(e5m2 ? 0x1p-14F : 0x1p-6F),
                                              (xl_pack)subnormal, (xl_pack)normal);
    const xl_words sign = (xl_words)value >> 24 & 0x80;
    return __builtin_convertvector(sign | code | ((xl_words)xl_is_nan(value) & 0x7f), xl_octets);
}

#if XL_LANES == 16

XL_INLINE void xl_add_wholes(int64_t *base, xl_span span, xl_pack value, bool overwrites) {
    const unsigned lanes = _bzhi_u32(~0U, span.count);
    const __m256 halves[] = {_mm512_castps512_ps256((__m512)value),
                             _mm512_extractf32x8_ps((__m512)value, 1)};
    for (int64_t half = 0; half < 2; half++) {
        int64_t *address = base + span.first + 8 * half;
        const __mmask8 present = (__mmask8)(lanes >> 8 * half);
        __m512i sum = _mm512_cvtps_epi64(halves[half]);
        if (!overwrites)
            sum += _mm512_maskz_loadu_epi64(present, address);
        _mm512_mask_storeu_epi64(address, present, sum);
    }
}

XL_INLINE xl_pack xl_load_wholes(const int64_t *base, xl_span span) {
    const unsigned lanes = _bzhi_u32(~0U, span.count);
    const __m512i low = _mm512_maskz_loadu_epi64((__mmask8)lanes, base + span.first);
    const __m512i high = _mm512_maskz_loadu_epi64((__mmask8)(lanes >> 8), base + span.first + 8);
    return (xl_pack)_mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtepi64_ps(low)),
                                       _mm512_cvtepi64_ps(high), 1);
}

#else

XL_INLINE void xl_add_wholes(int64_t *base, xl_span span, xl_pack value, bool overwrites) {
    XL_FOR_LANES (lane, span)
        base[span.first + lane] = llrintf(value[lane]) + (overwrites ? 0 : base[span.first + lane]);
}

XL_INLINE xl_pack xl_load_wholes(const int64_t *base, xl_span span) {
    xl_pack value = {0};
    XL_FOR_LANES (lane, span)
        value[lane] = (float)base[span.first + lane];
    return value;
}

#endif

XL_INLINE xl_pack xl_sqrt(xl_pack value) {
    for (int lane = 0; lane < XL_LANES; lane++)
        value[lane] = sqrtf(value[lane]);
    return value;
}

// 2^n exp(r) with |r| <= ln(2) / 2, within two units in the last place. A call into a vector
// library would spill every register of the loop around it.
XL_INLINE xl_pack xl_exp(xl_pack x) {

#if XL_LANES == 16
    x = (xl_pack)_mm512_min_ps((__m512)xl_splat(128),
                               _mm512_max_ps((__m512)xl_splat(-128), (__m512)x)); // keeps a NaN
#endif
    const xl_pack shifter = xl_splat(0x1.8p23F); // adding it leaves a whole number in the low bits
    const xl_pack shifted = x * (float)M_LOG2E + shifter;
    const xl_pack n = shifted - shifter;
    const float ln2_head = 0x1.62ep-1F; // short enough that n times it is exact
    const xl_pack r = x - n * ln2_head - n * (float)(M_LN2 - ln2_head);
    xl_pack series = r * (1.0F / 5040) + 1.0F / 720;
    static const float terms[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    for (int i = 0; i < 6; i++)
        series = series * r + terms[i];

#if XL_LANES == 16
    return (xl_pack)_mm512_scalef_ps((__m512)series, (__m512)n);
#else
    const xl_pack power = (xl_pack)(((xl_words)shifted + 127) << 23);
    return xl_select(x < xl_splat(-87), xl_splat(0),
                     xl_select(x > xl_splat(88), xl_splat(INFINITY), series * power));
#endif
}

XL_INLINE xl_pack xl_logarithm(xl_pack value) {
    for (int lane = 0; lane < XL_LANES; lane++)
        value[lane] = logf(value[lane]);
    return value;
}

XL_INLINE xl_pack xl_shuffle(xl_pack value, xl_mask sources) {
#ifdef __clang__
    xl_pack shuffled;
    for (int lane = 0; lane < XL_LANES; lane++)
        shuffled[lane] = value[sources[lane]];
    return shuffled;
#else
    return __builtin_shuffle(value, sources);
#endif
}

// Each lane's partner at a distance, for reductions in a tree.
XL_INLINE xl_pack xl_swap_lanes(xl_pack value, int distance) {
    return xl_shuffle(value, __builtin_convertvector(xl_lane_numbers(), xl_mask) ^ distance);
}

XL_INLINE bool xl_any_set(xl_words words) {
#if XL_LANES == 16
    return _mm512_test_epi32_mask((__m512i)words, (__m512i)words);
#elif XL_LANES == 8
    return !_mm256_testz_si256((__m256i)words, (__m256i)words);
#else
    return words[0] | words[1] | words[2] | words[3];
#endif
}

// One load and one shuffle. The window lies where the places go from an end that is no gap.
XL_INLINE bool xl_pick_nearby(xl_dtype dtype, const void *line, int64_t length,
                              const int32_t *places, int32_t gap, xl_span span, xl_pack *pack) {
    places += span.first;
    const int last = span.count - 1;
    const int64_t end = places[0] == gap ? places[last] : places[0];
    const int64_t inner = places[places[0] == gap ? xl_max(last - 1, 0) : xl_min(last, 1)];
    const int32_t start = (int32_t)xl_max(inner < end ? end - (XL_LANES - 1) : end, 0);
    const xl_mask wanted = (xl_mask)xl_read_words(places, 4, span.count);
    const xl_mask kept = (wanted == gap) | (xl_lane_numbers() > (float)last);
    const xl_mask near = (wanted - start) & ~kept;
    if (xl_any_set((xl_words)near / XL_LANES))
        return false;
    const xl_pack window = xl_load(dtype, line, 0, xl_span_at(start, length));
    *pack = xl_select(kept, *pack, xl_shuffle(window, near));
    return true;
}

XL_INLINE void xl_prefetch(const void *address, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += 64)
        __builtin_prefetch((const char *)address + done);
}

XL_INLINE float xl_row_sum(xl_pack value) {
#pragma GCC unroll 4
    for (int distance = XL_LANES / 2; distance > 0; distance /= 2)
        value += xl_swap_lanes(value, distance);
    return value[0];
}

XL_INLINE float xl_row_max(xl_pack value) {
#pragma GCC unroll 4
    for (int distance = XL_LANES / 2; distance > 0; distance /= 2) {
        const xl_pack other = xl_swap_lanes(value, distance);
        value = xl_select(other > value, other, value);
    }
    return value[0];
}

XL_INLINE xl_pack xl_column_sum(xl_pack value) {
    return value;
}

XL_INLINE bool xl_leads_row(void) {
    return true;
}

XL_INLINE bool xl_leads_column(void) {
    return true;
}

// Small integer and bit helpers that compile for the host and for kernels.
#pragma once

#include <stdint.h>
#include <string.h>

// A back end whose kernels need another qualifier defines this first.
#ifndef XL_INLINE
#define XL_INLINE static inline __attribute__((always_inline))
#endif

XL_INLINE int64_t xl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

XL_INLINE int64_t xl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

XL_INLINE int64_t xl_divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

XL_INLINE int64_t xl_round_up(int64_t value, int64_t multiple) {
    return xl_divide_up(value, multiple) * multiple;
}

// Where part `index` begins when `count` things are cut into `parts` nearly equal runs.
XL_INLINE int64_t xl_share_begin(int64_t count, int64_t index, int64_t parts) {
    return count / parts * index + xl_min(index, count % parts);
}

// Divides numbers below 2^31 with a multiplication and a shift.
typedef struct {
    uint32_t value, multiplier, shift;
} xl_divisor;

XL_INLINE xl_divisor xl_make_divisor(int64_t value) {
    xl_divisor divisor = {(uint32_t)value, 0, 31};
    while (((int64_t)1 << (divisor.shift - 31)) < value)
        divisor.shift++;
    divisor.multiplier = (uint32_t)((((uint64_t)1 << divisor.shift) + value - 1) / value);
    return divisor;
}

XL_INLINE int32_t xl_divide(int64_t number, xl_divisor divisor) {
    return (int32_t)((uint64_t)(uint32_t)number * divisor.multiplier >> divisor.shift);
}

XL_INLINE float xl_from_bf16(uint16_t half) {
    const uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Rounds to nearest, ties to even.
XL_INLINE uint16_t xl_to_bf16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const bool not_a_number = (bits & 0x7fffffff) > 0x7f800000;
    return not_a_number ? 0x7fc0 : (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

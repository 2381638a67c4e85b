// Plain loops for any bytes, and AVX2 for the bulk of the usual ones.
#include "worker/data/transforms/resize_bytes.h"

#include "worker/data/transforms/pixels.h"

XL_INLINE uint8_t weigh_bytes(const xl_taps *taps, int64_t output, const uint8_t *first,
                              int64_t step) {
    const int16_t *weights = taps->fixed + output * taps->width;
    int32_t sum = 1 << (taps->precision - 1);
    for (int tap = 0; tap < taps->counts[output]; tap++)
        sum += weights[tap] * first[tap * step];
    return (uint8_t)xl_min(xl_max(sum >> taps->precision, 0), 255);
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum { LINES = 4, LOADED = 16 };

AVX2 XL_INLINE __m256i weight_pair(const int16_t *weights) {
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return _mm256_set1_epi32(pair);
}

// Four pixels of each of two lines, as the sums of their colours.
AVX2 XL_INLINE __m256i weigh_pixels(const uint8_t *upper, const uint8_t *lower,
                                    const int16_t *weights) {
    const __m256i early = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1));
    const __m256i late = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1));
    const __m256i pixels = _mm256_loadu2_m128i((const void *)lower, (const void *)upper);
    return _mm256_add_epi32(
        _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, early), weight_pair(weights)),
        _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, late), weight_pair(weights + 2)));
}

// Writes a byte too many after each pixel, which the next one covers.
AVX2 XL_INLINE void across_lines(const uint8_t *const from[LINES], uint8_t *const to[LINES],
                                 const xl_taps taps, int64_t count, int64_t width) {
    const __m256i half = _mm256_set1_epi32(1 << (taps.precision - 1));
    const __m256i shift = _mm256_set1_epi32(taps.precision);
    for (int64_t x = 0; x < count; x++) {
        __m256i upper = half;
        __m256i lower = half;
        for (int64_t tap = 0; tap < width; tap += XL_TAP_GROUP) {
            const int64_t at = 3 * (taps.firsts[x] + tap);
            const int16_t *weights = taps.fixed + x * width + tap;
            upper = _mm256_add_epi32(upper, weigh_pixels(from[0] + at, from[1] + at, weights));
            lower = _mm256_add_epi32(lower, weigh_pixels(from[2] + at, from[3] + at, weights));
        }
        const __m256i words =
            _mm256_packs_epi32(_mm256_srav_epi32(upper, shift), _mm256_srav_epi32(lower, shift));
        const __m256i bytes = _mm256_packus_epi16(words, words);
        const int32_t pixels[] = {_mm256_extract_epi32(bytes, 0), _mm256_extract_epi32(bytes, 4),
                                  _mm256_extract_epi32(bytes, 1), _mm256_extract_epi32(bytes, 5)};
        for (int line = 0; line < LINES; line++)
            memcpy(to[line] + 3 * x, &pixels[line], sizeof *pixels);
    }
}

// Returns how many columns it did: those for which no load or store leaves the line.
AVX2 static int32_t across_colours(const xl_image *from, const xl_image *to, const xl_taps *taps) {
    int32_t count = to->width - 1;
    while (count > 0 &&
           3 * ((int64_t)taps->firsts[count - 1] + taps->width - XL_TAP_GROUP) + LOADED >
               xl_line_values(from))
        count--;
    for (int y = 0; y < to->height; y += LINES) {
        const uint8_t *inputs[LINES];
        uint8_t *outputs[LINES];
        for (int line = 0; line < LINES; line++) {
            inputs[line] = xl_image_line(from, xl_min(y + line, to->height - 1));
            outputs[line] = xl_image_line(to, xl_min(y + line, to->height - 1));
        }
        if (taps->width == XL_TAP_GROUP)
            across_lines(inputs, outputs, *taps, count, XL_TAP_GROUP);
        else
            across_lines(inputs, outputs, *taps, count, taps->width);
    }
    return count;
}

AVX2 XL_INLINE __m256i down_vector(const uint8_t *from, int64_t stride, const int16_t *weights,
                                   int count, int precision) {
    const __m256i zero = _mm256_setzero_si256();
    __m256i sums[4];
    for (int part = 0; part < 4; part++)
        sums[part] = _mm256_set1_epi32(1 << (precision - 1));
    for (int tap = 0; tap < count; tap += 2) {
        const __m256i upper = _mm256_loadu_si256((const void *)(from + tap * stride));
        const __m256i lower =
            _mm256_loadu_si256((const void *)(from + xl_min(tap + 1, count - 1) * stride));
        const __m256i pairs[] = {_mm256_unpacklo_epi8(upper, lower),
                                 _mm256_unpackhi_epi8(upper, lower)};
        for (int part = 0; part < 4; part++) {
            const __m256i words = part % 2 ? _mm256_unpackhi_epi8(pairs[part / 2], zero)
                                           : _mm256_unpacklo_epi8(pairs[part / 2], zero);
            sums[part] =
                _mm256_add_epi32(sums[part], _mm256_madd_epi16(words, weight_pair(weights + tap)));
        }
    }
    for (int part = 0; part < 4; part++)
        sums[part] = _mm256_srav_epi32(sums[part], _mm256_set1_epi32(precision));
    return _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]),
                               _mm256_packs_epi32(sums[2], sums[3]));
}

// The last vector overlaps the one before it.
AVX2 static void down_line(const uint8_t *from, int64_t stride, uint8_t *to, int64_t bytes,
                           const xl_taps taps, int64_t y) {
    const int count = taps.counts[y];
    for (int64_t done = 0; done < bytes; done += (int64_t)sizeof(__m256i)) {
        const int64_t at = xl_min(done, bytes - (int64_t)sizeof(__m256i));
        _mm256_storeu_si256(
            (void *)(to + at),
            down_vector(from + at, stride, taps.fixed + y * taps.width, count, taps.precision));
    }
}

static int32_t bulk_across(const xl_image *from, const xl_image *to, const xl_taps *taps) {
    return from->channels == 3 && __builtin_cpu_supports("avx2") ? across_colours(from, to, taps)
                                                                 : 0;
}

static int64_t bulk_down(const uint8_t *from, int64_t stride, uint8_t *to, int64_t bytes,
                         const xl_taps *taps, int64_t y) {
    if (bytes < (int64_t)sizeof(__m256i) || !__builtin_cpu_supports("avx2"))
        return 0;
    down_line(from, stride, to, bytes, *taps, y);
    return bytes;
}
#else
#define bulk_across(...) 0
#define bulk_down(...) 0
#endif

XL_INLINE void across_line(const uint8_t *from, uint8_t *restrict to, const xl_taps taps,
                           int32_t begin, int64_t channels) {
    for (int64_t x = begin; x < taps.outputs; x++)
        for (int64_t c = 0; c < channels; c++)
            to[x * channels + c] =
                weigh_bytes(&taps, x, from + taps.firsts[x] * channels + c, channels);
}

void xl_resize_bytes_across(const xl_image *from, const xl_image *to, const xl_taps *taps) {
    const int32_t done = bulk_across(from, to, taps);
    for (int y = 0; y < to->height; y++)
        if (to->channels == 1)
            across_line(xl_image_line(from, y), xl_image_line(to, y), *taps, done, 1);
        else
            across_line(xl_image_line(from, y), xl_image_line(to, y), *taps, done, to->channels);
}

void xl_resize_bytes_down(const xl_image *from, int32_t top, const xl_image *to,
                          const xl_taps *taps) {
    const int64_t bytes = xl_line_values(to);
    for (int y = 0; y < to->height; y++) {
        const uint8_t *first = xl_image_line(from, taps->firsts[y] - top);
        uint8_t *restrict line = xl_image_line(to, y);
        for (int64_t i = bulk_down(first, from->stride, line, bytes, taps, y); i < bytes; i++)
            line[i] = weigh_bytes(taps, y, first + i, from->stride);
    }
}

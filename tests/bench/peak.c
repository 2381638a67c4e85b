// Prints the most operations a second that all threads' vector units reach: peak fp32|bf16.
// Prints 0 for bf16 where the processor has no instruction for it. Build it with -march=native.
#include <omp.h>
#include <stdio.h>
#include <string.h>

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

// Enough independent sums to hide the latency, and few enough to stay in registers.
enum { SUMS = LANES == 16 ? 24 : 12, ROUNDS = 1 << 22, TRIES = 8 };

typedef float pack __attribute__((vector_size(4 * LANES)));

static volatile float unknown; // to the compiler

static inline pack multiply_add(pack sum, pack factor, int bf16) {
#ifdef __AVX512BF16__
    if (bf16)
        return _mm512_dpbf16_ps(sum, (__m512bh)factor, (__m512bh)factor);
#endif
    return sum * factor + factor;
}

static inline __attribute__((always_inline)) void work(int bf16) {
    const pack factor = (pack){0} + unknown + 0.5F;
    pack sums[SUMS];
#pragma GCC unroll 24
    for (int i = 0; i < SUMS; i++)
        sums[i] = factor + unknown;
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < SUMS; i++)
            sums[i] = multiply_add(sums[i], factor, bf16);
    }
#pragma GCC unroll 24
    for (int i = 0; i < SUMS; i++) {
        const volatile pack kept = sums[i];
        (void)kept;
    }
}

int main(int count, char **words) {
    const int bf16 = count > 1 && strcmp(words[1], "bf16") == 0;
#ifndef __AVX512BF16__
    if (bf16)
        return puts("0") < 0;
#endif
    const double operations = (bf16 ? 4.0 : 2.0) * LANES * SUMS * ROUNDS * omp_get_max_threads();
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        const double begin = omp_get_wtime();
#pragma omp parallel
        if (bf16)
            work(1);
        else
            work(0);
        const double rate = operations / (omp_get_wtime() - begin);
        best = rate > best ? rate : best;
    }
    return printf("%.0f\n", best) < 0;
}

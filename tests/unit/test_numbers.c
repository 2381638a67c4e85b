// The arithmetic that every result rests on: Philox, the shuffle, division and bf16 rounding.
#include <math.h>

#include "core/permutation.h"
#include "tests/unit/support.h"

// The known answers that Philox4x32-10's authors publish. The last also fixes which coordinate of
// a draw goes where.
static void philox_gives_the_known_answers(void **state) {
    const xl_random_words zeros = xl_random_block((xl_draw){0}, 0);
    assert_memory_equal(zeros.v, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}),
                        16);
    const xl_draw pi = {
        .seed = 0x299f31d0a4093822, .stream = 0x03707344, .time = 0x13198a2e, .sample = 0x85a308d3};
    const uint32_t expected[] = {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
    for (uint32_t i = 0; i < 4; i++)
        assert_int_equal(xl_random_word(pi, 4 * 0x243f6a88U + i), expected[i]);
}

static void the_unit_interval_leaves_out_one(void **state) {
    assert_true(xl_unit_interval(0) == 0);
    assert_true(xl_unit_interval(0x80000000) == 0.5f);
    assert_true(xl_unit_interval(UINT32_MAX) == nextafterf(1, 0));
}

static void a_permutation_reaches_each_index_once(void **state) {
    const int64_t counts[] = {1, 2, 3, 255, 256, 257, 1025, 60000};
    for (int i = 0; i < XL_COUNT_OF(counts); i++) {
        const xl_permutation order = xl_make_permutation((xl_draw){.seed = i}, counts[i]);
        bool *seen = XL_NEW_ARRAY(test_arena, bool, counts[i]);
        for (int64_t position = 0; position < counts[i]; position++) {
            const int64_t index = xl_permute(&order, position);
            assert_in_range(index, 0, counts[i] - 1);
            assert_false(seen[index]);
            seen[index] = true;
        }
    }
}

// Counts which two samples come first, so that it also sees neighbours that stay together.
static void assert_uniform_pairs(int64_t count) {
    const int64_t pairs = count * (count - 1);
    const int64_t expected = 20;
    int *tally = XL_NEW_ARRAY(test_arena, int, count *count);
    for (uint32_t epoch = 0; epoch < expected * pairs; epoch++) {
        const xl_permutation order = xl_make_permutation((xl_draw){.time = epoch}, count);
        tally[xl_permute(&order, 0) * count + xl_permute(&order, 1)]++;
    }
    double chi_squared = 0;
    for (int64_t cell = 0; cell < count * count; cell++)
        if (cell / count != cell % count)
            chi_squared += pow((double)(tally[cell] - expected), 2) / (double)expected;
    const double freedom = (double)pairs - 1;
    assert_true(fabs(chi_squared - freedom) < 4 * sqrt(2 * freedom)); // four standard deviations
}

static void permutations_are_uniform(void **state) {
    assert_uniform_pairs(5);
    assert_uniform_pairs(70);
}

// A wrong multiplier shows first just below a multiple of the divisor, near the largest number.
static void assert_exact_division(int64_t value) {
    const xl_divisor divisor = xl_make_divisor(value);
    const int64_t last_multiple = INT32_MAX / value * value;
    const int64_t numbers[] = {0, value - 1, value, last_multiple - 1, last_multiple, INT32_MAX};
    for (int i = 0; i < XL_COUNT_OF(numbers); i++)
        assert_int_equal(xl_divide(numbers[i], divisor), numbers[i] / value);
}

static void division_by_multiplying_is_exact(void **state) {
    for (int64_t value = 1; value < 70000; value++) {
        assert_exact_division(value);
        assert_exact_division(1 + xl_random_word((xl_draw){0}, value) % INT32_MAX);
    }
    for (int bits = 1; bits < 31; bits++)
        for (int offset = -1; offset <= 1; offset++)
            assert_exact_division(((int64_t)1 << bits) + offset);
    assert_exact_division(INT32_MAX);
}

static void bf16_rounds_to_nearest_and_ties_to_even(void **state) {
    const uint16_t infinity = 0x7f80;
    for (uint16_t below = 0; below < infinity; below++) {
        const float low = xl_from_bf16(below);
        const float half_gap = ldexpf(1, (low < 0x1p-126f ? -126 : ilogbf(low)) - 8);
        const float middle = low + half_gap;
        assert_int_equal(xl_to_bf16(low), below);
        assert_int_equal(xl_to_bf16(nextafterf(middle, 0)), below);
        assert_int_equal(xl_to_bf16(middle), below + below % 2);
        assert_int_equal(xl_to_bf16(-nextafterf(middle, INFINITY)), 0x8000 | (below + 1));
    }
    assert_int_equal(xl_to_bf16(1), 0x3f80);
    assert_int_equal(xl_to_bf16(INFINITY), infinity);
    assert_true(isnan(xl_from_bf16(xl_to_bf16(nanf("0x3fffff")))));
}

int run_numbers_tests(void) {
    const struct CMUnitTest numbers[] = {
        TEST(philox_gives_the_known_answers),        TEST(the_unit_interval_leaves_out_one),
        TEST(a_permutation_reaches_each_index_once), TEST(permutations_are_uniform),
        TEST(division_by_multiplying_is_exact),      TEST(bf16_rounds_to_nearest_and_ties_to_even),
    };
    return cmocka_run_group_tests(numbers, NULL, NULL);
}

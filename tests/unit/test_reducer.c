// The MPI reducer. Runs under mpirun; a rank whose test fails ends the job, so that none waits.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectives/reducer.h"
#include "collectives/world.h"
#include "core/array.h"
#include "core/numbers.h"
#include "tests/unit/support.h"

static xl_reducer *reducer;

typedef struct {
    xl_array array; // followed by one more element, which no sum may touch
    uint32_t seed;
} sum;

// Fills all of a float's or a double's digits, so that the order of additions shows.
static double addend(const sum *self, int rank, int64_t index) {
    const double value = (uniform(self->seed, rank, index) - 0.5) / 3;
    return self->array.dtype == XL_F64 ? value : (float)value;
}

static sum start_sum(int64_t count, xl_dtype dtype) {
    static uint32_t started;
    void *data = xl_alloc(test_arena, (count + 1) * xl_dtype_bytes(dtype));
    const sum self = {{dtype, XL_SHAPE(count), data}, started++};
    for (int64_t i = 0; i <= count; i++)
        if (dtype == XL_F64)
            ((double *)data)[i] = addend(&self, xl_world()->rank, i);
        else
            ((float *)data)[i] = (float)addend(&self, xl_world()->rank, i);
    assert_ok(reducer->start(reducer, data, count, dtype));
    return self;
}

static void assert_summed(const sum *self) {
    const int ranks = xl_world()->size;
    const int64_t count = self->array.shape.size[0];
    const double epsilon = self->array.dtype == XL_F64 ? DBL_EPSILON : FLT_EPSILON;
    for (int64_t i = 0; i < count; i++) {
        double expected = 0;
        double magnitude = 0;
        for (int rank = 0; rank < ranks; rank++) {
            const double value = addend(self, rank, i);
            expected += value;
            magnitude += fabs(value);
        }
        assert_true(fabs(xl_array_value(&self->array, i) - expected) <=
                    ranks * epsilon * magnitude);
    }
    assert_true(xl_array_value(&self->array, count) == addend(self, xl_world()->rank, count));
    xl_bytes first_rank = {self->array.data, xl_array_bytes(&self->array)};
    assert_ok(xl_world_broadcast(test_arena, &first_rank));
    assert_int_equal(memcmp(self->array.data, first_rank.data, first_rank.size), 0);
}

// Around a cache line, a chunk of 512 KiB, and the four chunks that the window holds.
static void sums_of_any_size_give_every_rank_the_same_bits(void **state) {
    const int64_t counts[] = {1, 2, 7, 16, 17, 81, 1000, 65535, 65536, 131072, 131073, 700001};
    for (int i = 0; i < 2 * XL_COUNT_OF(counts); i++) {
        const sum one = start_sum(counts[i / 2], i % 2 ? XL_F64 : XL_F32);
        assert_ok(reducer->finish(reducer));
        assert_summed(&one);
    }
}

static void many_sums_may_be_pending_while_ranks_drift(void **state) {
    enum { SUMS = 150 };
    const int rank = xl_world()->rank;
    sum sums[SUMS];
    for (int i = 0; i < SUMS; i++) {
        const int64_t count = i % 50 == 7 ? 300000 : 1 + (int64_t)(3000 * uniform(0, 0, i));
        sums[i] = start_sum(count, i % 3 ? XL_F32 : XL_F64);
        if (uniform(1, rank, i) < 0.05f)
            usleep(2000);
        if (rank > 0 && uniform(2, rank, i) < 0.5f) // rank 0 lets its queue fill up
            assert_ok(reducer->progress(reducer));
    }
    assert_ok(reducer->finish(reducer));
    for (int i = 0; i < SUMS; i++)
        assert_summed(&sums[i]);
}

// Batch norm's pattern: each small sum is needed at once.
static void sums_may_follow_each_other_closely(void **state) {
    const int ranks = xl_world()->size;
    for (int round = 0; round < 100; round++) {
        double value = round + xl_world()->rank;
        assert_ok(reducer->start(reducer, &value, 1, XL_F64));
        assert_ok(reducer->finish(reducer));
        assert_int_equal(value, ranks * round + ranks * (ranks - 1) / 2);
    }
}

// Small whole numbers, whose sums bf16 holds exactly in any order.
static void bf16_values_are_summed(void **state) {
    enum { COUNT = 300001 };
    const int ranks = xl_world()->size;
    uint16_t *values = XL_NEW_ARRAY(test_arena, uint16_t, COUNT);
    for (int64_t i = 0; i < COUNT; i++)
        values[i] = xl_to_bf16((float)(i % 23 - 11 + xl_world()->rank));
    assert_ok(reducer->start(reducer, values, COUNT, XL_BF16));
    assert_ok(reducer->finish(reducer));
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal((int)xl_from_bf16(values[i]),
                         ranks * (i % 23 - 11) + ranks * (ranks - 1) / 2);
}

// Past 2^53, where a double would lose the low bits.
static int64_t whole_addend(int rank, int64_t index) {
    return (index % 2 ? -1 : 1) * (((int64_t)1 << 59) + 3 * index + rank);
}

static void whole_numbers_are_summed_exactly(void **state) {
    enum { COUNT = 70001 };
    int64_t *values = XL_NEW_ARRAY(test_arena, int64_t, COUNT);
    for (int64_t i = 0; i < COUNT; i++)
        values[i] = whole_addend(xl_world()->rank, i);
    assert_ok(reducer->start(reducer, values, COUNT, XL_I64));
    assert_ok(reducer->finish(reducer));
    for (int64_t i = 0; i < COUNT; i++) {
        for (int rank = 0; rank < xl_world()->size; rank++)
            values[i] -= whole_addend(rank, i);
        assert_int_equal(values[i], 0);
    }
}

static void copies_may_be_pending_among_sums(void **state) {
    enum { PART = 1001, GATHERS = 2 };
    const int64_t count = (int64_t)PART * xl_world()->size;
    const int64_t own = (int64_t)PART * xl_world()->rank;
    const sum before = start_sum(300000, XL_F32);
    double *values = XL_NEW_ARRAY(test_arena, double, GATHERS *count);
    for (int64_t first = 0; first < GATHERS * count; first += count) {
        for (int64_t i = first + own; i < first + own + PART; i++)
            values[i] = (double)i + 0.5;
        assert_ok(reducer->gather(reducer, values + first, count, XL_F64));
    }
    int64_t sent = xl_world()->rank;
    assert_ok(reducer->broadcast(reducer, &sent, 1, XL_I64, 1));
    assert_ok(reducer->finish(reducer));
    assert_int_equal(sent, 1);
    assert_summed(&before);
    for (int64_t i = 0; i < GATHERS * count; i++)
        assert_true(values[i] == (double)i + 0.5);
}

int run_reducer_tests(void) {
    const struct CMUnitTest mpi_reducer[] = {
        TEST(sums_of_any_size_give_every_rank_the_same_bits),
        TEST(many_sums_may_be_pending_while_ranks_drift),
        TEST(sums_may_follow_each_other_closely),
        TEST(bf16_values_are_summed),
        TEST(whole_numbers_are_summed_exactly),
        TEST(copies_may_be_pending_among_sums),
    };
    if (!xl_started_by_launcher()) {
        print_error("start this group with mpirun\n");
        return 1;
    }
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    xl_arena *arena = xl_arena_new();
    assert_ok(xl_world_start());
    assert_ok(xl_open_mpi_reducer(arena, &reducer));
    const int failures = cmocka_run_group_tests(mpi_reducer, NULL, NULL);
    xl_arena_free(arena);
    xl_world_stop();
    return failures;
}

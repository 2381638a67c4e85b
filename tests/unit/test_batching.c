// Which samples each step, rank and pass takes.
#include "tests/unit/trial.h"
#include "worker/data/batching.h"

// Appends one rank's samples to the `taken` that the step has in `order`, and returns the new
// count.
static int64_t take(const xl_batching *batching, int64_t step, int64_t *order, int64_t taken) {
    const xl_step_shape shape = xl_batching_shape(batching);
    xl_pass *passes = XL_NEW_ARRAY(test_arena, xl_pass, shape.passes);
    int64_t *samples = XL_NEW_ARRAY(test_arena, int64_t, (shape.passes * shape.capacity));
    xl_assign_batch(batching, step, passes, samples);
    for (int i = 0; i < shape.passes; i++) {
        const xl_pass *pass = &passes[i];
        assert_int_equal(pass->index, i);
        assert_int_equal(pass->batch_rows, xl_batch_rows(batching, step));
        assert_in_range(pass->rows, 0, shape.capacity);
        if (pass->rows == 0)
            continue;
        assert_int_equal(pass->first_position, taken);
        assert_true(taken + pass->rows <= pass->batch_rows);
        if (batching->micro_batch_size) // the same micro-batches at any rank count
            assert_int_equal(pass->rows,
                             xl_min(batching->micro_batch_size, pass->batch_rows - taken));
        memcpy(order + taken, samples + i * shape.capacity, pass->rows * sizeof *order);
        taken += pass->rows;
    }
    return taken;
}

// The epoch's samples by step, rank and pass, then -1 for each that it drops.
static int64_t *epoch_order(xl_batching batching, int64_t epoch) {
    int64_t *order = XL_NEW_ARRAY(test_arena, int64_t, batching.samples);
    memset(order, -1, batching.samples * sizeof *order);
    const int64_t steps = xl_batches_per_epoch(&batching);
    for (int64_t i = 0; i < steps; i++) {
        int64_t taken = 0;
        for (batching.rank = 0; batching.rank < batching.ranks; batching.rank++)
            taken = take(&batching, epoch * steps + i, order + i * batching.batch_size, taken);
        assert_int_equal(taken, xl_batch_rows(&batching, epoch * steps + i));
    }
    return order;
}

static void assert_each_sample_once(const int64_t *order, int64_t samples) {
    bool *seen = XL_NEW_ARRAY(test_arena, bool, samples);
    for (int64_t i = 0; i < samples; i++) {
        assert_in_range(order[i], 0, samples - 1);
        assert_false(seen[order[i]]);
        seen[order[i]] = true;
    }
}

static void any_split_takes_each_sample_once_in_the_same_order(void **state) {
    const int64_t batch_sizes[] = {1, 2, 7, 12, 36, 37, 50};
    const int64_t micro_sizes[] = {0, 1, 3, 5, 12, 64};
    xl_batching batching = {.samples = 37, .batch_size = 37, .shuffle = true, .ranks = 1};
    const int64_t *expected = epoch_order(batching, 2);
    assert_each_sample_once(expected, batching.samples);
    for (batching.ranks = 1; batching.ranks <= 9; batching.ranks++)
        for (int size = 0; size < XL_COUNT_OF(batch_sizes); size++)
            for (int micro = 0; micro < XL_COUNT_OF(micro_sizes); micro++) {
                batching.batch_size = batch_sizes[size];
                batching.micro_batch_size = micro_sizes[micro];
                assert_memory_equal(epoch_order(batching, 2), expected, 37 * sizeof *expected);
            }
}

static void the_seed_and_the_epoch_change_the_order(void **state) {
    xl_batching batching = {.samples = 37, .batch_size = 8, .shuffle = true, .ranks = 2};
    const int64_t *first = epoch_order(batching, 0);
    assert_memory_not_equal(epoch_order(batching, 1), first, 37 * sizeof *first);
    batching.seed = (uint64_t)1 << 40;
    assert_memory_not_equal(epoch_order(batching, 0), first, 37 * sizeof *first);
}

static void drop_last_leaves_out_only_the_short_batch(void **state) {
    const xl_batching batching = {.samples = 37, .batch_size = 8, .drop_last = true, .ranks = 3};
    const int64_t *order = epoch_order(batching, 1);
    for (int64_t i = 0; i < batching.samples; i++)
        assert_int_equal(order[i], i < 32 ? i : -1);
}

// A trial takes its samples last to first, and the cases' token i has the value i + 50.
static void assert_token_windows(void **state) {
    const op_case *row = *state;
    const bool labels = strstr(row->name, "labels");
    const int64_t starts[] = {159, 122, 85, 38, 1};
    const trial *run = start_trial(row, (trial_settings){.spare_rows = 1});
    run_step(run, run->training);
    const xl_array batch = read_values(run, &run->watched);
    const int64_t length = batch.shape.size[1];
    for (int64_t i = 0; i < xl_elements(batch.shape); i++) {
        int64_t expected = labels ? XL_NO_LABEL : 0;
        if (i / length < XL_COUNT_OF(starts))
            expected = starts[i / length] + i % length + labels + 50;
        assert_int_equal(((const int32_t *)batch.data)[i], expected);
    }
}

static bool gathers_tokens(const op_case *row) {
    return strstr(row->name, "gather_token_");
}

int run_batching_tests(void) {
    const struct CMUnitTest batching[] = {
        TEST(any_split_takes_each_sample_once_in_the_same_order),
        TEST(the_seed_and_the_epoch_change_the_order),
        TEST(drop_last_leaves_out_only_the_short_batch),
    };
    return cmocka_run_group_tests(batching, NULL, NULL) +
           run_on_cases("token windows", assert_token_windows, gathers_tokens);
}

// Gradient buckets: how they are cut, and when a compiled step sends them.
#include "collectives/buckets.h"
#include "tests/unit/trial.h"

// Completes the buffer in equal pieces, and checks that the buckets tile it.
static int count_buckets(int64_t total, int64_t piece) {
    xl_bucket_cutter cutter = {.total = total};
    xl_bucket bucket = {0};
    int count = 0;
    for (int64_t complete = 0; complete < total;) {
        const int64_t sent = bucket.end;
        complete = xl_min(complete + piece, total);
        if (!xl_next_bucket(&cutter, complete, &bucket))
            continue;
        assert_int_equal(bucket.begin, sent);
        assert_int_equal(bucket.end, complete);
        count++;
    }
    assert_int_equal(bucket.end, total);
    assert_false(xl_next_bucket(&cutter, total, &bucket));
    return count;
}

static void bucket_sizes_follow_the_model(void **state) {
    const int64_t mebibyte = (1 << 20) / sizeof(float);
    assert_int_equal(count_buckets(1000, 7), 1);
    assert_int_equal(count_buckets(3 * mebibyte + 1, 1024), 4);
    assert_int_equal(count_buckets(64 * mebibyte, 1024), 8);
    assert_int_equal(count_buckets(16384 * mebibyte, mebibyte), 512);
}

// Stands in for the other ranks, and keeps what each sum held when it started.
typedef struct {
    xl_reducer interface;
    XL_LIST(xl_sum_args) started, copies;
} recorder;

static xl_status record_start(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype) {
    recorder *self = (recorder *)reducer;
    assert_int_equal(dtype, XL_F32);
    XL_PUSH(test_arena, self->started, {data, count});
    XL_PUSH(test_arena, self->copies,
            {xl_duplicate(test_arena, data, count * sizeof(float)), count});
    return XL_OK;
}

static xl_status finish_at_once(xl_reducer *reducer) {
    return XL_OK;
}

#define WIDE_LAYER "{_target_: Linear, out_features: 600}, ReLU, "

static trial *start_mlp(int passes) {
    const op_case row = {.input = {6, 600},
                         .layers = WIDE_LAYER WIDE_LAYER WIDE_LAYER,
                         .source = FLOAT_DATASET,
                         .passes = passes};
    return start_trial(xl_duplicate(test_arena, &row, sizeof row), (trial_settings){0});
}

static void the_first_sum_starts_before_the_backward_pass_ends(void **state) {
    const xl_program *program = &start_mlp(1)->training->program;
    bool started = false;
    int overlapped_products = 0;
    for (int i = 0; i < program->calls.count; i++) {
        const xl_call *call = program->calls.items[i];
        if (call->kind == XL_CALL_FINISH_SUMS)
            break;
        started |= call->kind == XL_CALL_START_SUM;
        overlapped_products += started && call->kind == XL_CALL_ROUTINE;
    }
    assert_int_equal(overlapped_products, 3); // two for the second layer, and one for the first
}

static void each_total_is_sent_once_and_only_when_final(void **state) {
    for (int passes = 1; passes <= 3; passes++) {
        const trial *run = start_mlp(passes);
        recorder sums = {.interface = {.start = record_start, .finish = finish_at_once}};
        run->device->reducer = &sums.interface;
        run_step(run, run->training);
        assert_int_equal(sums.started.count, 3);
        const xl_buffer *totals = run->training->lowering.totals;
        const float *next = xl_address(totals);
        for (int i = 0; i < sums.started.count; i++) {
            assert_ptr_equal(sums.started.items[i].data, next);
            assert_memory_equal(sums.copies.items[i].data, next,
                                sums.started.items[i].count * sizeof *next);
            next += sums.started.items[i].count;
        }
        assert_ptr_equal(next, (char *)xl_address(totals) + totals->bytes);
    }
}

int run_buckets_tests(void) {
    const struct CMUnitTest buckets[] = {
        TEST(bucket_sizes_follow_the_model),
        TEST(the_first_sum_starts_before_the_backward_pass_ends),
        TEST(each_total_is_sent_once_and_only_when_final),
    };
    return cmocka_run_group_tests(buckets, NULL, NULL);
}

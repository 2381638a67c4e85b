// Runs each case in two ways that must agree: on the losses, the gradients, running statistics and
// what an optimizer changes.
#include "tests/unit/random_cases.h"
#include "tests/unit/task_trial.h"

enum { STEPS = 3 };

// Bounds on the relative L2 error of each tensor. Sums taken in another order differ by some tens
// of fp32's 6e-8, and each bf16 value is off by up to 4e-3. Near a corner, that rounding sends the
// gradients of about one unit in a hundred another way, which shows as the square root of that.
static const double FP32_BOUND = 2e-5, BF16_BOUND = 2e-2, KINKED_BF16_BOUND = 0.15;
// An update is the difference of two fp32 weights that are up to 10,000 times its size.
static const double UPDATE_BOUND = 1e-3;

typedef enum { LOSS, GRADIENT, BUFFER, UPDATE } quantity;

typedef struct {
    const char *name;
    quantity kind;
    int64_t count;
    double *values;
} reading;

typedef XL_LIST(reading) readings;

static double *record(readings *all, const char *name, quantity kind, xl_array array) {
    static const char *const kinds[] = {"loss", "gradient", "values", "update"};
    reading added = {xl_format(test_arena, "%s of %s", kinds[kind], name), kind,
                     xl_elements(array.shape)};
    added.values = XL_NEW_ARRAY(test_arena, double, added.count);
    for (int64_t i = 0; i < added.count; i++)
        added.values[i] = xl_array_value(&array, i);
    XL_PUSH(test_arena, *all, added);
    return added.values;
}

static void record_loss(readings *all, const char *name, double loss) {
    record(all, name, LOSS, (xl_array){XL_F64, XL_SHAPE(1), &loss});
}

static readings observe(const trial *run) {
    readings all = {0};
    const int count = run->variables->all.count;
    xl_variable *const *variables = run->variables->all.items;
    xl_array *before = XL_NEW_ARRAY(test_arena, xl_array, count);
    for (int i = 0; i < count; i++)
        before[i] = read_values(run, variables[i]);
    record_loss(&all, "training", run_step(run, run->training));
    for (int i = 0; i < count; i++)
        if (xl_is_trained(variables[i]))
            record(&all, variables[i]->name, GRADIENT, read_gradient(run, variables[i]));
    if (run->row->watched)
        record(&all, run->watched.name, BUFFER, read_values(run, &run->watched));
    for (int step = 1; step < STEPS; step++)
        run_step(run, run->training);
    record_loss(&all, "evaluation", run_step(run, run->evaluation));
    if (run->row->task)
        record(&all, "the metrics", BUFFER, read_metrics(run));
    for (int i = 0; i < count; i++) {
        const bool updated = xl_is_trained(variables[i]);
        if (updated && !run->optimizer)
            continue;
        double *values = record(&all, variables[i]->name, updated ? UPDATE : BUFFER,
                                read_values(run, variables[i]));
        for (int64_t j = 0; updated && j < xl_elements(before[i].shape); j++)
            values[j] -= xl_array_value(&before[i], j);
    }
    return all;
}

// Past the end of `b`, the difference is from zero. With no `b`, this is the norm of `a`.
static double distance(const reading *a, const reading *b, int64_t count) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += pow(a->values[i] - (b && i < b->count ? b->values[i] : 0), 2);
    return sqrt(squares);
}

static void assert_agreement(readings actual, readings expected, double bound) {
    assert_int_equal(actual.count, expected.count);
    double largest_gradient = 0;
    for (const reading *next = expected.items; next < expected.items + expected.count; next++)
        if (next->kind == GRADIENT)
            largest_gradient = fmax(largest_gradient, distance(next, NULL, next->count));
    assert_true(largest_gradient > 0);
    for (int i = 0; i < expected.count; i++) {
        const reading *wanted = &expected.items[i];
        // Spare rows of the input must get no gradient, though they decay like any weight.
        const int64_t count = wanted->kind == GRADIENT ? actual.items[i].count : wanted->count;
        // Some gradients are zero but for rounding, such as that of a bias before a norm.
        const double scale = fmax(distance(wanted, NULL, wanted->count),
                                  wanted->kind == GRADIENT ? largest_gradient / 10 : 0);
        const double allowed = wanted->kind == UPDATE ? fmax(bound, UPDATE_BOUND) : bound;
        const double error = distance(&actual.items[i], wanted, count);
        if (!(error <= allowed * scale))
            fail_msg("the %s is off by %g, past the bound of %g", wanted->name, error / scale,
                     allowed);
    }
}

static void compare(const op_case *row, trial_settings tested, trial_settings reference) {
    const bool rounds = tested.dtype == XL_BF16;
    tested.coarse_values = reference.coarse_values = rounds;
    const readings expected = observe(start_trial(row, reference));
    const double bf16_bound = row->kinked ? KINKED_BF16_BOUND : BF16_BOUND;
    assert_agreement(observe(start_trial(row, tested)), expected,
                     rounds || row->rounds_update ? bf16_bound : FP32_BOUND);
}

// The back end under test; NULL for the CPU.
static const xl_backend *backend;

static void fusion_changes_nothing(void **state) {
    const op_case *row = *state;
    const trial *fused = start_trial(row, (trial_settings){backend});
    const trial *unfused = start_trial(row, (trial_settings){backend, .unfused = true});
    assert_true(fused->absorbed_ops > 0 || !row->fuses);
    assert_int_equal(unfused->absorbed_ops, 0);
    assert_agreement(observe(fused), observe(unfused), FP32_BOUND);
}

static bool fuses(const op_case *row) {
    return row->fuses;
}

static void recomputation_changes_nothing(void **state) {
    const trial *keeping = start_trial(*state, (trial_settings){backend});
    const trial *recomputing = start_trial(*state, (trial_settings){backend, .recomputes = true});
    assert_true(recomputing->training->program.calls.count >
                    keeping->training->program.calls.count ||
                !keeping->row->has_blocks);
    assert_agreement(observe(recomputing), observe(keeping), FP32_BOUND);
}

static bool has_blocks(const op_case *row) {
    return row->has_blocks;
}

// A wrong element order would suit the gradient that goes with it, so no other check shows one.
static void element_order_changes_nothing(void **state) {
    op_case *reordered = xl_duplicate(test_arena, *state, sizeof *reordered);
    reordered->layers = reordered->reordered_layers;
    assert_agreement(observe(start_trial(*state, (trial_settings){backend})),
                     observe(start_trial(reordered, (trial_settings){backend})), FP32_BOUND);
}

static void bf16_follows_fp32(void **state) {
    compare(*state, (trial_settings){backend, XL_BF16}, (trial_settings){backend});
}

static void spare_rows_change_nothing(void **state) {
    compare(*state, (trial_settings){backend, .spare_rows = 3}, (trial_settings){backend});
}

static void threads_change_nothing(void **state) {
    compare(*state, (trial_settings){.threads = 3}, (trial_settings){0});
}

static void any_ranks_changes_only_the_rounding(void **state) {
    compare(*state, (trial_settings){backend, .any_ranks = true}, (trial_settings){backend});
}

static void any_ranks_has_the_same_bits_on_more_threads(void **state) {
    for (xl_dtype dtype = XL_F32; dtype <= XL_BF16; dtype++) {
        trial_settings settings = {.dtype = dtype, .any_ranks = true};
        const readings one = observe(start_trial(*state, settings));
        settings.threads = 3;
        const readings three = observe(start_trial(*state, settings));
        for (int i = 0; i < one.count; i++)
            if (distance(&one.items[i], &three.items[i], one.items[i].count) != 0)
                fail_msg("the %s differs", one.items[i].name);
    }
}

static void cuda_matches_cpu_in_fp32(void **state) {
    compare(*state, (trial_settings){backend}, (trial_settings){0});
}

static void cuda_matches_cpu_in_bf16(void **state) {
    compare(*state, (trial_settings){backend, XL_BF16}, (trial_settings){.dtype = XL_BF16});
}

static int run_within_backend(void) {
    return run_on_cases("fused against unfused", fusion_changes_nothing, fuses) +
           run_on_cases("recomputed against kept", recomputation_changes_nothing, has_blocks) +
           run_on_cases("bf16 against fp32", bf16_follows_fp32, NULL) +
           run_on_cases("spare rows", spare_rows_change_nothing, NULL) +
           run_on_cases("fixed point against floating", any_ranks_changes_only_the_rounding, NULL);
}

int run_equivalence_tests(void) {
    return run_within_backend() + run_on_cases("threads", threads_change_nothing, NULL) +
           run_on_cases("threads under any_ranks", any_ranks_has_the_same_bits_on_more_threads,
                        NULL);
}

static bool is_on_cpu(const op_case *row) {
    return !backend;
}

static bool is_on_gpu(const op_case *row) {
    return backend;
}

int run_random_equivalence_tests(void) {
    static const case_check checks[] = {
        {"fused against unfused", fusion_changes_nothing},
        {"recomputed against kept", recomputation_changes_nothing},
        {"PyTorch's element order", element_order_changes_nothing},
        {"spare rows", spare_rows_change_nothing},
        {"fixed point against floating", any_ranks_changes_only_the_rounding},
        {"threads", threads_change_nothing, is_on_cpu},
        {"threads under any_ranks", any_ranks_has_the_same_bits_on_more_threads, is_on_cpu},
        {"CUDA against CPU", cuda_matches_cpu_in_fp32, is_on_gpu},
        {0},
    };
    return run_on_random_cases("random graphs in two ways", checks, 200);
}

int run_cuda_tests(void) {
    xl_arena *arena = xl_arena_new();
    xl_gpus gpus;
    const xl_status status = xl_load_cuda(arena, &backend, &gpus);
    xl_arena_free(arena);
    if (status != XL_OK || !backend) {
        print_error("%s\n", xl_error_message());
        return status == XL_OK ? SKIPPED : 1;
    }
    return run_on_cases("CUDA against CPU, fp32", cuda_matches_cpu_in_fp32, NULL) +
           run_on_cases("CUDA against CPU, bf16", cuda_matches_cpu_in_bf16, NULL) +
           run_within_backend() + run_random_equivalence_tests();
}

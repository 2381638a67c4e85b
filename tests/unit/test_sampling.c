// Samplers: their distributions, and that any position can be asked for at any time.
#include <math.h>

#include "tests/unit/support.h"
#include "worker/data/sampling/sampler.h"

enum { SAMPLES = 4, DRAWS = 40000 };

static const xl_order *open_order(const char *sampler) {
    static const int32_t labels[SAMPLES] = {2, 0, 2, -100};
    static const xl_samples data = {.targets = {XL_I32, {1, {SAMPLES}}, labels}};
    xl_order *order = XL_NEW(test_arena, xl_order);
    *order = (xl_order){.samples = SAMPLES, .data = &data};
    assert_ok(xl_open_order(test_arena, configure(&xl_sampler_kind, sampler), order));
    return order;
}

static void draw(const xl_order *order, int64_t epoch, int64_t first, int64_t count,
                 int64_t *samples) {
    xl_order_rows(order, false, order->length, (xl_positions){7, epoch, first, count}, samples);
}

// Within four deviations, over the pairs that open many epochs.
static void assert_first_pairs(const char *sampler, const double *weights, bool replacement) {
    const xl_order *order = open_order(sampler);
    int counts[SAMPLES][SAMPLES] = {0};
    for (int epoch = 0; epoch < DRAWS; epoch++) {
        int64_t pair[2];
        draw(order, epoch, 0, 2, pair);
        counts[pair[0]][pair[1]]++;
    }
    for (int a = 0; a < SAMPLES; a++)
        for (int b = 0; b < SAMPLES; b++) {
            const double second =
                replacement ? weights[b] : (a != b) * weights[b] / (1 - weights[a]);
            const double expected = DRAWS * weights[a] * second;
            if (fabs(counts[a][b] - expected) > 4 * sqrt(expected))
                fail_msg("%s drew %d, %d %d times, not %g", sampler, a, b, counts[a][b], expected);
        }
}

static void draws_have_their_probabilities(void **state) {
    const double even[] = {0.25, 0.25, 0.25, 0.25};
    const double uneven[] = {0.1, 0, 0.3, 0.6};
    assert_first_pairs("RandomSampler", even, false);
    assert_first_pairs("DistributedSampler", even, false);
    assert_first_pairs("{_target_: RandomSampler, replacement: true}", even, true);
    assert_first_pairs("{_target_: SubsetRandomSampler, indices: [3, 0, 1]}",
                       (double[]){1.0 / 3, 1.0 / 3, 0, 1.0 / 3}, false);
    assert_first_pairs("{_target_: WeightedRandomSampler, weights: [1, 0, 3, 6]}", uneven, true);
    assert_first_pairs("{_target_: WeightedRandomSampler, weights: [1, 0, 3, 6], "
                       "replacement: false, num_samples: 3}",
                       uneven, false);
    assert_first_pairs("{_target_: WeightedRandomSampler, weights: balanced}",
                       (double[]){0.25, 0.5, 0.25, 0}, true);
}

static void a_long_epoch_takes_all_samples_before_any_again(void **state) {
    const xl_order *order = open_order("{_target_: RandomSampler, num_samples: 42}");
    int64_t samples[42];
    draw(order, 3, 0, order->length, samples);
    int counts[SAMPLES] = {0};
    for (int i = 0; i < XL_COUNT_OF(samples); i++)
        assert_int_equal(counts[samples[i]]++, i / SAMPLES);
    assert_memory_not_equal(samples, samples + 20, 20 * sizeof *samples);
}

static void threads_may_ask_for_any_position_of_any_epoch(void **state) {
    enum { EPOCHS = 500 };
    static const char *const samplers[] = {
        "{_target_: RandomSampler, replacement: true}",
        "{_target_: SubsetRandomSampler, indices: [3, 0, 1, 1]}",
        "{_target_: WeightedRandomSampler, weights: [1, 2, 3, 6]}",
        "{_target_: WeightedRandomSampler, weights: [1, 2, 3, 6], replacement: false}"};
    for (int i = 0; i < XL_COUNT_OF(samplers); i++) {
        const xl_order *order = open_order(samplers[i]);
        int64_t in_order[EPOCHS][SAMPLES];
        int64_t scattered[EPOCHS][SAMPLES];
        for (int epoch = 0; epoch < EPOCHS; epoch++)
            draw(order, epoch, 0, SAMPLES, in_order[epoch]);
#pragma omp parallel for num_threads(SAMPLES)
        for (int position = 0; position < SAMPLES; position++)
            for (int epoch = EPOCHS - 1; epoch >= 0; epoch--)
                draw(order, epoch, position, 1, &scattered[epoch][position]);
        assert_memory_equal(scattered, in_order, sizeof in_order);
    }
}

int run_sampling_tests(void) {
    const struct CMUnitTest sampling[] = {
        TEST(draws_have_their_probabilities),
        TEST(a_long_epoch_takes_all_samples_before_any_again),
        TEST(threads_may_ask_for_any_position_of_any_epoch),
    };
    return cmocka_run_group_tests(sampling, NULL, NULL);
}

// SequentialSampler, RandomSampler, SubsetRandomSampler and DistributedSampler.
#include "worker/data/number_list.h"
#include "worker/data/sampling/sampler.h"

static void draw_in_sequence(const void *self, const xl_order *order, xl_positions at,
                             int64_t *samples) {
    xl_order_rows(NULL, false, order->samples, at, samples);
}

const xl_sampler_type xl_sequential_sampler = {
    .component = {&xl_sampler_kind, "SequentialSampler", .help = "The order of the data",
                  .size = sizeof(xl_object)},
    .draw = draw_in_sequence,
};

typedef struct {
    xl_object object;
    bool replacement;
    int64_t num_samples;
} random_sampler;

static const xl_option random_options[] = {
    XL_FLAG(random_sampler, replacement, "Each draw is independent of the others",
            .fallback = "false"),
    XL_NUM_SAMPLES_OPTION(random_sampler),
    {0},
};

static xl_status open_random(const void *sampler, xl_arena *arena, xl_order *order) {
    const random_sampler *self = sampler;
    if (self->num_samples != XL_UNSET)
        order->length = self->num_samples;
    return XL_OK;
}

static void draw_at_random(const void *sampler, const xl_order *order, xl_positions at,
                           int64_t *samples) {
    if (!((const random_sampler *)sampler)->replacement)
        xl_shuffle_positions(at, order->samples, samples);
    else
        for (int64_t i = 0; i < at.count; i++)
            samples[i] = (int64_t)(xl_position_uniform(at, i) * (double)order->samples);
}

const xl_sampler_type xl_random_sampler = {
    .component = {&xl_sampler_kind, "RandomSampler", .help = "A new order in each epoch",
                  .size = sizeof(random_sampler), .options = random_options},
    .open = open_random,
    .draw = draw_at_random,
};

typedef struct {
    xl_object object;
    xl_number_list indices;
} subset_sampler;

static const xl_option subset_options[] = {XL_INDICES(subset_sampler), {0}};

static xl_status open_subset(const void *sampler, xl_arena *arena, xl_order *order) {
    const subset_sampler *self = sampler;
    return xl_blame(xl_read_indices(arena, &self->indices, order->samples, &order->length,
                                    (int64_t **)&order->state),
                    self, "indices");
}

static void draw_from_subset(const void *self, const xl_order *order, xl_positions at,
                             int64_t *samples) {
    xl_shuffle_positions(at, order->length, samples);
    for (int64_t i = 0; i < at.count; i++)
        samples[i] = ((const int64_t *)order->state)[samples[i]];
}

const xl_sampler_type xl_subset_random_sampler = {
    .component = {&xl_sampler_kind, "SubsetRandomSampler",
                  .help = "Chosen samples, in a new order in each epoch",
                  .size = sizeof(subset_sampler), .options = subset_options},
    .open = open_subset,
    .draw = draw_from_subset,
};

typedef struct {
    xl_object object;
    bool shuffle, drop_last;
    int64_t seed, num_replicas, rank;
} distributed_sampler;

#define UNEVEN "No effect: ranks share each batch, evenly or not"

static const xl_option distributed_options[] = {
    XL_FLAG(distributed_sampler, shuffle, "A new order in each epoch", .fallback = "true"),
    XL_INTEGER(distributed_sampler, seed, "Added to the run's seed", .range = XL_NOT_NEGATIVE,
               .fallback = "0"),
    XL_FLAG(distributed_sampler, drop_last, UNEVEN, .neutral = true),
    XL_INTEGER(distributed_sampler, num_replicas, UNEVEN, .neutral = true),
    XL_INTEGER(distributed_sampler, rank, UNEVEN, .neutral = true),
    {0},
};

static void draw_for_all_ranks(const void *sampler, const xl_order *order, xl_positions at,
                               int64_t *samples) {
    const distributed_sampler *self = sampler;
    at.seed += self->seed;
    xl_order_rows(NULL, self->shuffle, order->samples, at, samples);
}

const xl_sampler_type xl_distributed_sampler = {
    .component = {&xl_sampler_kind, "DistributedSampler",
                  .help = "What every loader does: each sample once, shared out among the ranks",
                  .size = sizeof(distributed_sampler), .options = distributed_options},
    .draw = draw_for_all_ranks,
};

// WeightedRandomSampler. With replacement a draw is a search in the weights' running sum. Without,
// an epoch is the samples sorted by exponential arrival times, which is worked out when first
// needed.
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "worker/data/number_list.h"
#include "worker/data/sampling/sampler.h"

typedef struct {
    xl_object object;
    xl_number_list weights;
    int64_t num_samples;
    bool replacement;
} weighted_sampler;

static const xl_option options[] = {
    XL_NUMBER_LIST(weighted_sampler, weights,
                   "One for each sample: a list or a .npy file, or `balanced` to draw all classes "
                   "equally often",
                   .words = XL_WORDS("balanced"), .required = true),
    XL_NUM_SAMPLES_OPTION(weighted_sampler),
    XL_FLAG(weighted_sampler, replacement, "A sample may come again in an epoch",
            .fallback = "true"),
    {0},
};

typedef struct {
    double time;
    int64_t sample;
} arrival;

typedef struct {
    bool filled;
    uint64_t seed;
    int64_t epoch;
    arrival *arrivals;
} sorted_epoch;

typedef struct {
    double *weights; // with replacement, their running sums
    pthread_mutex_t lock;
    sorted_epoch epochs[2]; // loader threads work on both sides of an epoch's end
} state;

// A negative label is one that the loss ignores.
static xl_status balance(xl_arena *arena, const xl_order *order, double *weights) {
    xl_label_groups groups;
    XL_TRY(xl_group_labels(arena, order, &groups));
    for (int64_t i = 0; i < order->samples; i++)
        weights[i] = groups.of[i] + groups.lowest < 0 ? 0 : 1 / (double)groups.sizes[groups.of[i]];
    return XL_OK;
}

// Under a split, weights may as well be given for the whole dataset.
static xl_status read_weights(const weighted_sampler *self, xl_arena *arena, const xl_order *order,
                              double *weights) {
    xl_array given;
    const int64_t whole = order->data->inputs.shape.size[0];
    XL_TRY(xl_read_number_list(arena, &self->weights, whole, &given));
    const int64_t count = given.shape.size[0];
    const bool of_whole = order->rows && count == whole;
    if (count != order->samples && !of_whole)
        return xl_fail(XL_BAD_INPUT,
                       "has %" PRId64 " numbers for %" PRId64
                       " samples: give one for each sample, not for each class, or `balanced`",
                       count, order->samples);
    for (int64_t i = 0; i < order->samples; i++) {
        const int64_t entry = of_whole ? order->rows[i] : i;
        weights[i] = xl_array_value(&given, entry);
        if (!(weights[i] >= 0 && weights[i] < 1e200))
            return xl_fail(XL_BAD_INPUT,
                           "entry %" PRId64 " is %g: give a finite weight of 0 or more", entry,
                           weights[i]);
    }
    return XL_OK;
}

static xl_status open_weighted(const void *sampler, xl_arena *arena, xl_order *order) {
    const weighted_sampler *self = sampler;
    state *own = order->state = XL_NEW(arena, state);
    const int64_t count = order->samples;
    XL_TRY(xl_allocate_pages(arena, count * sizeof(double), "the weights", (void **)&own->weights));
    XL_TRY(xl_blame(self->weights.word ? balance(arena, order, own->weights)
                                       : read_weights(self, arena, order, own->weights),
                    self, "weights"));
    if (self->num_samples != XL_UNSET)
        order->length = self->num_samples;
    int64_t positive = 0;
    for (int64_t i = 0; i < count; i++)
        positive += own->weights[i] > 0;
    if (positive < (self->replacement ? 1 : order->length))
        return xl_fail_option(
            self, "weights",
            "only %" PRId64 " are above 0, which is too few for %" PRId64 " draws%s", positive,
            order->length, self->replacement ? "" : " without replacement: lower num_samples");
    for (int64_t i = 1; self->replacement && i < count; i++)
        own->weights[i] += own->weights[i - 1];
    pthread_mutex_init(&own->lock, NULL);
    for (int i = 0; !self->replacement && i < XL_COUNT_OF(own->epochs); i++)
        XL_TRY(xl_allocate_pages(arena, count * sizeof(arrival), "the order of an epoch",
                                 (void **)&own->epochs[i].arrivals));
    return XL_OK;
}

// The first sample whose running sum is above the point, which no sample of weight 0 is.
static int64_t search(const double *sums, int64_t count, double fraction) {
    const double point = fmin(fraction * sums[count - 1], nextafter(sums[count - 1], 0));
    int64_t first = 0;
    for (; count > 1; count -= count / 2)
        first += sums[first + count / 2 - 1] <= point ? count / 2 : 0;
    return first;
}

static int compare_arrivals(const void *first, const void *second) {
    const arrival *a = first;
    const arrival *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->sample < b->sample ? -1 : 1;
}

static void sort_epoch(const double *weights, int64_t count, xl_positions at,
                       sorted_epoch *sorted) {
    at.first = 0;
    int64_t arrived = 0;
    for (int64_t i = 0; i < count; i++)
        if (weights[i] > 0)
            sorted->arrivals[arrived++] =
                (arrival){-log1p(-xl_position_uniform(at, i)) / weights[i], i};
    qsort(sorted->arrivals, arrived, sizeof(arrival), compare_arrivals);
    *sorted = (sorted_epoch){true, at.seed, at.epoch, sorted->arrivals};
}

static void draw(const void *sampler, const xl_order *order, xl_positions at, int64_t *samples) {
    state *own = order->state;
    if (((const weighted_sampler *)sampler)->replacement) {
        for (int64_t i = 0; i < at.count; i++)
            samples[i] = search(own->weights, order->samples, xl_position_uniform(at, i));
        return;
    }
    pthread_mutex_lock(&own->lock);
    sorted_epoch *sorted = &own->epochs[at.epoch % XL_COUNT_OF(own->epochs)];
    if (!sorted->filled || sorted->epoch != at.epoch || sorted->seed != at.seed)
        sort_epoch(own->weights, order->samples, at, sorted);
    for (int64_t i = 0; i < at.count; i++)
        samples[i] = sorted->arrivals[at.first + i].sample;
    pthread_mutex_unlock(&own->lock);
}

const xl_sampler_type xl_weighted_random_sampler = {
    .component = {&xl_sampler_kind, "WeightedRandomSampler",
                  .help = "Draws samples in proportion to their weights",
                  .size = sizeof(weighted_sampler), .options = options},
    .open = open_weighted,
    .draw = draw,
};

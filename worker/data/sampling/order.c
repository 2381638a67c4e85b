// What all samplers share.
#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "core/permutation.h"
#include "worker/data/sampling/sampler.h"

const xl_kind xl_sampler_kind = {"sampler"};

void xl_shuffle_positions(xl_positions at, int64_t count, int64_t *samples) {
    for (int64_t i = 0; i < at.count;) {
        const int64_t round = (at.first + i) / count;
        const xl_draw draw = {at.seed, XL_STREAM_EPOCH_ORDER, (uint32_t)at.epoch, (uint32_t)round};
        const xl_permutation order = xl_make_permutation(draw, count);
        for (int64_t place = (at.first + i) % count; place < count && i < at.count; place++)
            samples[i++] = xl_permute(&order, place);
    }
}

double xl_position_uniform(xl_positions at, int64_t index) {
    const uint64_t position = at.first + index;
    const xl_draw draw = {at.seed, XL_STREAM_EPOCH_ORDER, (uint32_t)at.epoch, (uint32_t)position};
    // A shuffle's keys take the first blocks.
    const xl_random_words words = xl_random_block(draw, UINT32_MAX - (uint32_t)(position >> 32));
    return (double)((uint64_t)words.v[0] << 21 | words.v[1] >> 11) * 0x1p-53;
}

static int64_t row_of(const xl_order *order, int64_t sample) {
    return order->rows ? order->rows[sample] : sample;
}

xl_status xl_group_labels(xl_arena *arena, const xl_order *order, xl_label_groups *groups) {
    enum { LARGEST_LABEL = 1 << 24 };
    const xl_array *targets = &order->data->targets;
    const char *source = order->data->targets_source;
    if (!targets->data || xl_elements_from(targets->shape, 1) != 1)
        return xl_fail(XL_BAD_INPUT, "needs one label for each sample, which %s does not give",
                       source ? source : "this dataset");
    XL_TRY(
        xl_allocate_pages(arena, order->samples * sizeof(int32_t), source, (void **)&groups->of));
    int64_t highest = -LARGEST_LABEL;
    groups->lowest = LARGEST_LABEL;
    for (int64_t i = 0; i < order->samples; i++) {
        const double label = xl_array_value(targets, row_of(order, i));
        if (!(fabs(label) <= LARGEST_LABEL && label == floor(label)))
            return xl_fail(XL_BAD_INPUT, "needs class labels, but sample %" PRId64 " of %s has %s",
                           row_of(order, i), source, xl_number_text(label).text);
        groups->of[i] = (int32_t)label;
        groups->lowest = xl_min(groups->lowest, groups->of[i]);
        highest = xl_max(highest, groups->of[i]);
    }
    groups->count = highest - groups->lowest + 1;
    XL_TRY(
        xl_allocate_pages(arena, groups->count * sizeof(int64_t), source, (void **)&groups->sizes));
    for (int64_t i = 0; i < order->samples; i++) {
        groups->of[i] -= (int32_t)groups->lowest;
        groups->sizes[groups->of[i]]++;
    }
    return XL_OK;
}

static const xl_sampler_type *type_of(const xl_order *order) {
    return (const xl_sampler_type *)order->sampler->component;
}

// A plugin's mistake is most likely at the ends of an epoch.
static xl_status check_ends(const xl_order *order) {
    enum { CHECKED = 512 };
    int64_t samples[CHECKED];
    const int64_t count = xl_min(order->length, CHECKED);
    if (count < 1)
        return xl_fail_option(order->sampler, NULL, "gives an epoch no sample");
    for (int end = 0; end < 2; end++) {
        const xl_positions at = {.first = end * (order->length - count), .count = count};
        type_of(order)->draw(order->sampler, order, at, samples);
        for (int64_t i = 0; i < count; i++)
            if (samples[i] < 0 || samples[i] >= order->samples)
                return xl_fail_option(order->sampler, NULL,
                                      "drew sample %" PRId64 ", but the samples are 0 to %" PRId64,
                                      samples[i], order->samples - 1);
    }
    return XL_OK;
}

xl_status xl_open_order(xl_arena *arena, const xl_object *sampler, xl_order *order) {
    order->sampler = sampler;
    order->length = order->samples;
    if (!sampler)
        return XL_OK;
    if (type_of(order)->open)
        XL_TRY(type_of(order)->open(sampler, arena, order));
    return check_ends(order);
}

void xl_order_rows(const xl_order *order, bool shuffle, int64_t samples, xl_positions at,
                   int64_t *rows) {
    if (order && order->sampler) {
        type_of(order)->draw(order->sampler, order, at, rows);
        for (int64_t i = 0; i < at.count; i++) // no kernel checks them
            rows[i] = xl_max(0, xl_min(rows[i], order->samples - 1));
    } else if (shuffle) {
        xl_shuffle_positions(at, samples, rows);
    } else {
        for (int64_t i = 0; i < at.count; i++)
            rows[i] = at.first + i;
    }
    for (int64_t i = 0; order && order->rows && i < at.count; i++)
        rows[i] = order->rows[rows[i]];
}

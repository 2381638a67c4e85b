// The parts are lists of rows of one dataset, so nothing is copied. The test part is chosen first,
// and so stays the same when `val` changes.
#include "worker/data/split.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "core/permutation.h"
#include "worker/data/sampling/sampler.h"

#define SHARE "A fraction of the samples or, from 1 on, their number"

static const xl_option options[] = {
    XL_NUMBER(xl_split, val, SHARE, .range = "[0, 1e15]", .fallback = "0"),
    XL_NUMBER(xl_split, test, SHARE, .range = "[0, 1e15]", .fallback = "0"),
    XL_INTEGER(xl_split, seed, "Chooses the samples; the run's seed does not",
               .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_FLAG(xl_split, stratify, "Gives each part its share of every class", .fallback = "false"),
    XL_FLAG(xl_split, shuffle, "false takes the last samples, as a time series needs",
            .fallback = "true"),
    {0},
};

static xl_status settle(void *section, xl_arena *arena) {
    const xl_split *self = section;
    if (self->val == 0 && self->test == 0)
        return xl_fail_option(self, NULL,
                              "carves nothing: set `val` or `test`, for instance to 0.1");
    const bool val_is_odd = self->val > 1 && self->val != floor(self->val);
    if (val_is_odd || (self->test > 1 && self->test != floor(self->test)))
        return xl_fail_option(self, val_is_odd ? "val" : "test",
                              "is neither a fraction below 1 nor a whole number of samples");
    return XL_OK;
}

const xl_component xl_split_section = {.name = "split",
                                       .help = "Carves loaders that have no dataset out of train's",
                                       .size = sizeof(xl_split),
                                       .options = options,
                                       .settle = settle};

static xl_status count_parts(const xl_split *self, int64_t samples, xl_selection *parts) {
    const double shares[XL_PARTS] = {[XL_VAL_PART] = self->val, [XL_TEST_PART] = self->test};
    parts[XL_TRAIN_PART].count = samples;
    for (int part = XL_VAL_PART; part < XL_PARTS; part++) {
        const double share = shares[part];
        parts[part].count =
            llround(share > 0 && share < 1 ? fmax(share * (double)samples, 1) : share);
        parts[XL_TRAIN_PART].count -= parts[part].count;
    }
    if (parts[XL_TRAIN_PART].count > 0)
        return XL_OK;
    return xl_fail_option(
        self, NULL, "leaves none of the %" PRId64 " samples for training: lower `val` or `test`",
        samples);
}

// Rounding the running sum gives each group its share to within one sample, and the exact total.
static void share_out(const xl_label_groups *groups, int64_t available, int64_t wanted,
                      int64_t *quotas) {
    int64_t passed = 0;
    int64_t given = 0;
    for (int64_t group = 0; group < groups->count; group++) {
        passed += groups->sizes[group];
        quotas[group] = (int64_t)(((__int128)passed * wanted + available / 2) / available) - given;
        given += quotas[group];
        groups->sizes[group] -= quotas[group];
    }
}

static xl_status assign_parts(const xl_split *self, xl_arena *brief, const xl_samples *labels,
                              int64_t count, const xl_selection *parts, uint8_t *part_of) {
    xl_label_groups groups = {.sizes = &(int64_t){count}, .count = 1};
    if (self->stratify)
        XL_TRY(
            xl_blame(xl_group_labels(brief, &(xl_order){.samples = count, .data = labels}, &groups),
                     self, "stratify"));
    int64_t *tests = NULL;
    XL_TRY(
        xl_allocate_pages(brief, 2 * groups.count * sizeof *tests, "the split", (void **)&tests));
    int64_t *vals = tests + groups.count;
    share_out(&groups, count, parts[XL_TEST_PART].count, tests);
    share_out(&groups, count - parts[XL_TEST_PART].count, parts[XL_VAL_PART].count, vals);
    // No epoch has this draw, so equal seeds do not tie the split to the order of training.
    const xl_draw draw = {self->seed, XL_STREAM_EPOCH_ORDER, UINT32_MAX, UINT32_MAX};
    const xl_permutation order = xl_make_permutation(draw, count);
    for (int64_t i = 0, left = count - parts[XL_TRAIN_PART].count; left > 0; i++) {
        const int64_t row = self->shuffle ? xl_permute(&order, i) : count - 1 - i;
        const int32_t group = groups.of ? groups.of[row] : 0;
        if (tests[group] + vals[group] == 0)
            continue;
        part_of[row] = tests[group] ? XL_TEST_PART : XL_VAL_PART;
        (tests[group] ? tests : vals)[group]--;
        left--;
    }
    return XL_OK;
}

// Each part keeps the order of the data.
static xl_status choose_parts(const xl_split *self, const xl_collector *collector,
                              const xl_samples *labels, int64_t count, xl_selection *parts) {
    XL_TRY(count_parts(self, count, parts));
    uint8_t *part_of = NULL;
    int64_t *rows = NULL;
    XL_TRY(xl_allocate_pages(collector->brief, count, "the split", (void **)&part_of));
    XL_TRY(xl_allocate_pages(collector->arena, count * sizeof *rows, "the split", (void **)&rows));
    XL_TRY(assign_parts(self, collector->brief, labels, count, parts, part_of));
    int64_t *ends[XL_PARTS];
    for (int part = 0; part < XL_PARTS; rows += parts[part++].count)
        parts[part].rows = ends[part] = rows;
    for (int64_t row = 0; row < count; row++)
        *ends[part_of[row]]++ = row;
    return XL_OK;
}

static xl_status open_whole(const xl_split *self, const xl_dataset *dataset,
                            xl_collector *collector, xl_selection *parts, xl_samples *samples) {
    if (!((const xl_dataset_type *)dataset->object.component)->collect) {
        XL_TRY(xl_open_dataset(dataset, collector->arena, collector->training, samples));
        XL_TRY(xl_check_samples(dataset, samples));
        return choose_parts(self, collector, samples, samples->inputs.shape.size[0], parts);
    }
    xl_source source;
    xl_samples labels = {0};
    XL_TRY(xl_collect(dataset, collector, &source));
    if (self->stratify)
        XL_TRY(xl_source_labels(dataset, collector, &source, &labels));
    XL_TRY(choose_parts(self, collector, &labels, source.count, parts));
    return xl_finish_source(dataset, collector, &source, parts[XL_TRAIN_PART], samples);
}

xl_status xl_open_split(const xl_split *split, const xl_dataset *dataset, xl_arena *arena,
                        const xl_samples *training, xl_samples *samples) {
    xl_collector collector = xl_new_collector(arena, training);
    xl_selection parts[XL_PARTS];
    const xl_status status = open_whole(split, dataset, &collector, parts, samples);
    xl_arena_free(collector.brief);
    XL_TRY(status);
    xl_arrangement *arrangement =
        xl_duplicate(arena, xl_arrangement_of(samples), sizeof *arrangement);
    memcpy(arrangement->parts, parts, sizeof parts);
    samples->arrangement = arrangement;
    return XL_OK;
}

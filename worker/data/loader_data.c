// Opens a loader's samples and their order, and cuts that into batches.
#include <inttypes.h>

#include "core/describe.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/loader.h"
#include "worker/data/sampling/sampler.h"
#include "worker/data/transforms/chain.h"
#include "worker/data/wrappers.h"

static bool fits(const xl_dataset *dataset) {
    json_t *settings = xl_describe(&dataset->object);
    const bool found = dataset->object.component == &xl_csv_dataset.component ||
                       dataset->object.component == &xl_stack_dataset.component ||
                       json_is_array(json_object_get(settings, "standardize")) ||
                       json_is_object(json_object_get(settings, "inputs"));
    json_decref(settings);
    return found;
}

bool xl_loader_fits(const xl_loader *loader) {
    return xl_any_dataset(loader->dataset, fits);
}

xl_status xl_open_loader_data(const xl_loader *loader, xl_arena *arena, xl_samples *samples) {
    const xl_samples *training = samples->training;
    const xl_dataset *dataset = loader->origin->dataset;
    if (loader->opened)
        *samples = *loader->opened;
    else if (loader->split && training && xl_arrangement_of(training)->parts[loader->part].count)
        *samples = *training;
    else if (loader->split)
        XL_TRY(xl_open_split(loader->split, dataset, arena, training, samples));
    else if (training && xl_fitted_changes_data(training->fitted))
        XL_TRY(xl_open_collected(dataset, arena, samples));
    else
        XL_TRY(xl_open_dataset(dataset, arena, training, samples));
    samples->training = training;
    return xl_check_samples(dataset, samples);
}

// A loader's own transforms take the place of all those of its first input.
static void remove_chance(xl_arena *arena, bool inherits, xl_samples *samples) {
    const int count = samples->variants.count;
    const xl_objects *before = samples->variants.items;
    samples->variants.items = XL_NEW_ARRAY(arena, xl_objects, count);
    for (int i = 0; inherits && i < count; i++)
        samples->variants.items[i] = xl_without_chance(arena, before[i]);
}

static void remove_chance_from_others(xl_arena *arena, xl_arrangement *arrangement) {
    const xl_arrangement before = *arrangement;
    arrangement->other_inputs.count = 0;
    for (int i = 0; i < before.other_inputs.count; i++) {
        xl_other_input other = before.other_inputs.items[i];
        other.dataset.transform = xl_without_chance(arena, other.dataset.transform);
        remove_chance(arena, true, &other.samples);
        XL_PUSH(arena, arrangement->other_inputs, other);
    }
}

xl_status xl_open_samples(const xl_loader *loader, xl_arena *arena, xl_samples *samples) {
    XL_TRY(xl_open_loader_data(loader, arena, samples));
    xl_arrangement *arrangement =
        xl_duplicate(arena, xl_arrangement_of(samples), sizeof *arrangement);
    samples->arrangement = arrangement;
    if (loader->origin != loader) {
        remove_chance(arena, !loader->transform.count, samples);
        remove_chance_from_others(arena, arrangement);
    }
    const xl_selection part = loader->split ? arrangement->parts[loader->part]
                                            : (xl_selection){samples->inputs.shape.size[0]};
    xl_order *order = XL_NEW(arena, xl_order);
    *order = (xl_order){.samples = part.count,
                        .data = xl_duplicate(arena, samples, sizeof *samples),
                        .rows = part.rows};
    arrangement->order = order;
    return xl_open_order(arena, xl_sampler_of(loader), order);
}

xl_status xl_plan_batches(const xl_loader *loader, const xl_samples *samples,
                          xl_batching *batching) {
    batching->order = samples->arrangement->order;
    batching->samples = batching->order->length;
    batching->batch_size = loader->batch_size * (loader->batch_size_in_total ? 1 : batching->ranks);
    batching->shuffle = loader->shuffle;
    batching->drop_last = loader->drop_last;
    if (xl_batches_per_epoch(batching) == 0)
        return xl_fail_option(loader, "drop_last",
                              "leaves no batch, since the dataset has only %" PRId64
                              " samples: turn it off, or lower batch_size",
                              batching->samples);
    return XL_OK;
}

xl_status xl_check_training_batch(const xl_loader *loader, int ranks) {
    if (!loader->batch_size_in_total || loader->batch_size >= ranks)
        return XL_OK;
    return xl_fail_option(loader, "batch_size",
                          "a total batch of %" PRId64
                          " cannot be split over %d ranks: raise it, or start fewer ranks",
                          loader->batch_size, ranks);
}

// The `datamodule` section and its data loaders.
#pragma once

#include "worker/data/batching.h"
#include "worker/data/collate.h"
#include "worker/data/split.h"

typedef struct xl_loader {
    xl_object object;
    const xl_dataset *own_dataset; // NULL if the split carves it
    xl_objects transform;
    const xl_object *sampler, *batch_sampler;
    int64_t batch_size;
    bool batch_size_in_total, shuffle, drop_last;
    int64_t num_workers, prefetch_factor;
    bool pin_memory;
    const xl_object *collate_fn, *worker_init_fn;
    bool stream, scaled_decoding;
    double image_cache_gib;

    // Set by the datamodule:
    const xl_dataset *dataset;      // with the transforms that this loader applies
    xl_objects new_input_transform; // before chance is turned off
    const struct xl_loader *origin; // whose dataset it reads: train, or itself
    const xl_split *split;          // NULL if it takes all of that
    int part;
    bool averages_crops;      // it evaluates with transforms of its own, so FiveCrop gives all five
    const xl_samples *opened; // if the host's ranks share them
} xl_loader;

typedef struct {
    xl_object object;
    xl_loader *train, *val, *test;
    const xl_split *split;
} xl_datamodule;

extern const xl_component xl_loader_section, xl_datamodule_section, xl_batch_sampler_section;

// NULL if it has none.
const xl_object *xl_sampler_of(const xl_loader *loader);

// The caller sets `samples->training`. Under a split, `samples` is the whole dataset, and only the
// batching knows the loader's part.
xl_status xl_open_samples(const xl_loader *loader, xl_arena *arena, xl_samples *samples);
// The same, without the order in which they are taken.
xl_status xl_open_loader_data(const xl_loader *loader, xl_arena *arena, xl_samples *samples);
// Whether other data cannot be opened without what is fitted to this loader's.
bool xl_loader_fits(const xl_loader *loader);
// Completes `batching`, whose seed, micro-batch size, rank and rank count the caller has set.
xl_status xl_plan_batches(const xl_loader *loader, const xl_samples *samples,
                          xl_batching *batching);
// Evaluation may leave ranks idle, but training with fewer samples than ranks is a mistake.
xl_status xl_check_training_batch(const xl_loader *loader, int ranks);

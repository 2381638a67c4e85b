// The `datamodule` section and its data loaders.
#pragma once

#include "worker/data/batching.h"
#include "worker/data/collate.h"

typedef struct {
    xl_object object;
    const xl_dataset *dataset;
    int64_t batch_size;
    bool batch_size_in_total, shuffle, drop_last;
    int64_t num_workers, prefetch_factor;
    bool pin_memory;
    const xl_object *collate_fn, *worker_init_fn;
    bool stream, scaled_decoding;
    double image_cache_gib;
} xl_loader;

typedef struct {
    xl_object object;
    xl_loader *train, *val, *test;
} xl_datamodule;

extern const xl_component xl_loader_section, xl_datamodule_section;

xl_status xl_open_samples(const xl_loader *loader, xl_arena *arena, xl_samples *samples);
// Completes `batching`, whose seed, micro-batch size, rank and rank count the caller has set.
xl_status xl_plan_batches(const xl_loader *loader, const xl_samples *samples, bool training,
                          xl_batching *batching);

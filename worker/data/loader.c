// Configures data loaders, and checks their datasets and batch sizes.
#include "worker/data/loader.h"

#include <inttypes.h>

const xl_kind xl_dataset_kind = {"dataset"};
const xl_kind xl_transform_kind = {"transform"};

static const xl_option loader_options[] = {
    XL_OBJECT(xl_loader, dataset, "Where samples come from", .kind = &xl_dataset_kind,
              .required = true),
    XL_INTEGER(xl_loader, batch_size, "Samples in one step", .range = XL_POSITIVE, .fallback = "1"),
    XL_FLAG(xl_loader, batch_size_in_total,
            "The batch is split over the ranks; false gives each rank that many samples",
            .fallback = "true"),
    XL_FLAG(xl_loader, shuffle, "A new order in each epoch; true for `train` if left out"),
    XL_FLAG(xl_loader, drop_last, "Leaves out a short last batch", .fallback = "false"),
    XL_OPTION(xl_collator_option, void *, xl_loader, collate_fn, "Brings samples to one shape",
              .kind = &xl_collator_kind, .fallback = "default_collate"),
    XL_OBJECT(xl_loader, worker_init_fn, "Runs first in each thread that reads",
              .kind = &xl_worker_init_kind, .fallback = "default", .neutral = true),
    XL_INTEGER(xl_loader, num_workers,
               "Threads that read what streams; one for each of the rank's processors if left out",
               .range = "[0, 1024]", .neutral = true),
    XL_INTEGER(xl_loader, prefetch_factor, "Batches that they read ahead, together; 2 if left out",
               .range = "[1, 1024]", .neutral = true),
    XL_FLAG(xl_loader, pin_memory, "No effect: what streams to a GPU is always pinned",
            .neutral = true),
    XL_FLAG(xl_loader, stream, "Streams even a dataset that would fit on the device",
            .fallback = "false", .neutral = true),
    XL_FLAG(xl_loader, scaled_decoding,
            "Decodes a JPEG at 1/2, 1/4 or 1/8 of its size where a transform shrinks it that much",
            .fallback = "false"),
    XL_NUMBER(xl_loader, image_cache_gib, "Memory in which each rank keeps decoded images",
              .range = "[0, 1048576]", .fallback = "0", .neutral = true),
    {0},
};

const xl_component xl_loader_section = {.name = "DataLoader",
                                        .alias = "PrefetchDataLoader",
                                        .help = "A dataset cut into batches",
                                        .size = sizeof(xl_loader),
                                        .options = loader_options};

static const xl_option datamodule_options[] = {
    XL_OBJECT(xl_datamodule, train, "The training data", .section = &xl_loader_section,
              .required = true),
    XL_OBJECT(xl_datamodule, val, "The validation data", .section = &xl_loader_section),
    XL_OBJECT(xl_datamodule, test, "Scored once, at the end of the run",
              .section = &xl_loader_section, .neutral = true),
    {0},
};

static xl_status settle(void *section, xl_arena *arena) {
    xl_loader *train = ((xl_datamodule *)section)->train;
    train->shuffle |= !xl_option_given(train, "shuffle");
    return XL_OK;
}

const xl_component xl_datamodule_section = {.name = "datamodule",
                                            .help = "The data of each phase",
                                            .size = sizeof(xl_datamodule),
                                            .options = datamodule_options,
                                            .settle = settle};

xl_status xl_open_samples(const xl_loader *loader, xl_arena *arena, xl_samples *samples) {
    const xl_dataset *dataset = loader->dataset;
    XL_TRY(xl_open_dataset(dataset, arena, samples->training, samples));
    const xl_shape inputs = samples->inputs.shape;
    const xl_shape targets = samples->targets.shape;
    if (xl_elements(inputs) == 0 || xl_elements_from(inputs, 1) > INT32_MAX)
        return xl_fail_option(dataset, NULL,
                              "the inputs have shape %s: there must be a sample, of 1 to 2^31 - 1 "
                              "elements",
                              xl_shape_text(inputs).text);
    if (targets.rank == 0 || targets.size[0] != inputs.size[0])
        return xl_fail_option(dataset, NULL,
                              "there are %" PRId64 " inputs, but %s has shape %s: give one target "
                              "for each input",
                              inputs.size[0], samples->targets_source, xl_shape_text(targets).text);
    return XL_OK;
}

xl_status xl_plan_batches(const xl_loader *loader, const xl_samples *samples, bool training,
                          xl_batching *batching) {
    batching->samples = samples->inputs.shape.size[0];
    batching->batch_size = loader->batch_size * (loader->batch_size_in_total ? 1 : batching->ranks);
    batching->shuffle = loader->shuffle;
    batching->drop_last = loader->drop_last;
    if (training && batching->batch_size < batching->ranks)
        return xl_fail_option(loader, "batch_size",
                              "a total batch of %" PRId64
                              " cannot be split over %d ranks: raise it, or start fewer ranks",
                              batching->batch_size, batching->ranks);
    if (xl_batches_per_epoch(batching) == 0)
        return xl_fail_option(loader, "drop_last",
                              "leaves no batch, since the dataset has only %" PRId64
                              " samples: turn it off, or lower batch_size",
                              batching->samples);
    return XL_OK;
}

// The options of data loaders, and what they imply for each other.
#include "worker/data/loader.h"

#include "worker/data/sampling/sampler.h"
#include "worker/data/transforms/chain.h"
#include "worker/data/wrappers.h"

const xl_kind xl_dataset_kind = {"dataset"};
const xl_kind xl_transform_kind = {"transform"};

typedef struct {
    xl_object object;
    const xl_object *sampler;
    int64_t batch_size;
    bool drop_last;
} batch_sampler;

static const xl_option batch_sampler_options[] = {
    XL_OBJECT(batch_sampler, sampler, "The order of the samples", .kind = &xl_sampler_kind,
              .required = true),
    XL_INTEGER(batch_sampler, batch_size, "Samples in one step", .range = XL_POSITIVE,
               .required = true),
    XL_FLAG(batch_sampler, drop_last, "Leaves out a short last batch", .fallback = "false"),
    {0},
};

const xl_component xl_batch_sampler_section = {.name = "BatchSampler",
                                               .help = "A loader's `batch_sampler`",
                                               .size = sizeof(batch_sampler),
                                               .options = batch_sampler_options};

static const xl_option loader_options[] = {
    {"dataset", &xl_object_option, offsetof(xl_loader, own_dataset),
     "Where samples come from; left out for a part of datamodule.split", .kind = &xl_dataset_kind},
    XL_OBJECTS(xl_loader, transform,
               "Of a part of datamodule.split; train's with chance turned off if left out",
               .kind = &xl_transform_kind),
    XL_INTEGER(xl_loader, batch_size, "Samples in one step", .range = XL_POSITIVE, .fallback = "1"),
    XL_FLAG(xl_loader, batch_size_in_total,
            "The batch is split over the ranks; false gives each rank that many samples",
            .fallback = "true"),
    XL_FLAG(xl_loader, shuffle,
            "A new order in each epoch; true for `train` without a sampler if left out"),
    XL_FLAG(xl_loader, drop_last, "Leaves out a short last batch", .fallback = "false"),
    XL_OBJECT(xl_loader, sampler, "The order of the samples, instead of `shuffle`",
              .kind = &xl_sampler_kind),
    XL_OBJECT(xl_loader, batch_sampler, "Instead of sampler, batch_size and drop_last",
              .section = &xl_batch_sampler_section),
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

static xl_status settle_loader(void *section, xl_arena *arena) {
    xl_loader *self = section;
    const batch_sampler *batches = (const batch_sampler *)self->batch_sampler;
    if (self->shuffle && (self->sampler || batches))
        return xl_fail_option(self, "shuffle", "a sampler decides the order: set this to false");
    if (self->own_dataset && self->transform.count)
        return xl_fail_option(
            self, "transform",
            "is for a loader that datamodule.split carves: move it into `dataset`");
    if (!batches)
        return XL_OK;
    // A resolved config repeats the batch sampler's values.
    if (self->sampler || (self->batch_size != 1 && self->batch_size != batches->batch_size) ||
        (self->drop_last && !batches->drop_last))
        return xl_fail_option(self, "batch_sampler",
                              "takes the place of sampler, batch_size and drop_last: remove those");
    self->batch_size = batches->batch_size;
    self->drop_last = batches->drop_last;
    return XL_OK;
}

const xl_component xl_loader_section = {.name = "DataLoader",
                                        .alias = "PrefetchDataLoader",
                                        .help = "A dataset cut into batches",
                                        .size = sizeof(xl_loader),
                                        .options = loader_options,
                                        .settle = settle_loader};

static const xl_option datamodule_options[] = {
    XL_OBJECT(xl_datamodule, train, "The training data", .section = &xl_loader_section,
              .required = true),
    XL_OBJECT(xl_datamodule, val, "The validation data", .section = &xl_loader_section),
    XL_OBJECT(xl_datamodule, test, "Scored once, at the end of the run",
              .section = &xl_loader_section, .neutral = true),
    XL_OBJECT(xl_datamodule, split, "Carves val and test out of train's dataset",
              .section = &xl_split_section),
    {0},
};

// It has the training loader's batch size and collation.
static xl_status add_loader(const xl_datamodule *self, xl_arena *arena, const char *name,
                            xl_loader **loader) {
    const xl_node *empty = xl_node_new(arena, XL_MAPPING, self->split->object.node->origin);
    XL_TRY(xl_configure_section(arena, &xl_loader_section, empty,
                                xl_join_path(arena, self->object.path, name),
                                (xl_object **)loader));
    (*loader)->batch_size = self->train->batch_size;
    (*loader)->collate_fn = self->train->collate_fn;
    return XL_OK;
}

static xl_status use_own_dataset(xl_loader *loader, xl_arena *arena) {
    if (!loader->own_dataset)
        return xl_fail_option(loader, NULL,
                              "DataLoader needs 'dataset', unless it is val or test and "
                              "datamodule.split gives it a share of train's");
    loader->dataset = loader->own_dataset;
    loader->new_input_transform = xl_first_transforms(arena, loader->dataset);
    loader->origin = loader;
    loader->averages_crops = true;
    return XL_OK;
}

static xl_status carve(const xl_loader *train, xl_arena *arena, int part, xl_loader *loader) {
    if (loader->own_dataset)
        return xl_fail_option(loader, "dataset",
                              "datamodule.split carves this loader too: remove one of them");
    const bool inherits = !loader->transform.count;
    if (inherits && xl_option_given(loader, "transform") && train->new_input_transform.count)
        return xl_fail_option(loader, "transform", "is empty: for no transform, write Identity");
    xl_dataset *dataset =
        xl_duplicate(arena, train->dataset, train->dataset->object.component->size);
    dataset->transform =
        inherits ? xl_without_chance(arena, dataset->transform) : loader->transform;
    loader->dataset = dataset;
    loader->new_input_transform = inherits ? train->new_input_transform : loader->transform;
    loader->origin = train;
    loader->split = train->split;
    loader->part = part;
    loader->averages_crops = !inherits;
    return XL_OK;
}

static xl_status settle_evaluation(const xl_datamodule *self, xl_arena *arena, int part,
                                   xl_loader **loader) {
    const bool is_val = part == XL_VAL_PART;
    if (!self->split || (is_val ? self->split->val : self->split->test) == 0)
        return *loader ? use_own_dataset(*loader, arena) : XL_OK;
    if (!*loader)
        XL_TRY(add_loader(self, arena, is_val ? "val" : "test", loader));
    return carve(self->train, arena, part, *loader);
}

static xl_status settle(void *section, xl_arena *arena) {
    xl_datamodule *self = section;
    xl_loader *train = self->train;
    train->shuffle |= !xl_option_given(train, "shuffle") && !xl_sampler_of(train);
    train->split = self->split;
    XL_TRY(use_own_dataset(train, arena));
    train->averages_crops = false;
    XL_TRY(settle_evaluation(self, arena, XL_VAL_PART, &self->val));
    return settle_evaluation(self, arena, XL_TEST_PART, &self->test);
}

const xl_component xl_datamodule_section = {.name = "datamodule",
                                            .help = "The data of each phase",
                                            .size = sizeof(xl_datamodule),
                                            .options = datamodule_options,
                                            .settle = settle};

const xl_object *xl_sampler_of(const xl_loader *loader) {
    return loader->batch_sampler ? ((const batch_sampler *)loader->batch_sampler)->sampler
                                 : loader->sampler;
}

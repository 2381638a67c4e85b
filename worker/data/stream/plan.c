// Decides whether a dataset streams, and what is staged for each of its samples.
#include "worker/data/stream/state.h"

#include "worker/data/tokens.h"

static xl_status check_floats(const void *self, xl_image_form *form) {
    form->dtype = XL_F32;
    return XL_OK;
}

static xl_status make_floats(const void *self, xl_host_sample *sample) {
    sample->image = xl_image_as_floats(sample->pool, sample->image);
    return XL_OK;
}

// Nothing before it can fuse.
static const xl_transform_type to_floats = {
    .component = {&xl_transform_kind, "ToDtype"}, .apply = make_floats, .check = check_floats};

static bool same_tail(const xl_chain *a, const xl_chain *b) {
    const size_t channels = a->tail.channels;
    const size_t moves = a->tail.moves.count;
    return a->dtype == b->dtype && xl_same_shape(a->shape, b->shape) && a->mixes == b->mixes &&
           a->tail.moves.count == b->tail.moves.count &&
           memcmp(a->tail.moves.items, b->tail.moves.items, moves * sizeof(xl_move)) == 0 &&
           memcmp(a->tail.fills, b->tail.fills, moves * channels * sizeof(float)) == 0 &&
           memcmp(a->tail.centre, b->tail.centre, channels * sizeof(double)) == 0 &&
           memcmp(a->tail.scale, b->tail.scale, channels * sizeof(double)) == 0;
}

// Gives the first variant whose tail differs from the others', or 0.
static xl_status plan_chains(xl_stream *self, const xl_batch *batch, xl_chain_input input,
                             xl_object *between, int *odd) {
    xl_arena *arena = self->device->arena;
    *odd = 0;
    for (int i = 0; i < self->variants; i++) {
        XL_TRY(xl_plan_chain(arena, batch->dataset, xl_batch_transforms(batch, i, between, arena),
                             input, &self->chains[i]));
        if (!*odd && !same_tail(self->chains, &self->chains[i]))
            *odd = i;
    }
    return XL_OK;
}

// One gather serves the whole batch, so transforms in which the variants differ run on the host.
static xl_status plan_transforms(xl_stream *self, const xl_batch *batch, xl_chain_input input) {
    xl_arena *arena = self->device->arena;
    self->variants = (int)xl_max(batch->samples.variants.count, 1);
    self->chains = XL_NEW_ARRAY(arena, xl_chain, self->variants);
    int odd = 0;
    XL_TRY(plan_chains(self, batch, input, NULL, &odd));
    if (!odd)
        return XL_OK;
    xl_object *between = xl_duplicate(arena, batch->dataset, sizeof(xl_object));
    between->component = &to_floats.component;
    XL_TRY(plan_chains(self, batch, input, between, &odd));
    if (!odd)
        return XL_OK;
    return xl_fail_option(batch->dataset, NULL,
                          "its parts give samples of shapes %s and %s, or only some of them mix: "
                          "make their transforms agree",
                          xl_shape_text(self->chains->tail.sample).text,
                          xl_shape_text(self->chains[odd].tail.sample).text);
}

static xl_status plan_inputs(xl_stream *self, const xl_batch *batch) {
    const xl_samples *samples = &self->samples;
    const xl_object *collator = self->loader->collate_fn;
    const xl_collator_type *type = collator ? (const void *)collator->component : NULL;
    self->collation = (xl_collation){.input = xl_sample_shape(samples->inputs.shape), .mask = NAN};
    if (samples->targets.shape.rank > 0)
        self->collation.target = xl_sample_shape(samples->targets.shape);
    if (type && type->plan)
        XL_TRY(type->plan(collator, samples, &self->collation));
    self->collator = type && type->collate ? collator : NULL;
    const xl_shape shape = self->collation.input;
    return plan_transforms(
        self, batch,
        (xl_chain_input){samples->inputs.dtype == XL_U8 ? XL_U8 : XL_F32, shape,
                         samples->reader.inputs_vary && !self->collator && shape.rank == 3});
}

static xl_status plan_staging(xl_stream *self, const xl_batch *batch) {
    const xl_chain *chain = self->chains;
    const int64_t count = self->samples.inputs.shape.size[0];
    xl_shape targets = xl_stacked_shape(count, self->collation.target);
    // A plugin's transform may move any target that has its image's size.
    for (int i = 0; i < self->variants && xl_targets_are_dense(targets); i++)
        self->moves_targets |=
            self->chains[i].moves_pixels ||
            (self->chains[i].on_host &&
             xl_same_shape(targets, xl_with_pixels_of(targets, self->samples.inputs.shape)));
    if (self->moves_targets) {
        XL_TRY(xl_check_targets_move(batch, targets, self->samples.inputs.shape));
        targets = xl_with_pixels_of(targets, chain->shape);
    }
    if (chain->mixes && xl_targets_are_dense(targets))
        return xl_fail_option(batch->dataset, "transform",
                              "MixUp and CutMix need a label or a list of numbers for each sample, "
                              "but %s has shape %s: remove them",
                              self->samples.targets_source, xl_shape_text(targets).text);
    self->staging = (xl_staging){
        {chain->dtype, xl_stacked_shape(count, chain->shape)}, targets, chain->tail, chain->mixes};
    const xl_array row = {chain->dtype, chain->shape};
    XL_PUSH(self->device->arena, self->columns, {.row_bytes = xl_array_bytes(&row)});
    return XL_OK;
}

// A GPU keeps half of its memory for the model. The CPU reads arrays where they are, and so only
// gains from threads when those must come from the disk.
static xl_status is_too_large(const xl_samples *samples, xl_device *device, bool *too_large) {
    double available = 0;
    XL_TRY(device->backend->available_memory(device, &available));
    if (!device->backend->shares_host_memory)
        available /= 2.0 * device->settings.sharers;
    const size_t bytes = samples->tokens
                             ? xl_array_bytes(&samples->tokens->tokens)
                             : xl_array_bytes(&samples->inputs) + xl_array_bytes(&samples->targets);
    *too_large = (double)bytes > available;
    return XL_OK;
}

static void size_ring(xl_stream *self, const xl_batching *batching) {
    const xl_loader *loader = self->loader;
    self->shape = xl_batching_shape(batching);
    self->workers = loader->num_workers == XL_UNSET ? xl_default_workers(self->device)
                                                    : (int)loader->num_workers;
    // All threads share each batch, so small ones must be many to keep them busy.
    const int64_t to_occupy = xl_divide_up(2 * (int64_t)self->workers,
                                           xl_max(self->shape.passes * self->shape.capacity, 1));
    const int64_t asked = loader->prefetch_factor == XL_UNSET ? 2 : loader->prefetch_factor;
    self->ahead = self->workers ? (int)xl_max(asked, to_occupy) : 0;
    self->slots = self->ahead + self->device->backend->steps_in_flight;
}

xl_status xl_plan_stream(const xl_loader *loader, const xl_batching *batching, xl_device *device,
                         xl_batch *batch) {
    const xl_samples *samples = &batch->samples;
    xl_stream *self = XL_NEW(device->arena, xl_stream);
    *self = (xl_stream){.device = device,
                        .loader = loader,
                        .samples = *samples,
                        .scales_decoding = loader->scaled_decoding};
    XL_TRY(plan_inputs(self, batch));
    bool needed = loader->stream || samples->reader.read || self->collator || self->chains->on_host;
    if (!needed)
        XL_TRY(is_too_large(samples, device, &needed));
    if (!needed)
        return XL_OK;
    XL_TRY(plan_staging(self, batch));
    size_ring(self, batching);
    batch->stream = self;
    if (loader->image_cache_gib > 0 && samples->reader.read)
        return xl_open_image_cache(device->arena, samples->inputs.shape.size[0],
                                   loader->image_cache_gib * 0x1p30, &self->cache);
    return XL_OK;
}

const xl_staging *xl_stream_staging(const xl_stream *stream) {
    return &stream->staging;
}

static xl_buffer *reserve(const xl_stream *self, xl_heap *heap, xl_column *column) {
    const xl_backend *backend = self->device->backend;
    const size_t bytes = column->row_bytes * self->shape.passes * self->shape.capacity;
    column->host = xl_heap_reserve(heap, XL_MAILBOX_MEMORY, bytes * self->slots);
    column->device =
        backend->shares_host_memory
            ? column->host
            : xl_heap_reserve(heap, XL_DEVICE_MEMORY, bytes * backend->steps_in_flight);
    return column->device;
}

xl_buffer *xl_stage_inputs(xl_stream *stream, xl_heap *heap) {
    xl_column *inputs = stream->columns.items;
    return inputs->device ? inputs->device : reserve(stream, heap, inputs);
}

void xl_stream_ids(xl_stream *stream, const xl_tensor *ids) {
    XL_PUSH(stream->device->arena, stream->ids, ids);
}

xl_status xl_stage_targets(xl_stream *stream, xl_heap *heap, xl_target_rule rule, int64_t width,
                           xl_buffer **rows) {
    if (rule.use == XL_CLASS_NUMBERS)
        stream->collation.mask = (double)rule.ignore_index;
    else if (stream->collation.masks_targets)
        return xl_fail_option(stream->collator, NULL,
                              "can mask only class numbers, which this task's targets are not: "
                              "give the samples one length, or one target each");
    if (stream->staging.mixes && rule.use == XL_CLASS_NUMBERS)
        return xl_fail_option(stream->loader->dataset, "transform",
                              "MixUp and CutMix give probabilities, but the task needs class "
                              "numbers: remove them");
    for (int i = 0; i < stream->variants && stream->staging.mixes && rule.classes > 1; i++)
        XL_TRY(xl_check_mixed_classes(&stream->chains[i], rule.classes));
    xl_stage_inputs(stream, heap);
    xl_column column = {rule, width * sizeof(float)};
    *rows = reserve(stream, heap, &column);
    XL_PUSH(stream->device->arena, stream->columns, column);
    return XL_OK;
}

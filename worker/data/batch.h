// One pass's samples, as a task sees them: tensors that the graph gathers from the dataset.
#pragma once

#include "worker/data/dataset.h"
#include "worker/graph/ops.h"

// Plugin API:

typedef struct xl_batch {
    const xl_dataset *dataset;
    xl_samples samples;
    int64_t capacity;
    struct xl_stream *stream;        // NULL if the dataset lives on the device
    XL_LIST(struct xl_batch) others; // one for each further named input, without targets
} xl_batch;

// Internal:

// A variant's transforms, then `between` unless it is NULL, then the dataset's own.
xl_objects xl_batch_transforms(const xl_batch *batch, int variant, xl_object *between,
                               xl_arena *arena);
// What the transforms that fuse come to, the shape that they give a sample included.
xl_status xl_batch_pipeline(const xl_batch *batch, xl_arena *arena, xl_pipeline *pipeline);

// Plugin API:

// With the dataset's transforms applied.
xl_status xl_batch_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs);

// Internal:

#define XL_ANY_ID INT64_MAX // the largest_id of streamed inputs, until a layer lowers it

xl_tensor *xl_streamed_ids(const xl_batch *batch, xl_graph *graph);
// Gives gathered inputs their `ids`, if the dataset may hold only numbers that can be ids.
void xl_attach_ids(const xl_batch *batch, xl_graph *graph, xl_tensor *inputs);

// As they are gathered: after the transforms of the host, and before those that fuse.
xl_shape xl_shape_of_targets(const xl_batch *batch);
// Crops and flips move a target with two or more dimensions too, so it needs its input's pixels.
xl_status xl_check_targets_move(const xl_batch *batch, xl_shape targets, xl_shape inputs);

// Plugin API:

// The rest check every target, at once or as it is read, so that no kernel has to.

// Whether each sample's target has the shape of one row of `shape`, apart from sizes of 1.
bool xl_targets_fit(const xl_batch *batch, xl_shape shape);
// Class numbers, in the shape that the dataset has them.
xl_status xl_batch_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          int64_t ignore_index, xl_tensor **labels);
// Finite numbers, which must fit the shape of the model's output and are given that shape. They
// have the compute type, but fused losses and metrics see them unrounded.
xl_status xl_batch_targets(const xl_batch *batch, xl_graph *graph, xl_shape output,
                           xl_tensor **targets);
// The same, each within [0, 1].
xl_status xl_batch_probabilities(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                 xl_tensor **targets);
// For probabilities of `output`'s shape, which must add up to 1 over its second dimension: the
// likeliest classes.
xl_status xl_batch_likeliest_labels(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                    xl_tensor **labels);

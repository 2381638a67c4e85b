// Feeds a graph with several inputs, each of which is gathered or streamed like a dataset's only
// one.
#pragma once

#include "worker/data/stream/stream.h"

// xl_plan_stream for all of the batch's inputs. Sets its `others`: the further named inputs, and
// then the first one's further crops, if the loader averages over those of FiveCrop or TenCrop.
xl_status xl_plan_input_streams(const xl_loader *loader, const xl_batching *batching,
                                xl_device *device, xl_batch *batch);
// Gives the graph the batch's inputs by name, of which `first` is already gathered.
xl_status xl_add_named_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor *first);
// Once the model is built.
xl_status xl_check_inputs_read(const xl_graph *graph, const xl_object *model);

// Starts a model from saved tensors.
#pragma once

#include "worker/graph/variables.h"
#include "worker/weights/weights_option.h"

typedef struct {
    const xl_variable *variable;
    const xl_named_array *saved;
    const xl_named_array *twin; // under a tied variable's other name, if the file has both
} xl_weight_match;

// Zeroed, it loads nothing.
typedef struct {
    const xl_weights *source;
    XL_LIST(xl_weight_match) matches; // in the variables' order
    xl_texts notes;                   // for the log
} xl_weights_plan;

// Maps the files, matches their tensors with the variables and marks those as loaded. Reads no
// values and takes no device memory.
xl_status xl_plan_weights(const xl_weights *source, const xl_object *model, xl_variables *variables,
                          xl_weights_plan *plan);
void xl_log_weights(const xl_weights_plan *plan);

// Of which variables get which values, however the files are named, cut or ordered.
uint64_t xl_weights_fingerprint(const xl_weights_plan *plan);
// Comes after the heap is allocated.
xl_status xl_load_weights(const xl_weights_plan *plan, xl_device *device);

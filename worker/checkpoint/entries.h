// The device tensors that go into a file, and the way back from one.
#pragma once

#include "worker/graph/state.h"

typedef struct {
    xl_state state;
    const xl_variable *variable; // if it is the model's
} xl_entry;
typedef XL_LIST(xl_entry) xl_entries;

// The model under PyTorch's names, as load_state_dict takes it.
xl_entries xl_model_entries(xl_arena *arena, const xl_variables *variables);
// The model under "model/", and all other state.
xl_entries xl_checkpoint_entries(xl_arena *arena, const xl_variables *variables);
double xl_checkpoint_bytes(const xl_variables *variables);

// The whole tensor's type and shape, without data.
static inline xl_array xl_entry_array(const xl_entry *entry) {
    return (xl_array){entry->state.dtype, entry->state.shape};
}

// Of the part that this rank holds.
static inline size_t xl_entry_bytes(const xl_entry *entry) {
    return entry->state.values ? entry->state.values->bytes : 0;
}

// Whether the file at `path` has them all.
xl_status xl_check_entries(xl_arena *arena, xl_entries entries, xl_named_arrays saved,
                           const char *path);
// Collective. Rank 0 passes the tensors of the file at `path`; others need no access to it.
xl_status xl_restore_entries(xl_entries entries, xl_device *device, xl_named_arrays saved,
                             const char *path);

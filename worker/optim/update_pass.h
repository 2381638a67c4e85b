// Parameters that the same launches update, because their groups share a formula and its state.
#pragma once

#include "worker/optim/optimizer.h"

// A trained parameter.
typedef struct xl_member {
    const xl_variable *variable;
    const xl_optimizer *optimizer; // its group's
    int group;
    int64_t statistics;   // its place among the graph's, if `admit` took one
    int64_t first, count; // the whole blocks of it that this rank updates, in floats
    int64_t own_place;    // where those lie in the pass's own buffers
} xl_member;

typedef struct xl_update_pass {
    xl_lowering *lowering;
    bool sharded;
    const xl_optimizer_type *type;
    xl_state_keys state;
    xl_expression *expression;  // of a composed update
    XL_LIST(xl_member) members; // in the order of the flat parameters; some may have a count of 0
    int64_t floats;             // of all members

    // What xl_update_args names; each may be NULL.
    xl_buffer *slots[XL_MAX_OPTIMIZER_SLOTS], *blocks;
    xl_buffer *direction, *block_squares, *tensor_squares, *tensor_sizes;
} xl_update_pass;

// Reserves and declares the state, and emits the calls.
void xl_emit_update_pass(xl_update_pass *pass);

// For an optimizer's `emit`:

// A kernel made by XL_BLOCK_KERNEL, over all members.
void xl_emit_blocks(xl_update_pass *pass, xl_kernel kernel);
// One that keeps its measures, and the sums that give later kernels each tensor's norms.
void xl_emit_measures(xl_update_pass *pass, xl_kernel kernel);
// Declares one member's state, of which this rank holds `values`: NULL, or from its first on.
void xl_keep_member_state(const xl_update_pass *pass, const xl_member *member, const char *key,
                          xl_shape shape, int64_t interleave, xl_buffer *values);
// Gives the latest call the arguments of a pass over this member alone.
void xl_bind_member(const xl_update_pass *pass, const xl_member *member, xl_update_args *args);
// `offset` is in the flat parameters.
void xl_bind_gradient(xl_lowering *lowering, xl_gradient_source *source, int64_t offset);
xl_buffer *xl_group_scalars(xl_lowering *lowering, int group);

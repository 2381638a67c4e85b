// Lays out a pass's state, and emits its kernels.
#include "worker/optim/update_pass.h"

#include "worker/graph/state.h"

// A GPU's block takes its shape from the grid, so a fixed width keeps a tensor's sum the same
// whichever tensors share its pass.
enum { SEGMENT_LENGTH = 1024, SEGMENT_GRID_WIDTH = 512 };

typedef XL_LIST(xl_segment) segment_list;

void xl_keep_member_state(const xl_update_pass *pass, const xl_member *member, const char *key,
                          xl_shape shape, int64_t interleave, xl_buffer *values) {
    xl_heap *heap = pass->lowering->heap;
    xl_keep_state(heap, (xl_state){.name = xl_format(heap->arena, "optimizer/%s/%s", key,
                                                     member->variable->name),
                                   .dtype = XL_F32,
                                   .shape = shape,
                                   .interleave = interleave,
                                   .values = values,
                                   .sharded = pass->sharded,
                                   .first = xl_min(member->first, xl_elements(shape))});
}

static void reserve_slot(xl_update_pass *pass, int slot) {
    xl_lowering *lowering = pass->lowering;
    pass->slots[slot] =
        xl_heap_reserve(lowering->heap, XL_DEVICE_MEMORY, pass->floats * sizeof(float));
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        const xl_variable *variable = member->variable;
        const int64_t held = xl_min(member->count, xl_elements(variable->shape) - member->first);
        xl_keep_member_state(
            pass, member, pass->state.keys[slot], variable->shape, variable->interleave,
            held > 0 ? xl_floats(lowering, pass->slots[slot], member->own_place, held) : NULL);
    }
}

static bool needs_table(const xl_update_pass *pass) {
    bool needed = pass->type->reach != XL_ELEMENT_WISE;
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        needed |= member->count > 0 &&
                  (member->group || member->own_place != member->variable->offset + member->first);
    }
    return needed;
}

static void fill_table(const void *context, void *contents) {
    const xl_update_pass *pass = context;
    xl_update_block *block = contents;
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        const int64_t first = (member->variable->offset + member->first) / XL_UPDATE_BLOCK;
        for (int64_t j = 0; j < member->count / XL_UPDATE_BLOCK; j++)
            *block++ = (xl_update_block){(uint32_t)(first + j), member->group, i};
    }
}

void xl_emit_update_pass(xl_update_pass *pass) {
    for (int i = 0; i < pass->members.count; i++) {
        pass->members.items[i].own_place = pass->floats;
        pass->floats += pass->members.items[i].count;
    }
    for (int slot = 0; slot < XL_MAX_OPTIMIZER_SLOTS; slot++)
        if (pass->state.keys[slot])
            reserve_slot(pass, slot);
    if (needs_table(pass))
        pass->blocks = xl_heap_computed(pass->lowering->heap,
                                        pass->floats / XL_UPDATE_BLOCK * sizeof(xl_update_block),
                                        fill_table, pass);
    if (pass->type->emit)
        pass->type->emit(pass);
    else
        xl_emit_blocks(pass, pass->expression ? XL_KERNEL_composed_update : pass->type->kernel);
}

void xl_bind_gradient(xl_lowering *lowering, xl_gradient_source *source, int64_t offset) {
    source->bound = (float)lowering->graph->max_gradient_value;
    xl_bind(lowering, &source->sums, xl_floats(lowering, lowering->totals, offset, 0));
    xl_bind(lowering, &source->control, lowering->control);
}

xl_buffer *xl_group_scalars(xl_lowering *lowering, int group) {
    return xl_slice(lowering->heap, lowering->optimizer_scalars,
                    (size_t)group * XL_OPTIMIZER_SCALAR_BYTES, XL_OPTIMIZER_SCALAR_BYTES);
}

void xl_bind_member(const xl_update_pass *pass, const xl_member *member, xl_update_args *args) {
    xl_lowering *lowering = pass->lowering;
    xl_bind(lowering, &args->weights, member->variable->values);
    xl_bind(lowering, &args->rounded, member->variable->rounded);
    xl_bind_gradient(lowering, &args->gradient, member->variable->offset);
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        if (pass->slots[i])
            xl_bind(lowering, &args->slots[i],
                    xl_floats(lowering, pass->slots[i], member->own_place, member->count));
    xl_bind(lowering, &args->scalars, xl_group_scalars(lowering, member->group));
}

void xl_emit_blocks(xl_update_pass *pass, xl_kernel kernel) {
    xl_lowering *lowering = pass->lowering;
    const xl_variables *variables = lowering->graph->variables;
    const int64_t blocks = pass->floats / XL_UPDATE_BLOCK;
    if (blocks == 0)
        return;
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = kernel,
                          .dtype = variables->compute_dtype,
                          .grid = xl_row_grid(blocks, XL_UPDATE_BLOCK),
                          .args = &(xl_update_args){.block_count = blocks}};
    xl_update_args *args = xl_emit_call(lowering, call, sizeof *args);
    xl_bind(lowering, &args->weights, variables->values);
    xl_bind(lowering, &args->rounded, variables->rounded);
    xl_bind_gradient(lowering, &args->gradient, 0);
    for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)
        xl_bind(lowering, &args->slots[i], pass->slots[i]);
    xl_bind(lowering, &args->blocks, pass->blocks);
    xl_bind(lowering, &args->scalars, lowering->optimizer_scalars);
    if (pass->expression)
        xl_bind(lowering, &args->expression,
                xl_heap_constant(lowering->heap, pass->expression, sizeof *pass->expression));
    xl_bind(lowering, &args->direction, pass->direction);
    xl_bind(lowering, &args->block_squares, pass->block_squares);
    xl_bind(lowering, &args->tensor_squares, pass->tensor_squares);
    xl_bind(lowering, &args->tensor_sizes, pass->tensor_sizes);
}

static xl_buffer *emit_segment_sums(xl_lowering *lowering, xl_buffer *values,
                                    segment_list segments) {
    xl_buffer *sums = xl_scratch(lowering, segments.count, XL_F32);
    xl_segment_sums_args *args =
        XL_EMIT(lowering, segment_sums, XL_F32, xl_row_grid(segments.count, SEGMENT_GRID_WIDTH), 0);
    xl_bind(lowering, &args->values, values);
    xl_bind(lowering, &args->segments,
            xl_heap_constant(lowering->heap, segments.items, segments.count * sizeof(xl_segment)));
    xl_bind(lowering, &args->sums, sums);
    return sums;
}

void xl_emit_measures(xl_update_pass *pass, xl_kernel kernel) {
    xl_lowering *lowering = pass->lowering;
    xl_arena *arena = lowering->heap->arena;
    const int64_t blocks = pass->floats / XL_UPDATE_BLOCK;
    if (blocks == 0)
        return;
    pass->block_squares = xl_scratch(lowering, XL_MEASURES * blocks, XL_F32);
    xl_emit_blocks(pass, kernel);

    segment_list pieces = {0};
    segment_list tensors = {0};
    float *sizes = XL_NEW_ARRAY(arena, float, pass->members.count);
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        const int64_t count = member->count / XL_UPDATE_BLOCK;
        // A model beyond any device's memory is refused later, and must not make a long list now.
        const int64_t length = xl_max(SEGMENT_LENGTH, xl_divide_up(count, SEGMENT_LENGTH));
        sizes[i] = (float)xl_elements(member->variable->shape);
        for (int measure = 0; measure < XL_MEASURES; measure++) {
            const int64_t first = measure * blocks + member->own_place / XL_UPDATE_BLOCK;
            XL_PUSH(arena, tensors, {pieces.count, xl_divide_up(count, length)});
            for (int64_t done = 0; done < count; done += length)
                XL_PUSH(arena, pieces, {first + done, xl_min(length, count - done)});
        }
    }
    pass->tensor_squares = emit_segment_sums(
        lowering, emit_segment_sums(lowering, pass->block_squares, pieces), tensors);
    pass->block_squares = NULL;
    pass->tensor_sizes =
        xl_heap_constant(lowering->heap, sizes, pass->members.count * sizeof *sizes);
}

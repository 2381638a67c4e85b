// Lays variables out, and moves their values between PyTorch's order and the device's.
#include "worker/graph/variables.h"

#include <fnmatch.h>

#include "core/json.h"
#include "core/memory.h"

enum { ALIGNMENT = XL_UPDATE_BLOCK }; // elements; 256 bytes even when rounded to bf16

xl_variables *xl_variables_new(xl_heap *heap, xl_dtype compute_dtype) {
    xl_variables *variables = XL_NEW(heap->arena, xl_variables);
    variables->heap = heap;
    variables->indices = xl_own_json(heap->arena, json_object());
    variables->compute_dtype = compute_dtype;
    variables->values = xl_heap_reserve(heap, XL_DEVICE_MEMORY, 0);
    variables->rounded =
        compute_dtype == XL_F32 ? variables->values : xl_heap_reserve(heap, XL_DEVICE_MEMORY, 0);
    return variables;
}

xl_variable *xl_declare_variable(xl_variables *variables, xl_variable description) {
    description.interleave = xl_max(description.interleave, 1);
    const json_t *index = json_object_get(variables->indices, description.name);
    if (index) {
        xl_variable *known = variables->all.items[json_integer_value(index)];
        if (xl_same_shape(known->shape, description.shape) &&
            known->interleave == description.interleave)
            return known;
        variables->conflict = known; // the layer still gets the shape that it asked for
    }
    xl_heap *heap = variables->heap;
    xl_variable *variable = xl_duplicate(heap->arena, &description, sizeof description);
    const size_t elements = xl_elements(variable->shape);
    const int64_t rows = variable->shape.rank ? variable->shape.size[0] : 1;
    const bool pads = variable->may_pad && rows >= 1000 && rows % 8 != 0;
    variable->stored_rows = pads ? xl_round_up(rows, 64) : rows;
    for (int i = 0; i < variables->frozen_glob_count; i++)
        variable->frozen |= fnmatch(variables->frozen_globs[i], variable->name, 0) == 0;
    variable->index = variables->all.count;
    json_object_set_new_nocheck(variables->indices, variable->name, json_integer(variable->index));
    if (!variable->is_buffer)
        variables->parameters =
            xl_min(variables->parameters + (int64_t)elements, XL_TOO_MANY_ELEMENTS);

    variable->values =
        xl_slice(heap, variables->values, 0, elements * xl_dtype_bytes(variable->dtype));
    variable->rounded = variable->values;
    if (variables->compute_dtype != XL_F32 && !variable->is_buffer)
        variable->rounded = xl_slice(heap, variables->rounded, 0,
                                     elements * xl_dtype_bytes(variables->compute_dtype));
    XL_PUSH(heap->arena, variables->all, variable);
    return variable;
}

int64_t xl_stored_floats(const xl_variable *variable) {
    const int64_t elements =
        xl_elements(XL_SHAPE(variable->stored_rows, xl_elements_from(variable->shape, 1)));
    const int64_t floats = elements * (int64_t)(xl_dtype_bytes(variable->dtype) / sizeof(float));
    return xl_round_up(floats, ALIGNMENT);
}

enum { TRAINED, FROZEN, BUFFERS };

static int64_t lay_out(xl_variables *variables, int group, int64_t offset) {
    for (int i = variables->all.count - 1; i >= 0; i--) {
        xl_variable *variable = variables->all.items[i];
        if ((variable->is_buffer ? BUFFERS : (variable->frozen ? FROZEN : TRAINED)) != group)
            continue;
        variable->offset = offset;
        variable->rounded->offset = offset * xl_dtype_bytes(variables->compute_dtype);
        variable->values->offset = offset * sizeof(float);
        offset = xl_min(offset + xl_stored_floats(variable), XL_TOO_MANY_ELEMENTS);
    }
    return offset;
}

void xl_lay_out_variables(xl_variables *variables) {
    variables->parameter_floats = lay_out(variables, TRAINED, 0);
    const int64_t all_parameters = lay_out(variables, FROZEN, variables->parameter_floats);
    variables->rounded->bytes = all_parameters * xl_dtype_bytes(variables->compute_dtype);
    variables->values->bytes = lay_out(variables, BUFFERS, all_parameters) * sizeof(float);
}

int64_t xl_count_parameters(const xl_variables *variables) {
    return variables->parameters;
}

int64_t xl_count_trained_parameters(const xl_variables *variables) {
    int64_t count = 0;
    for (int i = 0; i < variables->all.count; i++)
        if (xl_is_trained(variables->all.items[i]))
            count += xl_elements(variables->all.items[i]->shape);
    return count;
}

xl_status xl_reorder(xl_arena *arena, const char *name, int64_t interleave, bool to_device,
                     xl_array *values) {
    if (interleave <= 1)
        return XL_OK;
    // Transposes each [height, width] entry.
    const int64_t entry = xl_elements_from(values->shape, 1);
    const int64_t height = to_device ? interleave : entry / interleave;
    const int64_t width = entry / height;
    void *memory = NULL;
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(values), name, &memory));
    const float *from = values->data;
    float *to = memory;
    for (int64_t outer = 0; outer < values->shape.size[0]; outer++, from += entry, to += entry)
        for (int64_t i = 0; i < height; i++)
            for (int64_t j = 0; j < width; j++)
                to[j * height + i] = from[i * width + j];
    values->data = memory;
    return XL_OK;
}

static xl_status upload(xl_arena *arena, const xl_variable *variable, xl_device *device,
                        const void *values) {
    xl_array stored = {variable->dtype, variable->shape, values};
    XL_TRY(xl_reorder(arena, variable->name, variable->interleave, true, &stored));
    values = stored.data;
    XL_TRY(device->backend->copy(device, xl_address(variable->values), values,
                                 variable->values->bytes));
    if (variable->rounded == variable->values)
        return XL_OK;
    void *rounded = NULL;
    XL_TRY(xl_allocate_pages(arena, variable->rounded->bytes, variable->name, &rounded));
    const int64_t count = xl_elements(variable->shape);
    for (int64_t i = 0; i < count; i++)
        ((uint16_t *)rounded)[i] = xl_to_bf16(((const float *)values)[i]);
    return device->backend->copy(device, xl_address(variable->rounded), rounded,
                                 variable->rounded->bytes);
}

xl_status xl_write_variable(const xl_variable *variable, xl_device *device, const void *values) {
    xl_arena *arena = xl_arena_new();
    const xl_status status = upload(arena, variable, device, values);
    xl_arena_free(arena);
    return status;
}

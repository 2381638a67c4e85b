// Lists what a file holds, and hands a file's tensors from rank 0 to every rank's device.
#include "worker/checkpoint/entries.h"

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/memory.h"

xl_entries xl_model_entries(xl_arena *arena, const xl_variables *variables) {
    xl_entries entries = {0};
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        xl_entry entry = {xl_state_like(arena, "", variable, variable->values), variable};
        entry.state.name = variable->name;
        XL_PUSH(arena, entries, entry);
        entry.state.name = variable->alias;
        if (variable->alias) // a strict load_state_dict wants a tied tensor under both names
            XL_PUSH(arena, entries, entry);
    }
    return entries;
}

xl_entries xl_checkpoint_entries(xl_arena *arena, const xl_variables *variables) {
    xl_entries entries = {0};
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        XL_PUSH(arena, entries,
                {xl_state_like(arena, "model", variable, variable->values), variable});
    }
    for (int i = 0; i < variables->heap->state.count; i++)
        XL_PUSH(arena, entries, {*variables->heap->state.items[i]});
    return entries;
}

double xl_checkpoint_bytes(const xl_variables *variables) {
    double bytes = (double)variables->values->bytes;
    for (int i = 0; i < variables->heap->state.count; i++) {
        const xl_state *state = variables->heap->state.items[i];
        bytes += (double)xl_elements(state->shape) * (double)xl_dtype_bytes(state->dtype);
    }
    return bytes;
}

static xl_status match(xl_arena *arena, xl_entries entries, xl_named_arrays saved, const char *path,
                       const void **data) {
    json_t *indices = xl_own_json(arena, json_object());
    for (int i = 0; i < saved.count; i++)
        json_object_set_new_nocheck(indices, saved.items[i].name, json_integer(i));
    for (int i = 0; i < entries.count; i++) {
        const xl_state *state = &entries.items[i].state;
        const json_t *index = json_object_get(indices, state->name);
        if (!index && state->stand_in)
            index = json_object_get(indices, state->stand_in);
        if (!index && state->zeros_stand_in) {
            data[i] = xl_alloc(arena, xl_elements(state->shape) * xl_dtype_bytes(state->dtype));
            continue;
        }
        const xl_array *array = index ? &saved.items[json_integer_value(index)].array : NULL;
        if (!array || array->dtype != state->dtype || !xl_same_shape(array->shape, state->shape))
            return xl_fail(XL_BAD_INPUT,
                           "%s has no %s of shape %s, so it is of another model or optimizer: to "
                           "start from its weights alone, give it as `weights` instead",
                           path, state->name, xl_shape_text(state->shape).text);
        data[i] = array->data;
    }
    return XL_OK;
}

xl_status xl_check_entries(xl_arena *arena, xl_entries entries, xl_named_arrays saved,
                           const char *path) {
    return match(arena, entries, saved, path, XL_NEW_ARRAY(arena, const void *, entries.count));
}

static xl_status restore_entry(xl_arena *arena, const xl_entry *entry, xl_device *device,
                               const void *data) {
    const xl_state *state = &entry->state;
    xl_array whole = xl_entry_array(entry);
    void *received = (void *)data;
    if (!data)
        XL_TRY(xl_allocate_pages(arena, xl_array_bytes(&whole), state->name, &received));
    XL_TRY(xl_broadcast_bytes(received, xl_array_bytes(&whole)));
    if (entry->variable)
        return xl_write_variable(entry->variable, device, received);
    if (xl_entry_bytes(entry) == 0)
        return XL_OK;
    whole.data = received;
    XL_TRY(xl_reorder(arena, state->name, state->interleave, true, &whole));
    return device->backend->copy(device, xl_address(state->values),
                                 (const char *)whole.data +
                                     state->first * xl_dtype_bytes(state->dtype),
                                 xl_entry_bytes(entry));
}

xl_status xl_restore_entries(xl_entries entries, xl_device *device, xl_named_arrays saved,
                             const char *path) {
    const void **data = XL_NEW_ARRAY(device->arena, const void *, entries.count);
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? match(device->arena, entries, saved, path, data)
                                                : XL_OK));
    for (int i = 0; i < entries.count; i++) {
        xl_arena *arena = xl_arena_new();
        const xl_status status = restore_entry(arena, &entries.items[i], device, data[i]);
        xl_arena_free(arena);
        XL_TRY(status);
    }
    return XL_OK;
}

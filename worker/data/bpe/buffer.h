// Growing memory for a thread that encodes text. Zeroed, it is empty; free `data` when done.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "core/status.h"

typedef struct {
    void *data;
    size_t bytes;
} xl_growing;

// Keeps the contents.
static inline xl_status xl_grow(xl_growing *memory, size_t bytes) {
    if (memory->data && bytes <= memory->bytes)
        return XL_OK;
    const size_t generous = bytes + bytes / 2 + 1;
    void *data = realloc(memory->data, generous);
    if (!data)
        return xl_fail(XL_BAD_INPUT, "there is no memory left for its tokens: prepare token files "
                                     "for TokenDataset instead");
    *memory = (xl_growing){data, generous};
    return XL_OK;
}

typedef struct {
    xl_growing memory; // of int32_t
    size_t count;
} xl_id_list;

static inline xl_status xl_append_ids(xl_id_list *list, const int32_t *ids, size_t count) {
    XL_TRY(xl_grow(&list->memory, (list->count + count) * sizeof *ids));
    for (size_t i = 0; i < count; i++)
        ((int32_t *)list->memory.data)[list->count++] = ids[i];
    return XL_OK;
}

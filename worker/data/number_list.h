// An option that holds a number for each of many samples, and so may name a file.
#pragma once

#include "core/array.h"
#include "core/options.h"

// One of these is set, unless the option was left out.
typedef struct {
    xl_numbers listed;
    const char *path;
    const char *word;      // the option's first, if it has `words`
    const xl_object *span; // {start, stop, step}
} xl_number_list;

extern const xl_component xl_range_section;
// A file enters a run's identity by its content.
extern const xl_option_type xl_number_list_option;
#define XL_NUMBER_LIST(...) XL_OPTION(xl_number_list_option, xl_number_list, __VA_ARGS__)
#define XL_INDICES(state)                                                           \
    XL_NUMBER_LIST(state, indices,                                                  \
                   "Samples by number: a list, a .npy file or {start, stop, step}", \
                   .required = true)

// One row. The list must not be a word, and a range may not be longer than `samples`.
xl_status xl_read_number_list(xl_arena *arena, const xl_number_list *list, int64_t samples,
                              xl_array *values);
// Each is a whole number below `samples`.
xl_status xl_read_indices(xl_arena *arena, const xl_number_list *list, int64_t samples,
                          int64_t *count, int64_t **indices);

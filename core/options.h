// The types that an option can have, and the macros that write a table's rows:
//
//     XL_NUMBER(sgd, momentum, "Momentum factor", .fallback = "0", .range = "[0, inf)")
#pragma once

#include <stdint.h>

#include "core/component.h"

// Plugin API:

#define XL_UNSET INT64_MIN // an integer's; a number's is NaN, a pointer's NULL, a list's empty

typedef struct {
    int count;
    int64_t *items;
    const char *word; // instead of items, if the option has `words`
} xl_integers;
typedef XL_LIST(double) xl_numbers;
typedef XL_LIST(const char *) xl_texts;
typedef XL_LIST(xl_object *) xl_objects;

extern const xl_option_type xl_flag_option, xl_integer_option, xl_number_option, xl_text_option,
    xl_path_option, xl_choice_option, xl_integers_option, xl_numbers_option, xl_object_option,
    xl_objects_option, xl_texts_option;

// Does not compile unless the field has the size of `storage`.
#define XL_OPTION(option_type, storage, state, field, ...)                                \
    {.name = #field,                                                                      \
     .type = &(option_type),                                                              \
     .offset = offsetof(state, field) +                                                   \
               0 * sizeof(char[sizeof(((state *)0)->field) == sizeof(storage) ? 1 : -1]), \
     .help = __VA_ARGS__}
#define XL_FLAG(...) XL_OPTION(xl_flag_option, bool, __VA_ARGS__)
#define XL_INTEGER(...) XL_OPTION(xl_integer_option, int64_t, __VA_ARGS__)
#define XL_NUMBER(...) XL_OPTION(xl_number_option, double, __VA_ARGS__)
#define XL_TEXT(...) XL_OPTION(xl_text_option, char *, __VA_ARGS__)
#define XL_PATH(...) XL_OPTION(xl_path_option, char *, __VA_ARGS__, .neutral = true)
#define XL_CHOICE(...) XL_OPTION(xl_choice_option, int, __VA_ARGS__)
#define XL_INTEGERS(...) XL_OPTION(xl_integers_option, xl_integers, __VA_ARGS__)
#define XL_NUMBERS(...) XL_OPTION(xl_numbers_option, xl_numbers, __VA_ARGS__)
#define XL_TEXTS(...) XL_OPTION(xl_texts_option, xl_texts, __VA_ARGS__)
#define XL_OBJECT(...) XL_OPTION(xl_object_option, void *, __VA_ARGS__)
#define XL_OBJECTS(...) XL_OPTION(xl_objects_option, xl_objects, __VA_ARGS__)

// A flag that only steers PyTorch's implementation, so that a pasted recipe works.
#define XL_NO_EFFECT(state, field) \
    XL_FLAG(state, field, "Accepted for PyTorch's sake; no effect", .neutral = true)

#define XL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define XL_POSITIVE "[1, 2147483647]"
#define XL_NOT_NEGATIVE "[0, inf)"

// Internal:

// The names of an option's `words`, without aliases: "fp32, tf32, bf16".
const char *xl_word_list(xl_arena *arena, const xl_option *option);

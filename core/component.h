// Components: configurable things, each a state struct, an option table and a constant descriptor.
#pragma once

#include <stddef.h>

#include "core/json.h"
#include "core/node.h"

// Plugin API:

typedef struct {
    const char *name; // "optimizer"
} xl_kind;

typedef struct xl_component xl_component;
typedef struct xl_option xl_option;

// The first member of every component's state.
typedef struct {
    const xl_component *component;
    const xl_node *node; // as written
    const char *path;    // "model.layers.2"
} xl_object;

// The first member of each kind's descriptor.
struct xl_component {
    const xl_kind *kind; // NULL for a section, which has a fixed place in the config
    const char *name;
    const char *alias; // another accepted `_target_`
    const char *help;
    size_t size;              // of the state
    const xl_option *options; // ends with a zeroed row; may be NULL
    // Optional. Checks options against each other, and fills in defaults that depend on others.
    xl_status (*settle)(void *self, xl_arena *arena);
};

// Internal:

typedef struct xl_option_type {
    const char *name;
    // `node` is NULL to mark the field as unset.
    xl_status (*parse)(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field);
    json_t *(*describe)(const xl_option *option, const void *field);
    // For a type that holds components: adds theirs to a run's identity (see describe.h).
    xl_status (*identify)(xl_arena *arena, const void *field, const char *path, json_t *identity);
} xl_option_type;

// Plugin API:

struct xl_option {
    const char *name;
    const xl_option_type *type;
    size_t offset;
    const char *help;
    const char *fallback; // the default, as YAML; without one the field may stay unset
    bool required;
    bool nullable;               // null unsets it, rather than choosing the default
    bool neutral;                // does not change the result, so is no part of a run's identity
    const char *range;           // of numbers, such as "[0, 1)"
    int length;                  // of a list; one number stands for that many. 0 allows any
    const char *const *words;    // of a choice: a name, then its aliases, separated by spaces
    const xl_kind *kind;         // of nested components
    const xl_component *section; // instead of a kind
};

// Internal:

#define XL_FOR_OPTIONS(option, component) \
    for (const xl_option *(option) = (component)->options; (option) && (option)->name; (option)++)

// Allocates and fills the state of the component that `node` names, or of `section`.
xl_status xl_configure(xl_arena *arena, const xl_kind *kind, const xl_node *node, const char *path,
                       xl_object **object);
xl_status xl_configure_section(xl_arena *arena, const xl_component *section, const xl_node *node,
                               const char *path, xl_object **object);

// Plugin API:

bool xl_option_given(const void *object, const char *option);
// "parent.name", or just the name at the top level.
const char *xl_join_path(xl_arena *arena, const char *parent, const char *name);

// Blames an option's line, or the component's if `option` is NULL or was not written.
XL_PRINTF(3)
void xl_set_option_error(const void *object, const char *option, const char *format, ...);
#define xl_fail_option(...) (xl_set_option_error(__VA_ARGS__), (xl_status)XL_BAD_INPUT)
// Adds that place to the message of a failed `status`.
xl_status xl_blame(xl_status status, const void *object, const char *option);

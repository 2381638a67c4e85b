// The config tree. Scalars stay text until an option table gives them a type, and every node
// remembers where it was written.
#pragma once

#include "core/files.h"

enum { XL_MAX_CONFIG_DEPTH = 64, XL_MAX_CONFIG_NODES = 200000, XL_MAX_CONFIG_BYTES = 4 << 20 };

typedef struct {
    const char *source; // a file, or an override
    int line;           // 0 where lines do not apply
} xl_origin;

typedef enum { XL_NULL, XL_SCALAR, XL_SEQUENCE, XL_MAPPING } xl_node_kind;

typedef struct xl_node {
    xl_node_kind kind;
    xl_origin origin; // of its key, in a mapping
    const char *key;  // in a mapping
    const char *text; // of a scalar
    XL_LIST(struct xl_node *) children;
    bool resolved; // any ${ left in it is plain text
    // Of a scalar that holds values from the environment: its text with ${oc.env:NAME} for each.
    const char *disclosed;
} xl_node;

xl_node *xl_node_new(xl_arena *arena, xl_node_kind kind, xl_origin origin);
xl_node *xl_node_scalar(xl_arena *arena, const char *text, xl_origin origin);
// Gives `node` a deep copy of the value of `source`; its own key and origin stay. Each copied node
// is taken from `budget`, which stops references from multiplying without bound.
xl_status xl_node_assign(xl_arena *arena, xl_node *node, const xl_node *source, int *budget);

// Takes `node`, whose dotted key is `path`, and all under it from `budget`. A value counts once
// more for each 256 bytes of its text and dotted key, which copies share now but not once they are
// used.
xl_status xl_count_values(const xl_node *node, const char *path, int *budget);

// By key in a mapping, by decimal index in a sequence. NULL if absent or if `parent` is NULL.
xl_node *xl_node_child(const xl_node *parent, const char *name);
// Replaces the child of that name, or adds one to a mapping.
void xl_node_set(xl_arena *arena, xl_node *parent, const char *name, xl_node *child);
// Takes out the child of that name, if there is one.
void xl_node_remove(xl_node *parent, const char *name);

// Sets the error to "SOURCE:LINE: PATH: message". `path` may be empty.
XL_PRINTF(3) void xl_set_error_at(xl_origin origin, const char *path, const char *format, ...);
#define xl_fail_at(...) (xl_set_error_at(__VA_ARGS__), (xl_status)XL_BAD_INPUT)

// The tree with its origins as bytes, to send to other ranks. The unpacked tree borrows them.
xl_status xl_node_pack(xl_arena *arena, const xl_node *node, xl_bytes *packed);
xl_node *xl_node_unpack(xl_arena *arena, xl_bytes packed);

// A point of the search space: one value for each open hyperparameter that composition meets.
//
// Which ones it meets may depend on earlier picks, since a chosen file or mapping can hold more.
#pragma once

#include "core/json.h"
#include "core/options.h"
#include "launcher/dimension.h"

typedef struct {
    xl_dimension dimension;
    int64_t index; // of the value, unless it was drawn
    const xl_node *value;
} xl_pick;

// Zeroed, it takes the first value of everything.
typedef struct {
    xl_integers indices; // for the dimensions in the order that they are met; 0 for the rest
    bool draws;          // instead, by `seed`, `draw` and each dimension's key
    uint64_t seed, draw;
    XL_LIST(xl_pick) picks; // so far
    int choice_values;      // that those hold together
} xl_point;

// Replaces each open value at or under `node`, whose key is `path`.
xl_status xl_fill_open_values(xl_arena *arena, xl_point *point, xl_node *node, const char *path);
// The point with the first `kept` picks of this one, and `index` for the pick after those.
xl_point xl_branch_point(xl_arena *arena, const xl_point *point, int kept, int64_t index);
// Steps through the grid, the last dimension fastest. False after its last point.
bool xl_next_grid_point(xl_arena *arena, const xl_point *point, xl_point *next);
// From each key to its value. The caller owns the reference.
json_t *xl_point_values(const xl_point *point);

// Picks values for open hyperparameters, by position or at random.
#include "launcher/point.h"

#include <string.h>
#include <xxhash.h>

#include "core/describe.h"

enum { MAX_DIMENSIONS = 256 };

// Keyed by name, so that opening one more hyperparameter leaves the draws of the others alone.
static double fraction_for(const xl_point *point, const xl_dimension *dimension) {
    const uint64_t coordinates[] = {point->seed, point->draw,
                                    XXH3_64bits(dimension->path, strlen(dimension->path)),
                                    XXH3_64bits(dimension->text, strlen(dimension->text))};
    return (double)(XXH3_64bits(coordinates, sizeof coordinates) >> 11) * 0x1p-53;
}

static xl_status pick(xl_arena *arena, xl_point *point, const xl_node *node, const char *path,
                      const xl_node **value) {
    for (int i = 0; i < point->picks.count; i++) { // a file may be read more than once
        const xl_pick *known = &point->picks.items[i];
        *value = known->value;
        if (strcmp(known->dimension.path, path) == 0 &&
            strcmp(known->dimension.text, node->text) == 0)
            return XL_OK;
    }
    const int number = point->picks.count;
    if (number == MAX_DIMENSIONS)
        return xl_fail_at(node->origin, path, "at most %d values can be open", MAX_DIMENSIONS);
    xl_pick added = {.index = number < point->indices.count ? point->indices.items[number] : 0};
    XL_TRY(xl_read_dimension(arena, node, path, &added.dimension));
    int budget = XL_MAX_CONFIG_NODES - point->choice_values;
    if (added.dimension.options)
        XL_TRY(xl_count_values(added.dimension.options, path, &budget));
    point->choice_values = XL_MAX_CONFIG_NODES - budget;
    added.value = point->draws ? xl_dimension_draw(arena, &added.dimension,
                                                   fraction_for(point, &added.dimension))
                               : xl_dimension_value(arena, &added.dimension, added.index);
    XL_PUSH(arena, point->picks, added);
    *value = added.value;
    return XL_OK;
}

static xl_status fill(xl_arena *arena, xl_point *point, xl_node *node, const char *path) {
    while (xl_is_open(node)) {
        const xl_node *value = NULL;
        int budget = XL_MAX_CONFIG_NODES;
        XL_TRY(pick(arena, point, node, path, &value));
        XL_TRY(xl_node_assign(arena, node, value, &budget));
    }
    for (int i = 0; i < node->children.count; i++) {
        xl_node *child = node->children.items[i];
        const char *name = child->key ? child->key : xl_format(arena, "%d", i);
        XL_TRY(fill(arena, point, child, xl_join_path(arena, path, name)));
    }
    return XL_OK;
}

xl_status xl_fill_open_values(xl_arena *arena, xl_point *point, xl_node *node, const char *path) {
    XL_TRY(xl_count_values(node, path, &(int){XL_MAX_CONFIG_NODES}));
    return fill(arena, point, node, path);
}

xl_point xl_branch_point(xl_arena *arena, const xl_point *point, int kept, int64_t index) {
    xl_point branch = {0};
    for (int i = 0; i < kept; i++)
        XL_PUSH(arena, branch.indices, point->picks.items[i].index);
    XL_PUSH(arena, branch.indices, index);
    return branch;
}

bool xl_next_grid_point(xl_arena *arena, const xl_point *point, xl_point *next) {
    for (int i = point->picks.count - 1; i >= 0; i--) {
        const xl_pick *each = &point->picks.items[i];
        if (each->index + 1 < each->dimension.count) {
            *next = xl_branch_point(arena, point, i, each->index + 1);
            return true;
        }
    }
    return false;
}

json_t *xl_point_values(const xl_point *point) {
    json_t *values = json_object();
    for (int i = 0; i < point->picks.count; i++)
        json_object_set_new_nocheck(values, point->picks.items[i].dimension.path,
                                    xl_node_json(point->picks.items[i].value));
    return values;
}

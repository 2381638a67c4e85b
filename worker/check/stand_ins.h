// Replaces the settings that are at fault with harmless ones, so that the rest can be checked.
#pragma once

#include "core/node.h"
#include "core/problems.h"

// What can no longer be judged.
enum { XL_LOST_SIZES = 1, XL_LOST_MODEL = 2, XL_LOST_DATA = 4 };

typedef struct {
    xl_arena *arena;
    xl_node *config;
    XL_LIST(const char *) replaced, dependants;
    int lost;
} xl_stand_ins;

// Says whether that changed the config.
xl_status xl_replace_faults(xl_stand_ins *self, const xl_problems *problems, bool *changed);
// Removes the settings that rely on a replaced one, once their own options have been checked.
void xl_drop_dependants(xl_stand_ins *self);

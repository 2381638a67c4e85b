// Lets `explaunch check` go on past an error, and keep them all.
#pragma once

#include "core/arena.h"

typedef struct {
    const char *message;
    const char *path; // of the setting that it blames; empty if it blames none
} xl_problem;

typedef struct {
    xl_arena *arena;
    XL_LIST(xl_problem) found;
} xl_problems;

// Those of the calling thread. NULL ends the collection.
void xl_collect_problems(xl_problems *problems);
bool xl_collects_problems(void);
// While problems are collected, a failure is noted, once, and moved to `postponed`. Otherwise, and
// once there are too many, this returns `status`.
xl_status xl_postpone(xl_status status, xl_status *postponed);

// Notes that the latest error blames that setting.
void xl_set_blamed_path(const char *path);
// The setting that the latest error blames, or "".
const char *xl_blamed_path(void);

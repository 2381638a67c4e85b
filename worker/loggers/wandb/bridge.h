// The Python process that holds W&B's client. Each request is a line of JSON, and gets one back.
#pragma once

#include <sys/types.h>

#include "worker/loggers/logger.h"

typedef struct {
    const xl_tracking *tracking;
    pid_t process; // 0 once it has been waited for
    int requests, replies;
} xl_bridge;

// Returns when wandb is imported, which takes at most `share` of a core until the launch ends. The
// tracking's arena ends the process.
xl_status xl_start_bridge(const xl_tracking *tracking, const char *python, double share,
                          xl_bridge *bridge);
// `arena` owns the reply, and takes the reference to `request`.
xl_status xl_ask_bridge(xl_arena *arena, xl_bridge *self, json_t *request, json_t **reply);

// Finds all that would stop a run from starting, with no GPU and without creating anything.
#pragma once

#include "core/node.h"
#include "core/problems.h"

typedef struct {
    int ranks;     // 0 for as many as the same command would start
    double memory; // bytes, for each rank; 0 if it is not known
} xl_check_settings;

// Prints the model's summary and the estimates, and adds to `problems`. Changes `config`. Only rank
// 0 calls this.
xl_status xl_check_config(xl_node *config, xl_check_settings settings, xl_problems *problems);

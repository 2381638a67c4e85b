// Parameter groups. Group 0 is the optimizer itself, with whatever no listed group takes; those of
// its `params` follow in order.
#pragma once

#include "worker/optim/optimizer.h"

typedef struct {
    xl_object object;
    const char *name;
    xl_texts params;
    xl_integers ndim;
    xl_texts layer_type;

    const char *label; // the name, or else the place in the list
    const xl_node *written;
    bool inherits;
    xl_optimizer *optimizer;
} xl_parameter_group;

extern const xl_component xl_parameter_group_section;

static inline int xl_count_groups(const xl_optimizer *optimizer) {
    return 1 + optimizer->params.count;
}

// `group` is at least 1.
static inline const xl_parameter_group *xl_listed_group(const xl_optimizer *optimizer, int group) {
    return (const xl_parameter_group *)optimizer->params.items[group - 1];
}

static inline const xl_optimizer *xl_group_optimizer(const xl_optimizer *optimizer, int group) {
    return group ? xl_listed_group(optimizer, group)->optimizer : optimizer;
}

int xl_group_of(const xl_optimizer *optimizer, const xl_variable *variable);
// Refuses a filter that matches no trained parameter, and a listed group that is left with none.
xl_status xl_check_groups(const xl_optimizer *optimizer, const xl_variables *variables);

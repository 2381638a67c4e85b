// The schedulers that are made of others. The schedule runs their parts.
#pragma once

#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    xl_integers milestones;
} xl_scheduler_sequence;

extern const xl_scheduler_type xl_sequential_rate, xl_chained_rate;

// When a part is in charge. The last one's span ends at `length`.
typedef struct {
    int64_t start, end;
} xl_sequence_span;

xl_sequence_span xl_span_of_part(const xl_scheduler_sequence *self, int index, int64_t length);

// How many of the rising `milestones` are at most `done`.
int xl_milestones_passed(xl_integers milestones, int64_t done);

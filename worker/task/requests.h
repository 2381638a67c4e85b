// When a run should save or stop. Any rank may ask, and all of them learn of it at the same step.
#pragma once

#include "worker/task/session.h"

typedef struct xl_run xl_run;

typedef struct {
    bool agreed[XL_REQUESTS]; // found in a report
    const char *stop_reason;  // this rank's own, if it has one
    double last_save, last_ticket;
    double longest_gap; // between two tickets
} xl_requests;

xl_requests xl_open_requests(void);
// Puts this rank's requests into the ticket of a training or evaluation step.
void xl_write_requests(xl_run *run, xl_ticket *ticket);
void xl_read_requests(xl_requests *self, const xl_graph *graph, const xl_report *report);
// Restarts the time to the next checkpoint.
void xl_note_save(xl_requests *self);

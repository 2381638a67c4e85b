// What this rank is doing and where its time goes, for the watchdog and the report of slow ranks.
#pragma once

#include <stdint.h>

#include "core/status.h"

enum { XL_NO_STEP = -1 };

// Main thread. `phase` is a literal that reads well after "in": "training", "validation". `step` is
// the update in hand, counted from 1, or XL_NO_STEP before the first. Counts as progress.
void xl_set_activity(const char *phase, int64_t step);

// Plugin API:

// Work that can outlast trainer.timeout calls this for each piece that it ends, from any thread.
void xl_note_progress(void);

// Internal:

// Waiting is for other ranks, or for a GPU, which may itself be waiting for them.
typedef enum { XL_COMPUTING, XL_WAITING, XL_DATA_LOADING, XL_SAVING, XL_TIME_USES } xl_time_use;

// Charges the main thread's time from now on to `use`, and returns the use to go back to. Counts as
// progress, which is all that it does on another thread.
//     const xl_time_use before = xl_spend_time_on(XL_DATA_LOADING);
//     wait_for_batch(loader);
//     xl_spend_time_on(before);
xl_time_use xl_spend_time_on(xl_time_use use);
// Evaluates a call that gives a status, charges its time to `use`, and returns if it failed.
#define XL_TRY_SPENDING(use, call)                             \
    do {                                                       \
        const xl_time_use earlier_use = xl_spend_time_on(use); \
        const xl_status outcome = (call);                      \
        xl_spend_time_on(earlier_use);                         \
        XL_TRY(outcome);                                       \
    } while (0)
// Any thread. Adds time that a loader spent making samples, whether or not the step had to wait for
// them. Counts as progress.
void xl_charge_reading(double seconds);

typedef struct {
    double seconds[XL_TIME_USES]; // of the main thread
    double reading;               // of all loaders' threads
} xl_time_spent;

// Main thread. The time since the previous call.
xl_time_spent xl_take_time_spent(void);

typedef struct {
    const char *phase;
    int64_t step;
    xl_time_use use;
    bool progressed; // since the previous call
} xl_activity;

// For the watchdog's thread alone.
xl_activity xl_take_activity(void);

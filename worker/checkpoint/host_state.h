// What the host remembers between steps, beyond what follows from the step's number.
#pragma once

#include "core/json.h"

// It must be the same on every rank. Both calls come when no step is in flight.
typedef struct {
    const char *name; // its key in the checkpoint
    void *self;
    json_t *(*save)(const void *self); // a new reference; JSON has no NaN or infinity
    // Comes after the device state is restored, and only if the checkpoint has that key.
    xl_status (*restore)(void *self, const json_t *saved);
} xl_host_state;

typedef XL_LIST(xl_host_state) xl_host_states;

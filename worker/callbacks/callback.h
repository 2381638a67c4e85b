// Callbacks: components that act on the events of a run.
#pragma once

#include "core/labelled.h"

// Plugin API:

extern const xl_kind xl_callback_kind;

typedef struct {
    int64_t step;       // updates done; above 0 at `start` if the run resumes
    int64_t epoch;      // of the latest update, from 0
    const char *label;  // this callback's, in the config
    const char *folder; // the run's on rank 0; NULL on the others
    json_t *figures;    // for `row` and `validation`: "val/loss" and the like
    bool stop;          // set it in `epoch` or `validation`, on any rank, to end the run there
    struct xl_run *run;
} xl_event;

typedef xl_status xl_event_handler(void *self, xl_event *event);

struct xl_session;

// Every function is optional. All handlers but `row` run on every rank.
typedef struct {
    xl_component component;
    bool changes_result; // so its settings, and val_every_n_steps, identify the run
    xl_event_handler *start;
    xl_event_handler *batch; // a GPU may be some steps further by then
    xl_event_handler *row;   // on rank 0: may add figures to a row of training metrics
    xl_event_handler *epoch;
    xl_event_handler *validation;
    xl_event_handler *checkpoint; // the state is taken, and the file may still be on its way
    xl_event_handler *end;        // of a finished run, once model.safetensors is written
    // Checkpoints keep rank 0's `save`, a new reference. Every rank gets it back before `start`.
    json_t *(*save)(const void *self);
    xl_status (*restore)(void *self, const json_t *saved);

    // The rest are for built-in callbacks. Comes when the steps are compiled, before they take
    // memory.
    xl_status (*attach)(void *self, struct xl_session *session);
    // Comes straight after each update is launched.
    xl_event_handler *launched;
    // Exchanges the model's weights with those that evaluation should use.
    xl_event_handler *swap;
} xl_callback_type;

// Internal:

extern const xl_option_type xl_callbacks_option;

#define XL_CALLBACKS(...) \
    XL_OPTION(xl_callbacks_option, xl_labelled_objects, __VA_ARGS__, .kind = &xl_callback_kind)

static inline const xl_callback_type *xl_callback_type_of(xl_labelled callback) {
    return (const xl_callback_type *)callback.object->component;
}

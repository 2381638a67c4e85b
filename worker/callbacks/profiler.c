// Profiler: times every call of a few training steps.
#include "worker/callbacks/profile_files.h"
#include "worker/task/run.h"

typedef struct {
    xl_object object;
    int64_t wait, active;

    int64_t first_step, end_step; // as counts of earlier updates
    xl_timeline timeline;
} profiler;

static const xl_option options[] = {
    XL_INTEGER(profiler, wait, "Steps of each launch that pass first; fewer in a short run",
               .range = "[0, 2147483647]", .fallback = "5"),
    XL_INTEGER(profiler, active, "Steps that are timed", .range = "[1, 200]", .fallback = "10"),
    {0},
};

static xl_status write_files(const profiler *self, const xl_event *event) {
    xl_arena *arena = xl_arena_new();
    const xl_status status =
        xl_write_profile(arena, &self->timeline, event->step - self->first_step, event->folder);
    xl_arena_free(arena);
    return status;
}

static xl_status stop_timing(void *callback, xl_event *event) {
    profiler *self = callback;
    xl_program *program = &event->run->session->train.step->program;
    const bool has_timed = program->timeline == &self->timeline && event->step > self->first_step;
    if (program->timeline == &self->timeline)
        program->timeline = NULL;
    if (!has_timed || !event->folder)
        return XL_OK;
    XL_TRY(xl_read_timeline(&self->timeline));
    return write_files(self, event);
}

// Every rank times the same steps, since NCCL wants a collective captured on all ranks or on none.
static xl_status before_next_step(void *callback, xl_event *event) {
    profiler *self = callback;
    if (event->step == self->first_step)
        event->run->session->train.step->program.timeline = &self->timeline;
    return event->step == self->end_step ? stop_timing(self, event) : XL_OK;
}

static xl_status start(void *callback, xl_event *event) {
    profiler *self = callback;
    const xl_session *session = event->run->session;
    self->timeline = (xl_timeline){session->device};
    self->end_step = xl_min(event->step + self->wait + self->active, session->length.steps);
    self->first_step = xl_max(self->end_step - self->active, event->step);
    return before_next_step(self, event);
}

const xl_callback_type xl_profiler = {
    .component = {&xl_callback_kind, "Profiler",
                  .help = "Times each op and collective, as a table and a Perfetto trace",
                  .size = sizeof(profiler), .options = options},
    .start = start,
    .launched = before_next_step,
    .end = stop_timing,
};

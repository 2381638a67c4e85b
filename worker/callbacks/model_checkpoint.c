// ModelCheckpoint: keeps the weights of the best validations, as best/LABEL/step-N.safetensors.
//
// Each file holds its own score, and the folder is read again at every start. So whenever a launch
// is killed, the ranking matches the files. A resume goes back to a checkpoint, so the best up to
// the newest one stay too, and those from beyond it no longer count.
#include <stdlib.h>
#include <unistd.h>

#include "core/log.h"
#include "worker/checkpoint/shelf.h"
#include "worker/task/finish.h"
#include "worker/task/monitor.h"

typedef struct {
    int64_t step;
    double cost; // lower is better
} kept_file;
typedef XL_LIST(kept_file) ranking;

typedef struct {
    xl_object object;
    const char *monitor;
    int mode;
    int64_t save_top_k;
    bool save_last, save_weights_only, verbose;

    xl_monitor watched;
    const char *shelf, *relative_shelf, *checkpoints;
    const char *link; // NULL unless this is the config's first ModelCheckpoint
    ranking kept;     // changes only while the saver is idle, and on its thread
} model_checkpoint;

extern const xl_callback_type xl_model_checkpoint;

// Such files stay until the run ends, since they may be all that is left of an earlier launch.
static const char superseded[] = ".superseded";

static const xl_option options[] = {
    XL_MONITOR_OPTIONS(model_checkpoint),
    XL_INTEGER(model_checkpoint, save_top_k, "How many files stay; -1 keeps all",
               .range = "[-1, 2147483647]", .fallback = "1"),
    XL_NO_EFFECT(model_checkpoint, save_last),
    XL_NO_EFFECT(model_checkpoint, save_weights_only),
    XL_NO_EFFECT(model_checkpoint, verbose),
    {0},
};

static xl_status attach(void *callback, xl_session *session) {
    model_checkpoint *self = callback;
    return xl_open_monitor(self, self->monitor, self->mode, session->val.graph, &self->watched);
}

static int best_first(const void *first, const void *second) {
    const kept_file *a = first;
    const kept_file *b = second;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return (a->step > b->step) - (a->step < b->step);
}

static int64_t newest_checkpoint(xl_arena *arena, const model_checkpoint *self) {
    xl_steps steps;
    return xl_list_shelf(arena, self->checkpoints, &steps) == XL_OK && steps.count ? steps.items[0]
                                                                                   : 0;
}

// Points the link at the best file, and only then removes those that have dropped out.
static void tidy(xl_arena *arena, model_checkpoint *self) {
    if (self->kept.count == 0)
        return;
    qsort(self->kept.items, self->kept.count, sizeof *self->kept.items, best_first);
    const char *best = xl_shelf_path(arena, self->relative_shelf, self->kept.items[0].step);
    if (self->link && !xl_replace_link(self->link, best))
        xl_warn("cannot make the link %s: give the run's %s as --checkpoint", self->link, best);
    if (self->save_top_k < 0)
        return;
    const int64_t saved_step = newest_checkpoint(arena, self);
    const int count = self->kept.count;
    self->kept.count = 0;
    for (int i = 0, saved = 0; i < count; i++) {
        const kept_file file = self->kept.items[i];
        const bool is_saved = file.step <= saved_step;
        if (i < self->save_top_k || (is_saved && saved < self->save_top_k))
            self->kept.items[self->kept.count++] = file;
        else
            unlink(xl_shelf_path(arena, self->shelf, file.step));
        saved += is_saved;
    }
}

// NaN if the file is damaged, or was scored by another metric. Such a file is left alone.
static double read_cost(const model_checkpoint *self, int64_t step) {
    xl_arena *arena = xl_arena_new();
    xl_safetensors file;
    const char *score = NULL;
    if (xl_read_safetensors(arena, xl_shelf_path(arena, self->shelf, step), &file) == XL_OK)
        score = json_string_value(json_object_get(file.metadata, self->monitor));
    const double cost = score ? self->watched.sign * strtod(score, NULL) : NAN;
    xl_arena_free(arena);
    return cost;
}

static bool is_first(const model_checkpoint *self, xl_labelled_objects callbacks) {
    int i = 0;
    while (xl_callback_type_of(callbacks.items[i]) != &xl_model_checkpoint)
        i++;
    return callbacks.items[i].object == &self->object;
}

static xl_status start(void *callback, xl_event *event) {
    model_checkpoint *self = callback;
    const xl_run *run = event->run;
    xl_arena *arena = run->session->arena;
    if (!run->folder || self->save_top_k == 0)
        return XL_OK;
    self->relative_shelf = xl_format(arena, "best/%s", event->label);
    self->shelf = xl_run_file(run->folder, self->relative_shelf);
    self->checkpoints = run->shelf;
    self->link = is_first(self, run->session->experiment->callbacks)
                     ? xl_run_file(run->folder, XL_BEST_WEIGHTS)
                     : NULL;
    self->kept = (ranking){0};
    xl_steps steps;
    XL_TRY(xl_prepare_shelf(arena, self->shelf));
    XL_TRY(xl_list_shelf(arena, self->shelf, &steps));
    for (int i = 0; i < steps.count; i++) {
        const kept_file file = {steps.items[i], read_cost(self, steps.items[i])};
        if (isnan(file.cost))
            continue;
        if (file.step > event->step)
            XL_TRY(xl_set_aside(arena, self->shelf, file.step, superseded));
        else
            XL_PUSH(arena, self->kept, file);
    }
    tidy(arena, self);
    return XL_OK;
}

// The checkpoint's own step may be validated again after a resume, and then replaces its file.
static bool admit(xl_arena *arena, model_checkpoint *self, kept_file candidate) {
    int better = 0;
    for (int i = 0; i < self->kept.count; i++) {
        if (self->kept.items[i].step == candidate.step) {
            self->kept.items[i] = candidate;
            return true;
        }
        better += best_first(&self->kept.items[i], &candidate) < 0;
    }
    if (self->save_top_k > 0 && better >= self->save_top_k)
        return false;
    XL_PUSH(arena, self->kept, candidate);
    return true;
}

static void tidy_after(const xl_save *save) {
    tidy(save->arena, (model_checkpoint *)save->context);
}

static xl_status validation(void *callback, xl_event *event) {
    model_checkpoint *self = callback;
    const xl_run *run = event->run;
    const double score = xl_monitored_value(&self->watched, event->figures);
    if (!self->shelf || isnan(score))
        return XL_OK;
    XL_TRY(xl_wait_for_saver(run->saver));
    if (!admit(run->session->arena, self, (kept_file){event->step, self->watched.sign * score}))
        return XL_OK;
    xl_save save = xl_model_save(run);
    save.path = xl_shelf_path(save.arena, self->shelf, event->step);
    save.then = tidy_after;
    save.context = self;
    json_object_set_new(save.metadata, self->monitor, json_string(xl_number_text(score).text));
    return xl_start_saving(run->saver, save);
}

static xl_status end(void *callback, xl_event *event) {
    model_checkpoint *self = callback;
    xl_arena *arena = event->run->session->arena;
    if (self->kept.count == 0)
        return XL_OK;
    tidy(arena, self);
    const kept_file best = self->kept.items[0];
    xl_log("The best %s is %.5g: %s", self->monitor, self->watched.sign * best.cost,
           xl_shelf_path(arena, self->shelf, best.step));
    return xl_clear_aside(arena, self->shelf, superseded);
}

const xl_callback_type xl_model_checkpoint = {
    .component = {&xl_callback_kind, "ModelCheckpoint",
                  .help = "Keeps the weights of the best validations",
                  .size = sizeof(model_checkpoint), .options = options},
    .attach = attach,
    .start = start,
    .validation = validation,
    .end = end,
};

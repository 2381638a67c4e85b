// Components that disturb a run at an exact point, for the tests of resuming and of events.
#include <explaunch.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STARTUP, START, BATCH, EPOCH, VALIDATION, CHECKPOINT, END };

typedef struct {
    xl_object object;
    int event;
    int64_t step, rank, signal;
    const char *fills_disk_for;
    bool stops, traces;
    int64_t batches; // seen in all launches
} meddler;

static const xl_option options[] = {
    XL_CHOICE(meddler, event, "When it acts",
              .words =
                  XL_WORDS("startup", "start", "batch", "epoch", "validation", "checkpoint", "end"),
              .fallback = "end"),
    XL_INTEGER(meddler, step, "At which step", .fallback = "0"),
    XL_INTEGER(meddler, rank, "On which rank", .fallback = "0"),
    XL_INTEGER(meddler, signal, "Sent to this process", .fallback = "0"),
    XL_PATH(meddler, fills_disk_for, "A file whose writing will find no space"),
    XL_FLAG(meddler, stops, "Ends the run", .fallback = "false"),
    XL_FLAG(meddler, traces, "Prints every event", .fallback = "false"),
    {0},
};

static long own_rank(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank ? strtol(rank, NULL, 10) : 0;
}

static xl_status meddle(const meddler *self, int kind, xl_event *event) {
    if (self->traces && event->folder) {
        printf("event %s %lld %lld %lld\n", options[0].words[kind], (long long)event->step,
               (long long)event->epoch, (long long)self->batches);
        fflush(stdout);
    }
    if (kind != self->event || event->step != self->step || own_rank() != self->rank)
        return XL_OK;
    if (self->fills_disk_for && symlink("/dev/full", self->fills_disk_for) != 0)
        return xl_fail_errno(XL_FAILED, "cannot link %s", self->fills_disk_for);
    event->stop |= self->stops;
    if (self->signal)
        raise((int)self->signal);
    return XL_OK;
}

static xl_status settle(void *self, xl_arena *arena) {
    (void)arena;
    return meddle(self, STARTUP, &(xl_event){0});
}

#define HANDLER(name, kind)                              \
    static xl_status name(void *self, xl_event *event) { \
        return meddle(self, kind, event);                \
    }
HANDLER(start, START)
HANDLER(epoch, EPOCH)
HANDLER(validation, VALIDATION)
HANDLER(checkpoint, CHECKPOINT)
HANDLER(end, END)

static xl_status batch(void *self, xl_event *event) {
    ((meddler *)self)->batches++;
    return meddle(self, BATCH, event);
}

static json_t *save(const void *self) {
    return json_integer(((const meddler *)self)->batches);
}

static xl_status restore(void *self, const json_t *saved) {
    ((meddler *)self)->batches = json_integer_value(saved);
    return XL_OK;
}

static const xl_callback_type meddler_type = {
    .component = {&xl_callback_kind, "Meddler", .help = "Acts at one event",
                  .size = sizeof(meddler), .options = options, .settle = settle},
    .start = start,
    .batch = batch,
    .epoch = epoch,
    .validation = validation,
    .checkpoint = checkpoint,
    .end = end,
    .save = save,
    .restore = restore,
};

static const xl_callback_type stopper_type = {
    .component = {&xl_callback_kind, "Stopper", .help = "A Meddler that may end the run",
                  .size = sizeof(meddler), .options = options},
    .changes_result = true,
    .batch = batch,
    .epoch = epoch,
};

static const xl_option traced_options[] = {XL_INITIALISER_OPTIONS, {0}};

static xl_status fill(const void *self, xl_fresh_tensor *tensor) {
    (void)self;
    printf("fill %s\n", tensor->name);
    return XL_OK;
}

static const xl_initialiser_type traced_type = {
    .component = {&xl_initialiser_kind, "Traced", .help = "Leaves zeros, and says so",
                  .size = sizeof(xl_initialiser), .options = traced_options},
    .fill = fill,
};

static double skewed_rate(const void *self, double base_rate, int64_t done, int64_t length) {
    (void)self;
    (void)length;
    return own_rank() == 1 && done == 5 ? base_rate * 1.001 : base_rate;
}

static const xl_scheduler_type skewed_type = {
    .component = {&xl_scheduler_kind, "Skewed",
                  .help = "Makes rank 1 miscalculate its sixth update",
                  .size = sizeof(xl_scheduler)},
    .rate = skewed_rate,
};

XL_PLUGIN(&meddler_type.component, &stopper_type.component, &traced_type.component,
          &skewed_type.component);

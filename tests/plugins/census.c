// A callback that holds training now and then, until there is a file called `open-STEP`.
// Meanwhile it keeps the step and the heap's bytes in use, as two int64, in `census-PID`.
#include <explaunch.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <threads.h>
#include <unistd.h>

typedef struct {
    xl_object object;
    int64_t every;
    int file;
} census;

static const xl_option options[] = {
    XL_INTEGER(census, every, "It waits one step after each multiple of this", .required = true),
    {0},
};

static xl_status start(void *callback, xl_event *event) {
    census *self = callback;
    char name[32];
    snprintf(name, sizeof name, "census-%d", getpid());
    self->file = creat(name, 0666);
    return self->file < 0 ? xl_fail_errno(XL_FAILED, "cannot create %s", name) : XL_OK;
}

static xl_status batch(void *callback, xl_event *event) {
    const census *self = callback;
    if (event->step == 1 || event->step % self->every != 1)
        return XL_OK;
    char gate[32];
    snprintf(gate, sizeof gate, "open-%lld", (long long)event->step);
    while (access(gate, F_OK) != 0) {
        const struct mallinfo2 heap = mallinfo2();
        const int64_t record[] = {event->step, (int64_t)(heap.uordblks + heap.hblkhd)};
        if (pwrite(self->file, record, sizeof record, 0) < 0)
            return xl_fail_errno(XL_FAILED, "cannot write the census");
        thrd_sleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return XL_OK;
}

static const xl_callback_type census_type = {
    .component = {&xl_callback_kind, "Census", .help = "Waits, and reports the heap's size",
                  .size = sizeof(census), .options = options},
    .start = start,
    .batch = batch,
};

XL_PLUGIN(&census_type.component);

// A callback that holds training at a step, until the working directory has a file called `open`.
#include <explaunch.h>
#include <threads.h>
#include <unistd.h>

typedef struct {
    xl_object object;
    int64_t step;
} gate;

static const xl_option options[] = {
    XL_INTEGER(gate, step, "After which it waits", .required = true),
    {0},
};

static xl_status batch(void *self, xl_event *event) {
    while (event->step == ((const gate *)self)->step && access("open", F_OK) != 0)
        thrd_sleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return XL_OK;
}

static const xl_callback_type gate_type = {
    .component = {&xl_callback_kind, "Gate", .help = "Waits for a file", .size = sizeof(gate),
                  .options = options},
    .batch = batch,
};

XL_PLUGIN(&gate_type.component);

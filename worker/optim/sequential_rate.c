// SequentialLR.
#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    xl_integers milestones;
} sequential_rate;

static const xl_option options[] = {
    XL_OBJECTS(xl_scheduler, schedulers, "Each starts anew from the base rate",
               .kind = &xl_scheduler_kind, .required = true),
    XL_INTEGERS(sequential_rate, milestones, "When each one after the first takes over",
                .range = XL_NOT_NEGATIVE, .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static xl_status settle(void *scheduler, xl_arena *arena) {
    const sequential_rate *self = scheduler;
    const int count = self->scheduler.schedulers.count;
    if (self->milestones.count != count - 1)
        return xl_fail_option(self, "milestones", "%d schedulers need %d, not %d", count, count - 1,
                              self->milestones.count);
    for (int i = 1; i < self->milestones.count; i++)
        if (self->milestones.items[i] < self->milestones.items[i - 1])
            return xl_fail_option(self, "milestones", "count from the start, so they must rise");
    return XL_OK;
}

static const char *counted_option(const void *scheduler) {
    return "milestones";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const sequential_rate *self = scheduler;
    const xl_integers milestones = self->milestones;
    int passed = 0;
    while (passed < milestones.count && done >= milestones.items[passed])
        passed++;
    const int64_t start = passed ? milestones.items[passed - 1] : 0;
    const int64_t end = passed < milestones.count ? milestones.items[passed] : length;
    const xl_object *current = self->scheduler.schedulers.items[passed];
    return ((const xl_scheduler_type *)current->component)
        ->rate(current, base_rate, done - start, end - start);
}

const xl_scheduler_type xl_sequential_rate = {
    .component = {&xl_scheduler_kind, "SequentialLR", .help = "Runs schedulers one after another",
                  .size = sizeof(sequential_rate), .options = options, .settle = settle},
    .counted_option = counted_option,
    .rate = rate,
};

// SequentialLR and ChainedScheduler.
#include "worker/optim/schedulers/containers.h"

int xl_milestones_passed(xl_integers milestones, int64_t done) {
    int low = 0;
    for (int high = milestones.count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (milestones.items[middle] <= done)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const xl_option sequence_options[] = {
    XL_OBJECTS(xl_scheduler, schedulers, "Each starts anew from the base rate",
               .kind = &xl_scheduler_kind, .required = true),
    XL_INTEGERS(xl_scheduler_sequence, milestones, "When each one after the first takes over",
                .range = XL_NOT_NEGATIVE, .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static xl_status settle_sequence(void *scheduler, xl_arena *arena) {
    const xl_scheduler_sequence *self = scheduler;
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

xl_sequence_span xl_span_of_part(const xl_scheduler_sequence *self, int index, int64_t length) {
    const xl_integers milestones = self->milestones;
    return (xl_sequence_span){index ? milestones.items[index - 1] : 0,
                              index < milestones.count ? milestones.items[index] : length};
}

// For a plugin's scheduler that holds this one.
static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const xl_scheduler_sequence *self = scheduler;
    const int index = xl_milestones_passed(self->milestones, done);
    const xl_sequence_span span = xl_span_of_part(self, index, length);
    const xl_scheduler *part = (const xl_scheduler *)self->scheduler.schedulers.items[index];
    return xl_scheduler_type_of(part)->rate(part, base_rate, done - span.start,
                                            span.end - span.start);
}

const xl_scheduler_type xl_sequential_rate = {
    .component = {&xl_scheduler_kind, "SequentialLR", .help = "Runs schedulers one after another",
                  .size = sizeof(xl_scheduler_sequence), .options = sequence_options,
                  .settle = settle_sequence},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .continues = true, // its first part decides
};

static const xl_option chain_options[] = {
    XL_OBJECTS(xl_scheduler, schedulers, "At each step or epoch, each changes the rate in turn",
               .kind = &xl_scheduler_kind, .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

const xl_scheduler_type xl_chained_rate = {
    .component = {&xl_scheduler_kind, "ChainedScheduler",
                  .help = "Runs schedulers at the same time", .size = sizeof(xl_scheduler),
                  .options = chain_options},
};

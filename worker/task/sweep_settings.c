// The option table of `sweep`.
#include "worker/task/sweep_settings.h"

#include "worker/task/monitor.h"

static const xl_option options[] = {
    XL_CHOICE(xl_sweep_settings, method,
              "How trials are chosen; if left out, random with `trials` and grid without",
              .words = XL_WORDS("grid", "random", "halving successive_halving successive-halving")),
    XL_INTEGER(xl_sweep_settings, trials,
               "How many to draw; without it, halving starts from the whole grid",
               .range = "[1, 10000]"),
    XL_INTEGER(xl_sweep_settings, seed, "Keys the draws, but not the trials' own training",
               .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_MONITOR_OPTIONS(xl_sweep_settings),
    XL_INTEGER(xl_sweep_settings, reduction_factor,
               "Halving keeps one trial in this many, and trains those this many times as far",
               .range = "[2, 100]", .fallback = "2"),
    XL_INTEGER(xl_sweep_settings, ranks_per_trial, "The ranks that train one trial together",
               .range = XL_POSITIVE, .fallback = "1"),
    XL_INTEGER(xl_sweep_settings, threads_per_rank,
               "On the CPU. It is fixed, so that the number of groups does not change the rounding",
               .range = "[1, 1024]", .fallback = "1"),
    {0},
};

static xl_status settle(void *section, xl_arena *arena) {
    xl_sweep_settings *self = section;
    if (self->method < 0)
        self->method = self->trials == XL_UNSET ? XL_GRID_SEARCH : XL_RANDOM_SEARCH;
    if (self->method == XL_RANDOM_SEARCH && self->trials == XL_UNSET)
        return xl_fail_option(self, "method", "a random search has no end: set sweep.trials");
    return XL_OK;
}

const xl_component xl_sweep_section = {.name = "sweep",
                                       .help = "How `explaunch sweep` searches the open values",
                                       .size = sizeof(xl_sweep_settings),
                                       .options = options,
                                       .settle = settle};

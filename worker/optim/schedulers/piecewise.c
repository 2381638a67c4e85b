// Piecewise: a rate function from a table of points.
#include "worker/optim/schedulers/containers.h"
#include "worker/optim/schedulers/cycle.h"

typedef struct {
    xl_object object;
    xl_integers points;
    xl_numbers values;
    int between;
} piecewise;

enum { HELD = XL_ALONG_LINE + 1 };

static const xl_option options[] = {
    XL_INTEGERS(piecewise, points, "Rising counts of steps or epochs", .range = XL_NOT_NEGATIVE,
                .required = true),
    XL_NUMBERS(piecewise, values, "The factor at each point; the first and last hold beyond them",
               .range = XL_NOT_NEGATIVE, .required = true),
    XL_CHOICE(piecewise, between, "The curve from one point to the next",
              .words = XL_WORDS("cos", "linear", "constant"), .fallback = "linear"),
    {0},
};

static xl_status settle(void *function, xl_arena *arena) {
    const piecewise *self = function;
    if (self->values.count != self->points.count)
        return xl_fail_option(self, "values",
                              "has %d, but `points` has %d: give one for each point",
                              self->values.count, self->points.count);
    for (int i = 1; i < self->points.count; i++)
        if (self->points.items[i] <= self->points.items[i - 1])
            return xl_fail_option(self, "points", "each must be above the one before");
    return XL_OK;
}

static double factor(const void *function, int64_t count) {
    const piecewise *self = function;
    const int64_t *points = self->points.items;
    const double *values = self->values.items;
    const int next = xl_milestones_passed(self->points, count);
    if (next == 0)
        return values[0];
    if (next == self->points.count || self->between == HELD)
        return values[next - 1];
    return xl_anneal(self->between, values[next - 1], values[next],
                     (double)(count - points[next - 1]) /
                         (double)(points[next] - points[next - 1]));
}

const xl_rate_function_type xl_piecewise = {
    .component = {&xl_rate_function_kind, "Piecewise", .help = "Joins a table of points",
                  .size = sizeof(piecewise), .options = options, .settle = settle},
    .factor = factor,
};

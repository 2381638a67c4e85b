// Keeps this rank's activity in atomics, which the step writes and the watchdog's thread reads.
#include "core/activity.h"

#include <stdatomic.h>

#include "core/clock.h"

static _Atomic(const char *) current_phase = "start-up";
static _Atomic int64_t current_step = XL_NO_STEP;
static _Atomic xl_time_use current_use;
// Many threads read this, so it shares no cache line with what each step writes.
static struct {
    alignas(64) atomic_bool noted;
} progress;
static _Atomic int64_t reading_nanoseconds;
static thread_local bool is_main_thread;
static xl_time_spent spent;
static double use_began;

void xl_note_progress(void) {
    if (!atomic_load_explicit(&progress.noted, memory_order_relaxed))
        atomic_store_explicit(&progress.noted, true, memory_order_relaxed);
}

void xl_set_activity(const char *phase, int64_t step) {
    is_main_thread = true;
    atomic_store_explicit(&current_phase, phase, memory_order_relaxed);
    atomic_store_explicit(&current_step, step, memory_order_relaxed);
    xl_note_progress();
}

xl_time_use xl_spend_time_on(xl_time_use use) {
    xl_note_progress(); // the clock of a rank that stops waiting starts here
    if (!is_main_thread)
        return use;
    const xl_time_use before = current_use;
    const double now = xl_seconds();
    if (use_began > 0)
        spent.seconds[before] += now - use_began;
    use_began = now;
    atomic_store_explicit(&current_use, use, memory_order_relaxed);
    return before;
}

void xl_charge_reading(double seconds) {
    reading_nanoseconds += (int64_t)(seconds * 1e9);
    xl_note_progress();
}

xl_time_spent xl_take_time_spent(void) {
    xl_spend_time_on(current_use);
    xl_time_spent taken = spent;
    taken.reading = 1e-9 * (double)atomic_exchange(&reading_nanoseconds, 0);
    spent = (xl_time_spent){0};
    return taken;
}

xl_activity xl_take_activity(void) {
    return (xl_activity){current_phase, current_step, current_use,
                         atomic_exchange(&progress.noted, false)};
}

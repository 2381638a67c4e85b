// Ranks move in lockstep, so when one stops they all do. The culprit is the one that is not
// waiting.
#include "collectives/diagnosis.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/status.h"
#include "core/text.h"

static const char *const use_names[XL_TIME_USES] = {[XL_COMPUTING] = "computing",
                                                    [XL_WAITING] = "waiting",
                                                    [XL_DATA_LOADING] = "data loading",
                                                    [XL_SAVING] = "saving"};

static xl_short_text position(const xl_heartbeat *beat) {
    xl_short_text place;
    if (beat->step == XL_NO_STEP)
        snprintf(place.text, sizeof place.text, "before step 1, in %s", beat->phase);
    else
        snprintf(place.text, sizeof place.text, "at step %" PRId64 ", in %s", beat->step,
                 beat->phase);
    return place;
}

bool xl_find_silent_rank(const xl_heartbeat *beats, int count, double timeout) {
    const xl_heartbeat *first = NULL;
    int silent = 0;
    int heard_elsewhere = 0;
    for (const xl_heartbeat *beat = beats + 1; beat < beats + count; beat++) {
        if (beat->silent >= timeout && (!first || beat->silent > first->silent))
            first = beat;
        // Ranks that were lost together sent their last heartbeats at different times.
        silent += beat->silent >= timeout / 2;
        heard_elsewhere += beat->silent < timeout / 2 && strcmp(beat->host, beats->host) != 0;
    }
    if (!first)
        return false;
    // Its last heartbeat is older than the place where it left this rank waiting.
    xl_set_error("rank %d on %s is stuck %s: it has sent no heartbeat for %g s (trainer.timeout)",
                 first->rank, first->host, position(beats).text, timeout);
    if (silent > 1)
        xl_set_error("%s, and %d more %s silent", xl_error_message(), silent - 1,
                     silent > 2 ? "ranks are" : "rank is");
    if (strcmp(first->host, beats->host) == 0)
        xl_set_error("%s. Its process is stopped or frozen", xl_error_message());
    else
        xl_set_error("%s. Its process is stopped, or its host is down or cut off from %s%s",
                     xl_error_message(), beats->host,
                     silent > 1 && !heard_elsewhere ? ", which hears no other host" : "");
    return true;
}

bool xl_find_stuck_rank(const xl_heartbeat *beats, int count, double timeout) {
    const xl_heartbeat *hindmost = beats;
    bool all_idle = true;
    for (const xl_heartbeat *beat = beats; beat < beats + count; beat++) {
        // A disk shows no progress while it takes in a whole checkpoint, and to give up loses that.
        const double limit = beat->use == XL_SAVING ? 4 * timeout : timeout;
        if (beat->idle >= limit && beat->use != XL_WAITING) {
            xl_set_error("rank %d on %s is stuck %s: its %s has made no progress for %.0f s. If "
                         "that is to be expected, raise trainer.timeout",
                         beat->rank, beat->host, position(beat).text, use_names[beat->use],
                         beat->idle);
            return true;
        }
        all_idle &= beat->idle >= timeout && beat->use == XL_WAITING;
        // A rank at no step, such as one between a sweep's trials, counts as furthest ahead.
        hindmost = (uint64_t)beat->step < (uint64_t)hindmost->step ? beat : hindmost;
    }
    if (all_idle)
        xl_set_error("rank %d on %s is stuck %s: it has waited %.0f s (trainer.timeout) for %s",
                     hindmost->rank, hindmost->host, position(hindmost).text, hindmost->idle,
                     count == 1 ? "its GPU: see nvidia-smi"
                                : "a GPU or the network. So has every rank, and none is further "
                                  "behind: see nvidia-smi, and NCCL_DEBUG=INFO");
    return all_idle;
}

void xl_add_time_spent(xl_time_spent *sum, const xl_time_spent *spent, double weight) {
    for (int use = 0; use < XL_TIME_USES; use++)
        sum->seconds[use] += weight * spent->seconds[use];
    sum->reading += weight * spent->reading;
}

double xl_own_seconds(const xl_time_spent *spent) {
    return spent->seconds[XL_COMPUTING] + spent->seconds[XL_DATA_LOADING];
}

double xl_total_seconds(const xl_time_spent *spent) {
    return xl_own_seconds(spent) + spent->seconds[XL_WAITING] + spent->seconds[XL_SAVING];
}

static double excess(const xl_slowest_rank *slowest, xl_time_use use) {
    return slowest->spent.seconds[use] - slowest->others.seconds[use];
}

static bool holds_up(const xl_slowest_rank *slowest, xl_time_use cause) {
    const xl_time_spent *spent = &slowest->spent;
    const double lost = xl_own_seconds(spent) - xl_own_seconds(&slowest->others);
    // A host that often waits for its GPU is keeping up, however busy it is otherwise.
    const double waiting = spent->seconds[XL_WAITING] / xl_total_seconds(spent);
    if (lost < 0.2 * xl_total_seconds(spent))
        return false;
    // A host's other work can take a rank's core for a few seconds.
    if (cause == XL_COMPUTING)
        return lost >= 5 && waiting < 0.25;
    // If all loaders are too slow, the slowest by a hair is the only one ever waited for.
    return lost >= 0.5 && waiting < 0.5 && spent->reading >= 1.5 * slowest->others.reading;
}

bool xl_describe_slow_rank(const xl_slowest_rank *slowest, char *text, size_t size) {
    const xl_time_use cause = excess(slowest, XL_DATA_LOADING) > excess(slowest, XL_COMPUTING)
                                  ? XL_DATA_LOADING
                                  : XL_COMPUTING;
    if (!holds_up(slowest, cause))
        return false;
    const double scale = 1e3 / (double)slowest->steps;
    snprintf(text, size,
             "rank %d on %s is slow: %s takes it %.2f ms of each %.2f ms step, against %.2f ms on "
             "the other ranks",
             slowest->rank, slowest->host, use_names[cause], slowest->spent.seconds[cause] * scale,
             xl_total_seconds(&slowest->spent) * scale, slowest->others.seconds[cause] * scale);
    return true;
}

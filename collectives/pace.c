// Every rank picks the next step to look at from the same sum, so no rank's own clock decides.
#include "collectives/pace.h"

#include <math.h>

#include "collectives/diagnosis.h"
#include "collectives/mpi_shared.h"
#include "collectives/world.h"
#include "core/log.h"

// In seconds. Windows grow with the run, so that a short one gets a verdict and a long one few.
enum { SHORTEST_WINDOW = 2, LONGEST_WINDOW = 30, REPEAT_AFTER = 600 };
// Looks come once a second, but fast steps that turn slow must not put the next one off for long.
enum { MOST_STEPS_UNSEEN = 500 };

static xl_status find_slowest(const xl_pace *pace, xl_slowest_rank *slowest) {
    const xl_world_info *world = xl_world();
    MPI_Comm ranks = xl_world_communicator();
    struct {
        double seconds;
        int rank;
    } most = {xl_own_seconds(&pace->spent), world->rank};
    XL_MPI_WAIT(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE_INT, MPI_MAXLOC, ranks));
    *slowest = (xl_slowest_rank){most.rank, .spent = pace->spent, .steps = pace->window_steps};
    snprintf(slowest->host, sizeof slowest->host, "%s", world->host);
    XL_MPI_WAIT(MPI_Bcast(slowest, sizeof *slowest, MPI_BYTE, most.rank, ranks));

    const double weight = world->rank == most.rank ? 0 : 1.0 / (world->size - 1);
    xl_add_time_spent(&slowest->others, &pace->spent, weight);
    XL_MPI_WAIT(MPI_Allreduce(MPI_IN_PLACE, &slowest->others,
                              sizeof slowest->others / sizeof(double), MPI_DOUBLE, MPI_SUM, ranks));
    return XL_OK;
}

static xl_status judge(xl_pace *pace) {
    xl_slowest_rank slowest;
    XL_TRY(find_slowest(pace, &slowest));
    char text[XL_MAX_MESSAGE];
    if ((slowest.rank != pace->named || pace->seconds >= pace->quiet_until) &&
        xl_describe_slow_rank(&slowest, text, sizeof text)) {
        xl_warn("%s", text);
        pace->named = slowest.rank;
        pace->quiet_until = pace->seconds + REPEAT_AFTER;
    }
    pace->spent = (xl_time_spent){0};
    pace->window_steps = 0;
    pace->window_seconds = 0;
    return XL_OK;
}

static xl_status look(xl_pace *pace, bool last) {
    const xl_time_spent spent = xl_take_time_spent();
    const int64_t steps = pace->steps - pace->steps_at_look;
    pace->steps_at_look = pace->steps;
    if (pace->steps == 1) // set-up and the first step say nothing of the pace
        return XL_OK;
    double seconds = xl_total_seconds(&spent);
    XL_MPI_WAIT(
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, xl_world_communicator()));
    // A GPU's first steps are launched without waiting, and so seem to take no time.
    const double most_steps = fmin(4.0 * (double)steps, MOST_STEPS_UNSEEN);
    pace->next_look = pace->steps + (int64_t)fmin((double)steps / seconds, most_steps);
    xl_add_time_spent(&pace->spent, &spent, 1);
    pace->window_steps += steps;
    pace->window_seconds += seconds;
    pace->seconds += seconds;
    const double window = fmin(fmax(pace->seconds / 2, SHORTEST_WINDOW), LONGEST_WINDOW);
    return last || pace->window_seconds >= window ? judge(pace) : XL_OK;
}

xl_status xl_compare_pace(xl_pace *pace, bool last) {
    const bool due = ++pace->steps >= pace->next_look || last;
    return due && xl_world()->size > 1 ? look(pace, last) : XL_OK;
}

// Rank 0 exchanges heartbeats with every other rank and judges them all; the others judge only
// whether rank 0 is still heard. The step takes no part: it only writes to core/activity.h.
#include "collectives/watchdog.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "collectives/abort.h"
#include "collectives/diagnosis.h"
#include "collectives/mpi_shared.h"
#include "collectives/world.h"
#include "core/clock.h"
#include "core/threads.h"

enum { HEARTBEAT, FAILURE, FAREWELL };
// Seconds that an abort may take to reach a rank, which until then leaves the talking to another.
enum { GRACE = 10 };

typedef struct {
    xl_status status;
    char text[XL_MAX_MESSAGE];
} failure;

typedef struct {
    xl_heartbeat beat;
    MPI_Request request;
} outgoing;

typedef struct {
    MPI_Comm ranks;
    bool leads;
    int count;           // of `beats`
    xl_heartbeat *beats; // this rank's, then its peers': every other rank, or else rank 0
    outgoing *sent;      // to each of those
    double timeout, silence_limit, period;
    double since_sent;
    clockid_t main_clock;
    struct timespec main_time;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool ending;
} watchdog;

static watchdog *current;

// Set-up and saving have long loops that report nothing. In a step, a busy processor may be a hang.
static bool works_outside_steps(watchdog *self, xl_activity activity) {
    const struct timespec before = self->main_time;
    clock_gettime(self->main_clock, &self->main_time);
    return (activity.use == XL_SAVING ||
            (activity.step == XL_NO_STEP && activity.use != XL_WAITING)) &&
           memcmp(&before, &self->main_time, sizeof before) != 0;
}

// As by Ctrl-S, or a pager.
static bool console_is_paused(void) {
    return poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, 0) == 0;
}

static void observe(watchdog *self, double elapsed) {
    const xl_activity activity = xl_take_activity();
    const bool lives =
        works_outside_steps(self, activity) || activity.progressed || console_is_paused();
    xl_heartbeat *own = self->beats;
    own->idle = lives ? 0 : own->idle + elapsed;
    own->use = activity.use;
    own->step = activity.step;
    snprintf(own->phase, sizeof own->phase, "%s", activity.phase);
    for (int peer = 1; peer < self->count; peer++)
        self->beats[peer].silent += elapsed;
    self->since_sent += elapsed;
}

// A link that fails shows as silence, so errors here need no handling of their own.
static void send_heartbeats(watchdog *self) {
    self->since_sent = 0;
    for (int peer = 1; peer < self->count; peer++) {
        outgoing *message = &self->sent[peer];
        int free = 0;
        MPI_Test(&message->request, &free, MPI_STATUS_IGNORE);
        if (!free)
            continue;
        message->beat = self->beats[0];
        MPI_Isend(&message->beat, sizeof message->beat, MPI_BYTE, self->beats[peer].rank, HEARTBEAT,
                  self->ranks, &message->request);
    }
}

// Returns the message's tag.
static int receive(watchdog *self, int rank) {
    union {
        xl_heartbeat beat;
        failure failure;
    } message;
    MPI_Status about = {.MPI_TAG = FAREWELL};
    MPI_Recv(&message, sizeof message, MPI_BYTE, rank, MPI_ANY_TAG, self->ranks, &about);
    if (about.MPI_TAG == FAILURE)
        xl_abort_job(message.failure.status, message.failure.text);
    if (about.MPI_TAG == HEARTBEAT)
        self->beats[self->leads ? rank : 1] = message.beat;
    return about.MPI_TAG;
}

// A probe that finds nothing also lets MPI take in what has arrived, so one miss does not end it.
static void receive_all(watchdog *self) {
    for (int misses = 0; self->count > 1 && misses < 3;) {
        int found = 0;
        MPI_Status about;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, self->ranks, &found, &about);
        misses = found ? 0 : misses + 1;
        if (found)
            receive(self, about.MPI_SOURCE);
    }
}

static void judge(const watchdog *self) {
    // Silence stalls every rank, and must be seen before the stall is.
    const double stall_limit = self->timeout + 2 * self->period;
    if (xl_find_silent_rank(self->beats, self->count, self->silence_limit) ||
        (self->leads && xl_find_stuck_rank(self->beats, self->count, stall_limit)))
        xl_abort_job(XL_FAILED, xl_error_message());
}

// False once the watch is over.
static bool rest(watchdog *self, double seconds) {
    const struct timespec deadline = xl_deadline_in(seconds);
    pthread_mutex_lock(&self->lock);
    if (!self->ending)
        pthread_cond_clockwait(&self->wake, &self->lock, CLOCK_MONOTONIC, &deadline);
    const bool goes_on = !self->ending;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void *watch(void *argument) {
    watchdog *self = argument;
    const double tick = fmin(self->period, 0.25);
    for (double last = xl_seconds(); rest(self, tick);) {
        // Time in which this thread did not run, as when the whole job is suspended, does not
        // count.
        const double now = xl_seconds();
        observe(self, fmin(now - last, 2 * tick));
        last = now;
        if (self->since_sent >= self->period)
            send_heartbeats(self);
        receive_all(self);
        judge(self);
    }
    return NULL;
}

// MPI wants every message received. Rank 0 answers second, so no two ranks block in a send.
static void take_leave(watchdog *self, int peer) {
    const int rank = self->beats[peer].rank;
    if (!self->leads)
        MPI_Send(NULL, 0, MPI_BYTE, rank, FAREWELL, self->ranks);
    while (receive(self, rank) != FAREWELL)
        continue;
    if (self->leads)
        MPI_Send(NULL, 0, MPI_BYTE, rank, FAREWELL, self->ranks);
    MPI_Wait(&self->sent[peer].request, MPI_STATUS_IGNORE);
}

static void stop(void *resource) {
    watchdog *self = resource;
    const xl_time_use before = xl_spend_time_on(XL_WAITING);
    if (self->count > 1)
        MPI_Barrier(self->ranks);
    xl_spend_time_on(before);
    pthread_mutex_lock(&self->lock);
    self->ending = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    current = NULL;
    if (self->count > 1) // a thread that still ran would take a farewell for itself
        MPI_Barrier(self->ranks);
    for (int peer = 1; peer < self->count; peer++)
        take_leave(self, peer);
    if (self->count > 1)
        MPI_Comm_free(&self->ranks);
}

// The rank that speaks up first if rank 0 is silent: one that would outlive rank 0's host.
static int deputy(const xl_heartbeat *all, int ranks) {
    for (int rank = 1; rank < ranks; rank++)
        if (strcmp(all[rank].host, all[0].host) != 0)
            return rank;
    return 1;
}

static xl_status meet_peers(xl_arena *arena, watchdog *self) {
    const xl_world_info *world = xl_world();
    xl_heartbeat own = {.rank = world->rank, .step = XL_NO_STEP};
    snprintf(own.host, sizeof own.host, "%s", world->host);
    XL_TRY(xl_world_gather(arena, &own, sizeof own, (void **)&self->beats));
    self->leads = world->rank == 0;
    self->count = self->leads ? world->size : 2;
    const bool speaks_first = self->leads || world->rank == deputy(self->beats, world->size);
    self->silence_limit = self->timeout + (speaks_first ? 0 : GRACE);
    if (!self->leads) {
        self->beats[1] = self->beats[0];
        self->beats[0] = own;
    }
    self->sent = XL_NEW_ARRAY(arena, outgoing, self->count);
    for (int peer = 1; peer < self->count; peer++)
        self->sent[peer].request = MPI_REQUEST_NULL;
    if (world->size > 1)
        XL_MPI(MPI_Comm_dup(xl_world_communicator(), &self->ranks));
    return XL_OK;
}

static xl_status start_thread(watchdog *self) {
    const int error = xl_start_thread(&self->thread, watch, self);
    return error ? xl_fail(XL_FAILED, "cannot start the watchdog: %s", strerror(error)) : XL_OK;
}

xl_status xl_start_watchdog(xl_arena *arena, double timeout) {
    xl_set_activity("start-up", XL_NO_STEP);
    if (current)
        return XL_OK;
    watchdog *self = XL_NEW(arena, watchdog);
    *self = (watchdog){.timeout = timeout,
                       .period = fmin(timeout / 20, 5),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .wake = PTHREAD_COND_INITIALIZER};
    pthread_getcpuclockid(pthread_self(), &self->main_clock);
    XL_TRY(meet_peers(arena, self));
    XL_TRY(start_thread(self));
    xl_arena_defer(arena, stop, self);
    current = self;
    return XL_OK;
}

void xl_fail_alone(xl_status status) {
    const xl_world_info *world = xl_world();
    const int rank = current ? current->beats->rank : world->rank; // in the job, not in a group
    failure report = {.status = status};
    snprintf(report.text, sizeof report.text, "%s (rank %d on %s)", xl_error_message(), rank,
             world->host);
    if (current && !current->leads) {
        MPI_Request request;
        MPI_Isend(&report, (int)(offsetof(failure, text) + strlen(report.text) + 1), MPI_BYTE, 0,
                  FAILURE, current->ranks, &request);
        for (const double until = xl_seconds() + GRACE; xl_seconds() < until;)
            usleep(100000); // the watchdog's thread moves the message along
    }
    xl_abort_job(status, report.text);
}

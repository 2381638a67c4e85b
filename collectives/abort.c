// Each stage of an abort can block on the very thing that failed, so each gets a thread and a
// limit.
#include "collectives/abort.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "core/log.h"
#include "core/secrets.h"

static struct {
    void (*_Atomic release)(void *resource);
    void *resource;
} hook;

void xl_release_on_abort(void (*release)(void *resource), void *resource) {
    if (release)
        hook.resource = resource;
    hook.release = release;
}

static void (*_Atomic listener)(void);

void xl_notify_on_abort(void (*notify)(void)) {
    listener = notify;
}

static bool ends_within(int seconds, void *(*stage)(void *), const void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, stage, (void *)argument) != 0) {
        stage((void *)argument);
        return true;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

static void *write_to_log(void *message) {
    xl_log_error(message);
    return NULL;
}

// The log is out of reach while another thread is stuck in a write to it.
static void *write_past_log(void *message) {
    dprintf(STDERR_FILENO, "explaunch: error: %s\n", xl_without_secrets(xl_arena_new(), message));
    return NULL;
}

static void *call_listener(void *unused) {
    listener();
    return NULL;
}

static void *call_hook(void *unused) {
    void (*release)(void *resource) = hook.release;
    if (release)
        release(hook.resource);
    return NULL;
}

static void *abort_ranks(void *status) {
    int started = 0;
    MPI_Initialized(&started);
    if (started)
        MPI_Abort(MPI_COMM_WORLD, (int)*(const xl_status *)status);
    return NULL;
}

void xl_abort_job(xl_status status, const char *message) {
    static atomic_flag aborting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&aborting))
        pause();
    if (!ends_within(2, write_to_log, message))
        ends_within(2, write_past_log, message);
    if (listener)
        ends_within(3, call_listener, NULL);
    ends_within(2, call_hook, NULL);
    ends_within(3, abort_ranks, &status);
    _exit((int)status);
}

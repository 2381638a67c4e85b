// Threads that work beside the main one.
#pragma once

#include <pthread.h>
#include <signal.h>

// As pthread_create, with every signal blocked in the new thread. Signals so go on interrupting the
// main thread, and a broken pipe becomes a write error.
static inline int xl_start_thread(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

// Threads that work beside the main one.
#pragma once

#include <pthread.h>
#include <signal.h>

// As pthread_create, with signals blocked in the new thread. They so go on interrupting the main
// thread, and a broken pipe becomes a write error. A blocked fault would kill without its handler.
static inline int xl_start_thread(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

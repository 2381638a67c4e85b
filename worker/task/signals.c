// Handlers only set a flag, which the fit loop reads between steps.
#include "worker/task/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "core/arena.h"

static const struct {
    int number;
    const char *name;
} stop_signals[] = {
    {SIGINT, "SIGINT"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}, {SIGTERM, "SIGTERM"}};
enum { FIRST_HELD = 1 };

static _Atomic(const char *) received;
static atomic_bool continued;

static void note(int number) {
    if (number == SIGCONT)
        continued = true;
    for (int i = 0; i < XL_COUNT_OF(stop_signals); i++)
        if (stop_signals[i].number == number)
            received = stop_signals[i].name;
}

static void handle(int number, unsigned flags) {
    const struct sigaction action = {.sa_handler = note, .sa_flags = (int)(SA_RESTART | flags)};
    sigaction(number, &action, NULL);
}

static void mask_held(int how) {
    sigset_t held;
    sigemptyset(&held);
    for (int i = FIRST_HELD; i < XL_COUNT_OF(stop_signals); i++)
        sigaddset(&held, stop_signals[i].number);
    pthread_sigmask(how, &held, NULL);
}

void xl_hold_stop_signals(void) {
    mask_held(SIG_BLOCK);
}

void xl_release_stop_signals(bool trains) {
    for (int i = FIRST_HELD; trains && i < XL_COUNT_OF(stop_signals); i++)
        handle(stop_signals[i].number, 0);
    mask_held(SIG_UNBLOCK);
}

void xl_catch_interrupt(void) {
    struct sigaction current;
    // A shell starts a background job with SIGINT ignored, so that Ctrl-C leaves it alone.
    if (sigaction(SIGINT, NULL, &current) == 0 && current.sa_handler == SIG_DFL && !received)
        handle(SIGINT, SA_RESETHAND);
    handle(SIGCONT, 0);
}

const char *xl_stop_signal(void) {
    return received;
}

bool xl_take_save_signal(void) {
    return continued && atomic_exchange(&continued, false);
}

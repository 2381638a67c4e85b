// The signals that ask a training rank to save, or to save and stop.
#pragma once

// Holds SIGUSR1, SIGUSR2 and SIGTERM back, across an exec too, until the next call.
void xl_hold_stop_signals(void);
// From now on they are noted if `trains`, and otherwise end the process.
void xl_release_stop_signals(bool trains);
// Notes one SIGINT too. Until there is something to save, and the second time, it ends the process.
void xl_catch_interrupt(void);

// The name of a stop signal that has come, or NULL.
const char *xl_stop_signal(void);
// mpirun sends SIGCONT a moment before it kills the ranks, which is time enough for a small save.
bool xl_take_save_signal(void);

// Ends the job from any thread, in bounded time, whatever state the other threads and ranks are in.
#pragma once

#include "core/status.h"

// Prints the error and ends every rank. Of several threads, only the first is heard.
[[noreturn]] void xl_abort_job(xl_status status, const char *message);
// Has `release` called on the way, from a thread that is not waited for long. NULL undoes that.
void xl_release_on_abort(void (*release)(void *resource), void *resource);
// The same for one more function, which comes first.
void xl_notify_on_abort(void (*notify)(void));

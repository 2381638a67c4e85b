// The fit loop.
#pragma once

#include "worker/run/recorder.h"

// Collective. Trains to the session's limit, validating on the way.
xl_status xl_fit(const xl_session *session, xl_recorder *recorder);

// Collective. One pass over the phase's data, whose reports come in order.
typedef void xl_report_taker(void *taker, int64_t batch, const xl_report *report);
xl_status xl_run_evaluation(const xl_phase *val, xl_report_taker *take, void *taker);

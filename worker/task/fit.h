// The fit loop.
#pragma once

#include "worker/task/recorder.h"

// Collective. Trains to the session's limit, validating on the way.
xl_status xl_fit(const xl_session *session, xl_recorder *recorder);

// One launch of an experiment's run.
#pragma once

#include "worker/task/session.h"

// Collective. `started` is the launch, by xl_seconds. Gives XL_STOPPED if it ends early with a
// checkpoint, on request.
xl_status xl_train(const xl_experiment *experiment, xl_device *device, double started);
// The same, but after the first of that many `parts` of its steps it saves, validates and gives
// XL_OK. A branch's steps are those after its source.
xl_status xl_train_part(const xl_experiment *experiment, xl_device *device, double started,
                        int64_t parts);

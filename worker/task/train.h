// One rank's whole job, from an open device to the final weights.
#pragma once

#include "worker/task/experiment.h"

// Collective. `started` is when the launch began, by xl_seconds.
xl_status xl_train(const xl_experiment *experiment, xl_device *device, double started);

// Checks the config's `freeze` against the model.
#pragma once

#include "worker/task/experiment.h"

// Every glob must match a parameter, and some parameter must be left to train.
xl_status xl_check_freeze(const xl_experiment *experiment, const xl_variables *variables);

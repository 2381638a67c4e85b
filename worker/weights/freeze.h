// Checks the config's `freeze` against the model.
#pragma once

#include "worker/task/experiment.h"

// Refuses a glob that matches no parameter, as a fault of `owner`'s option.
xl_status xl_check_parameter_glob(const void *owner, const char *option, const char *glob,
                                  const xl_variables *variables);
// Every glob must match a parameter, and some parameter must be left to train.
xl_status xl_check_freeze(const xl_experiment *experiment, const xl_variables *variables);
// Whether it is a parameter that fits one of the globs and one of the ranks. An empty list allows
// any.
bool xl_selects_parameter(xl_texts globs, xl_integers ranks, const xl_variable *variable);

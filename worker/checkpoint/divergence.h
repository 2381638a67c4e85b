// Catches a rank whose weights have drifted from the others', as faulty hardware makes them.
#pragma once

#include "worker/graph/variables.h"

// Collective. Comes with no step in flight.
xl_status xl_check_weights_agree(const xl_variables *variables, xl_device *device, int64_t step);

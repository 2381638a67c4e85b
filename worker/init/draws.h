// The random numbers of initial values.
#pragma once

#include "core/random.h"
#include "worker/init/initialiser.h"

// Where the tensor's next fill takes its numbers.
xl_draw xl_next_fill(xl_fresh_tensor *tensor);
// As a layer describes them.
void xl_fill_as_declared(xl_fresh_tensor *tensor, xl_initial_values initial);

// The sets of weights that a run folder may hold: "last", "best" and "ema".
#pragma once

#include "worker/run/run_folder.h"

bool xl_names_kept_weights(const char *word);
// Also of an unfinished run. If `which` is NULL, it is set to best or ema if the run has them.
xl_status xl_find_kept_weights(const xl_run_folder *folder, const char **which,
                               xl_weights **weights);

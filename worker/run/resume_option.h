// The config's `resume`: a flag, or what to branch from.
#pragma once

#include "core/options.h"

typedef struct {
    bool continues;     // a run of the same experiment, if there is one
    const char *source; // a run folder or a checkpoint; may be NULL
} xl_resume;

extern const xl_option_type xl_resume_option;

// Neutral, since the checkpoint that it leads to identifies a branch, and not the path.
#define XL_RESUME(...) XL_OPTION(xl_resume_option, xl_resume, __VA_ARGS__, .neutral = true)

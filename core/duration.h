// An option for a length of time: seconds, HH:MM:SS or DD:HH:MM:SS.
#pragma once

#include "core/options.h"

extern const xl_option_type xl_duration_option;

// The field holds seconds, or NaN.
#define XL_DURATION(...) XL_OPTION(xl_duration_option, double, __VA_ARGS__, .range = "(0, inf)")

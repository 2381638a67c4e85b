// Numbers and arrays of them as JSON. Each function returns a new reference.
#pragma once

#include <jansson.h>

#include "core/array.h"

// JSON has no NaN or infinity, so those become null.
json_t *xl_json_number(double value);
// The way back: NaN for anything but a number.
double xl_number_in_json(const json_t *value);
// A counter from a file: never negative, and with room to count on.
int64_t xl_count_in_json(const json_t *value);
// Nests a flat JSON list, whose reference it takes, into lists of that shape.
json_t *xl_json_nested(json_t *flat, xl_shape shape);

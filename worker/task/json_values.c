// Builds JSON numbers and nested lists.
#include "worker/task/json_values.h"

#include <math.h>

#include "core/numbers.h"

json_t *xl_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *xl_json_nested(json_t *flat, xl_shape shape) {
    for (int dimension = shape.rank - 1; dimension > 0; dimension--) {
        json_t *rows = json_array();
        for (size_t i = 0; i < json_array_size(flat); i++) {
            if (i % shape.size[dimension] == 0)
                json_array_append_new(rows, json_array());
            json_array_append(json_array_get(rows, i / shape.size[dimension]),
                              json_array_get(flat, i));
        }
        json_decref(flat);
        flat = rows;
    }
    return flat;
}

double xl_number_in_json(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t xl_count_in_json(const json_t *value) {
    return xl_min(xl_max(json_integer_value(value), 0), INT64_MAX / 2);
}

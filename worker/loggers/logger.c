// The `logger` option, and what several loggers share.
#include "worker/loggers/logger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "core/text.h"

const xl_kind xl_logger_kind = {"logger"};

const xl_option_type xl_loggers_option = {"mapping of components", xl_parse_labelled,
                                          xl_describe_labelled};

void xl_aim_tracking(xl_tracking *tracking, const char *destination) {
    json_t *hash = json_sprintf("%08" PRIx32, XXH32(destination, strlen(destination), 0));
    if (!json_equal(hash, json_object_get(tracking->state, "destination"))) {
        json_object_clear(tracking->state);
        tracking->rows = 0;
    }
    json_object_set_new(tracking->state, "destination", hash);
}

double xl_unix_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *xl_sendable_option(const xl_tracking *tracking, const char *name) {
    const char *text = json_string_value(json_object_get(tracking->options, name));
    return text && *text ? text : NULL;
}

const char *xl_tracked_text(xl_arena *arena, const json_t *value) {
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_real(value))
        return xl_format(arena, "%s", xl_number_text(json_real_value(value)).text);
    // 15 digits give back a number as it was written, without the noise of the last two.
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    xl_arena_defer(arena, free, text);
    return xl_or_empty(text);
}

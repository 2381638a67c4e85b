// Parses lengths of time.
#include "core/duration.h"

#include <stdlib.h>
#include <string.h>

// Zero unless it has three or four parts: Slurm reads 1:30 as minutes, and people as hours.
static double seconds_in(const char *text) {
    static const double units[] = {86400, 3600, 60, 1};
    double parts[XL_COUNT_OF(units)];
    int count = 0;
    for (char *end = NULL; !end || *end; text = end + 1) {
        if (count == XL_COUNT_OF(parts) || !strspn(text, "0123456789"))
            return 0;
        parts[count++] = (double)strtoull(text, &end, 10);
        if (*end && *end != ':')
            return 0;
    }
    double seconds = 0;
    for (int i = 0; i < count && count >= 3; i++)
        seconds += parts[i] * units[XL_COUNT_OF(units) - count + i];
    return seconds;
}

static xl_status parse(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field) {
    if (!node || node->kind != XL_SCALAR || !strchr(node->text, ':'))
        return xl_number_option.parse(arena, option, node, path, field);
    *(double *)field = seconds_in(node->text);
    if (*(double *)field > 0)
        return XL_OK;
    return xl_fail_at(node->origin, path, "expected seconds, HH:MM:SS or DD:HH:MM:SS, not '%s'",
                      node->text);
}

static json_t *describe(const xl_option *option, const void *field) {
    return xl_number_option.describe(option, field);
}

const xl_option_type xl_duration_option = {"duration", parse, describe};

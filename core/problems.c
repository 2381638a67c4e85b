// Keeps the errors that were postponed.
#include "core/problems.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PROBLEMS = 1000 };

static thread_local xl_problems *collection;
static thread_local char blamed_path[256], blaming_message[256];

void xl_collect_problems(xl_problems *problems) {
    collection = problems;
}

bool xl_collects_problems(void) {
    return collection != NULL;
}

void xl_set_blamed_path(const char *path) {
    snprintf(blamed_path, sizeof blamed_path, "%s", path);
    snprintf(blaming_message, sizeof blaming_message, "%s", xl_error_message());
}

// A later error may have replaced that message, or only added to it.
const char *xl_blamed_path(void) {
    return strstr(xl_error_message(), blaming_message) ? blamed_path : "";
}

xl_status xl_postpone(xl_status status, xl_status *postponed) {
    if (status == XL_OK || !collection)
        return status;
    if (collection->found.count == MAX_PROBLEMS)
        return xl_fail(status, "there are more than %d problems, of which the first is: %s",
                       MAX_PROBLEMS, collection->found.items[0].message);
    *postponed = status;
    for (int i = 0; i < collection->found.count; i++)
        if (strcmp(collection->found.items[i].message, xl_error_message()) == 0)
            return XL_OK;
    xl_arena *arena = collection->arena;
    XL_PUSH(arena, collection->found,
            {xl_format(arena, "%s", xl_error_message()), xl_format(arena, "%s", xl_blamed_path())});
    return XL_OK;
}

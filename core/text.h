// Text for people: quantities, and the nearest known name to a misspelt one.
#pragma once

#include <stdint.h>

// Plugin API:

// Returned by value, so `xl_bytes_text(n).text` can be passed straight to a format.
typedef struct {
    char text[128];
} xl_short_text;

// Internal:

xl_short_text xl_bytes_text(double bytes);      // 1.5 GiB
xl_short_text xl_count_text(int64_t count);     // 535,818
xl_short_text xl_duration_text(double seconds); // 1:02:03
xl_short_text xl_number_text(double value);     // the shortest text that reads back exactly

typedef struct {
    const char *written;
    const char *nearest; // NULL until a candidate comes close enough
    int distance;
} xl_suggestion;

void xl_consider(xl_suggestion *suggestion, const char *candidate);

bool xl_has_suffix(const char *text, const char *suffix);
// By their bytes.
void xl_sort_texts(const char **texts, int count);

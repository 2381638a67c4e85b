// Formats quantities and ranks spelling suggestions.
#include "core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/numbers.h"

xl_short_text xl_bytes_text(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < 5; unit++)
        bytes /= 1024;
    xl_short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return result;
}

xl_short_text xl_count_text(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    xl_short_text result = {0};
    char *end = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

xl_short_text xl_duration_text(double seconds) {
    const long whole = lround(seconds);
    xl_short_text result;
    snprintf(result.text, sizeof result.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
             whole % 60);
    return result;
}

xl_short_text xl_number_text(double value) {
    xl_short_text result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value)
            break;
    }
    return result;
}

enum { LONGEST_NAME = 64 };

// Edits that turn `a` into `b`, ignoring letter case.
static int edit_distance(const char *a, const char *b) {
    const int b_length = (int)strnlen(b, LONGEST_NAME);
    int row[LONGEST_NAME + 1];
    for (int j = 0; j <= LONGEST_NAME; j++)
        row[j] = j;
    for (int i = 0; a[i] && i < LONGEST_NAME; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= b_length; j++) {
            const int replace =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = (int)xl_min(replace, xl_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void xl_consider(xl_suggestion *suggestion, const char *candidate) {
    const int distance = edit_distance(suggestion->written, candidate);
    const bool close = distance <= 1 + (int)strlen(suggestion->written) / 4;
    if (close && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

bool xl_has_suffix(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static int compare_texts(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

void xl_sort_texts(const char **texts, int count) {
    if (count > 0)
        qsort(texts, count, sizeof *texts, compare_texts);
}

// Formats progress, at a pace that a person can read whatever the step rate.
#include "worker/run/progress.h"

#include <math.h>

#include "core/clock.h"
#include "core/log.h"
#include "core/numbers.h"
#include "core/text.h"

static const double seconds_between_bars = 0.1;
static const double seconds_between_lines = 2;

xl_progress xl_start_progress(xl_run_length length, int64_t first_step) {
    return (xl_progress){length, first_step, xl_log_columns() > 0, xl_seconds(), -INFINITY};
}

static bool is_due(xl_progress *progress, double interval) {
    const double now = xl_seconds();
    if (now - progress->last_shown < interval)
        return false;
    progress->last_shown = now;
    return true;
}

static xl_short_text position_text(const xl_progress *progress, int64_t steps) {
    const xl_run_length length = progress->length;
    xl_short_text position;
    snprintf(position.text, sizeof position.text, "epoch %lld/%lld  step %lld/%lld",
             (long long)xl_divide_up(steps, length.steps_per_epoch),
             (long long)xl_divide_up(length.steps, length.steps_per_epoch), (long long)steps,
             (long long)length.steps);
    return position;
}

static xl_short_text time_left_text(const xl_progress *progress, int64_t steps) {
    return xl_duration_text((xl_seconds() - progress->started) /
                            (double)(steps - progress->first_step) *
                            (double)(progress->length.steps - steps));
}

void xl_show_step(xl_progress *progress, int64_t steps, double loss, double samples_per_second) {
    if (!progress->terminal || !is_due(progress, seconds_between_bars))
        return;
    const xl_short_text position = position_text(progress, steps);
    char figures[384];
    snprintf(figures, sizeof figures, "loss %.4f  %s samples/s  %s left", loss,
             xl_count_text(llround(samples_per_second)).text, time_left_text(progress, steps).text);
    const int64_t room = xl_log_columns() - (int64_t)(strlen(position.text) + strlen(figures)) - 5;
    char bar[41] = "";
    const int64_t width = xl_min(room, sizeof bar - 1);
    for (int64_t i = 0; i < width; i++)
        bar[i] = i * progress->length.steps < steps * width ? '#' : '-';
    char line[640];
    snprintf(line, sizeof line, "%s [%s] %s", position.text, bar, figures);
    xl_log_transient(line);
}

void xl_show_row(xl_progress *progress, json_t *row, bool always) {
    if (!always && (progress->terminal || !is_due(progress, seconds_between_lines)))
        return;
    xl_arena *arena = xl_arena_new();
    const int64_t steps = json_integer_value(json_object_get(row, "step"));
    const char *line = xl_format(arena, "%s", position_text(progress, steps).text);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (row, key, value)
        if (strcmp(key, "perf/samples_per_s") == 0)
            line = xl_format(arena, "%s  %s samples/s  %s left", line,
                             xl_count_text(llround(json_real_value(value))).text,
                             time_left_text(progress, steps).text);
        else if (strchr(key, '/') && !json_is_integer(value))
            line = xl_format(arena, "%s  %s %.4g", line, key,
                             json_is_real(value) ? json_real_value(value) : NAN);
    xl_log("%s", line);
    xl_arena_free(arena);
}

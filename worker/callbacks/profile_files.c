// A table of each op's time, and a trace in the Trace Event format that Perfetto opens.
#include "worker/callbacks/profile_files.h"

#include <stdlib.h>

#include "core/array.h"
#include "core/log.h"
#include "core/options.h"

typedef struct {
    const char *op, *scope;
    bool overlaps; // the other rows, so it has no share of the step
    int64_t calls;
    double seconds;
} table_row;

static const char *op_of(const xl_timed_span *span) {
#define NAME(name) #name,
    static const char *const kernels[] = {XL_KERNELS(NAME)};
    static const char *const routines[] = {XL_ROUTINES(NAME)};
    if (span->kind == XL_SPAN_PROGRESS)
        return "move_sums";
    switch (span->call->kind) {
    case XL_CALL_KERNEL:
        return kernels[span->call->id];
    case XL_CALL_ROUTINE:
        return routines[span->call->id];
    case XL_CALL_START_SUM:
        return "all_reduce";
    case XL_CALL_START_GATHER:
        return "all_gather";
    case XL_CALL_START_BROADCAST:
        return "broadcast";
    default:
        return "wait_for_ranks";
    }
}

static const char *scope_of(const xl_timed_span *span) {
    return span->kind == XL_SPAN_PROGRESS ? "between calls" : span->call->scope;
}

static json_t *track_name(int track, const char *name) {
    return json_pack("{ss ss si si s{ss}}", "ph", "M", "name", "thread_name", "pid", 0, "tid",
                     track, "args", "name", name);
}

static xl_status write_trace(xl_arena *arena, const xl_timeline *timeline, const char *path) {
    enum { COMPUTE = 1, COLLECTIVES };
    json_t *events =
        json_pack("[oo]", track_name(COMPUTE, "compute"), track_name(COLLECTIVES, "collectives"));
    for (int i = 0; i < timeline->spans.count; i++) {
        const xl_timed_span *span = &timeline->spans.items[i];
        const bool transfers = span->kind == XL_SPAN_TRANSFER;
        json_t *details = json_pack("{ss}", "scope", scope_of(span));
        if (transfers)
            json_object_set_new(details, "bytes",
                                json_integer(((const xl_sum_args *)span->call->args)->count *
                                             (int64_t)xl_dtype_bytes(span->call->dtype)));
        // Whole nanoseconds, so that a span ends exactly where the next begins.
        const double begin = round(span->begin * 1e9);
        json_array_append_new(
            events, json_pack("{ss ss si si sf sf so}", "ph", "X", "name", op_of(span), "pid", 0,
                              "tid", transfers ? COLLECTIVES : COMPUTE, "ts", begin / 1e3, "dur",
                              (round(span->end * 1e9) - begin) / 1e3, "args", details));
    }
    return xl_save_json(path, xl_own_json(arena, json_pack("{so}", "traceEvents", events)));
}

static int slowest_first(const void *first, const void *second) {
    const double a = ((const table_row *)first)->seconds;
    const double b = ((const table_row *)second)->seconds;
    return (a < b) - (a > b);
}

static xl_texts table_lines(xl_arena *arena, const xl_timeline *timeline, int64_t steps) {
    json_t *indices = xl_own_json(arena, json_object());
    table_row *rows = XL_NEW_ARRAY(arena, table_row, timeline->spans.count);
    double total = 0;
    for (int i = 0; i < timeline->spans.count; i++) {
        const xl_timed_span *span = &timeline->spans.items[i];
        const char *key = xl_format(arena, "%s %s", op_of(span), scope_of(span));
        if (!json_object_get(indices, key))
            json_object_set_new_nocheck(indices, key,
                                        json_integer((json_int_t)json_object_size(indices)));
        table_row *row = &rows[json_integer_value(json_object_get(indices, key))];
        *row = (table_row){op_of(span), scope_of(span), span->kind == XL_SPAN_TRANSFER,
                           row->calls + 1, row->seconds + span->end - span->begin};
        total += row->overlaps ? 0 : span->end - span->begin;
    }
    qsort(rows, json_object_size(indices), sizeof *rows, slowest_first);
    xl_texts lines = {0};
    XL_PUSH(arena, lines,
            xl_format(arena, "%12s %7s %6s  %-26s %s", "us/step", "share", "calls", "op", "for"));
    XL_PUSH(arena, lines,
            xl_format(arena, "%12.1f %6.1f%% %6s  %s", total * 1e6 / (double)steps, 100.0, "",
                      "total"));
    for (const table_row *row = rows; row < rows + json_object_size(indices); row++)
        XL_PUSH(arena, lines,
                xl_format(arena, "%12.1f %7s %6.4g  %-26s %s", row->seconds * 1e6 / (double)steps,
                          row->overlaps ? "beside"
                                        : xl_format(arena, "%.1f%%", 100 * row->seconds / total),
                          (double)row->calls / (double)steps, row->op, row->scope));
    return lines;
}

static xl_status write_lines(FILE *file, const void *contents) {
    const xl_texts *lines = contents;
    for (int i = 0; i < lines->count; i++)
        fprintf(file, "%s\n", lines->items[i]);
    return XL_OK;
}

xl_status xl_write_profile(xl_arena *arena, const xl_timeline *timeline, int64_t steps,
                           const char *folder) {
    enum { LOGGED_LINES = 14 };
    const xl_texts lines = table_lines(arena, timeline, steps);
    XL_TRY(xl_replace_file(xl_format(arena, "%s/profile.txt", folder), write_lines, &lines));
    XL_TRY(write_trace(arena, timeline, xl_format(arena, "%s/profile.json", folder)));
    xl_log("Rank 0's profile of %lld steps, in full in %s/profile.txt and profile.json:",
           (long long)steps, folder);
    for (int i = 0; i < lines.count && i < LOGGED_LINES; i++)
        xl_log("%s", lines.items[i]);
    return XL_OK;
}

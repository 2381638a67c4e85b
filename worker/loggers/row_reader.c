// Turns whole lines of metrics.jsonl into rows for a logger.
#include "worker/loggers/row_reader.h"

#include <stdlib.h>

#include "core/streams.h"
#include "worker/loggers/ledger.h"
#include "worker/task/json_values.h"

xl_status xl_open_row_reader(xl_arena *arena, const char *path, xl_row_reader *reader) {
    reader->lines = 0;
    return xl_open_stream(arena, path, "re", &reader->stream);
}

static double take_number(json_t *object, const char *key) {
    const double value = json_number_value(json_object_get(object, key));
    json_object_del(object, key);
    return value;
}

static xl_row make_row(xl_arena *arena, const xl_row_reader *reader, json_t *object) {
    xl_row row = {0};
    row.step = (int64_t)take_number(object, "step");
    row.epoch = (int64_t)take_number(object, "epoch");
    row.samples = (int64_t)take_number(object, "samples");
    row.time = take_number(object, "time");
    row.unix_time = xl_unix_time_of_row(reader->ledger, reader->lines, row.time);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        if (json_is_number(value) || json_is_null(value))
            XL_PUSH(arena, row.figures,
                    {reader->prefix ? xl_format(arena, "%s-%s", reader->prefix, key) : key,
                     xl_number_in_json(value)});
    return row;
}

xl_metric_rows xl_read_metric_rows(xl_arena *arena, xl_row_reader *reader, int64_t first,
                                   int most) {
    xl_metric_rows rows = {0};
    char *line = NULL;
    size_t capacity = 0;
    clearerr(reader->stream);
    for (; rows.count < most; reader->lines++) {
        const ssize_t length = getline(&line, &capacity, reader->stream);
        if (length <= 0 || line[length - 1] != '\n') {
            fseeko(reader->stream, -xl_max(length, 0), SEEK_CUR);
            break;
        }
        json_t *object =
            reader->lines < first ? NULL : xl_own_json(arena, json_loadb(line, length, 0, NULL));
        if (json_is_integer(json_object_get(object, "step")))
            XL_PUSH(arena, rows, make_row(arena, reader, object));
    }
    free(line);
    return rows;
}

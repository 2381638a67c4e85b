// CSVLogger: metrics.csv, written anew in each launch, and hparams.yaml.
#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/streams.h"
#include "core/text.h"
#include "core/yaml_io.h"
#include "worker/loggers/log_folder.h"

typedef struct {
    xl_file_logger base;
    int64_t flush_logs_every_n_steps;

    const char *path;
    json_t *columns;  // the figures' names, in order of appearance
    size_t in_header; // of those
    off_t header_bytes;
} csv_logger;

static const xl_option options[] = {
    XL_FILE_LOGGER_OPTIONS,
    XL_INTEGER(csv_logger, flush_logs_every_n_steps,
               "Accepted for Lightning's sake; see flush_secs", .range = XL_POSITIVE),
    {0},
};

// A spreadsheet takes a cell that starts like this for a formula, even in quotes.
static void write_text(FILE *file, const char *text) {
    xl_arena *arena = xl_arena_new();
    const char *cell = xl_format(arena, "%s%s", strspn(text, "=+-@\t\r") ? "'" : "", text);
    csv_fwrite(file, cell, strlen(cell));
    xl_arena_free(arena);
}

// Rows hold only numbers, so each is a line.
static xl_status copy_widened_rows(const csv_logger *self, FILE *file) {
    FILE *earlier = fopen(self->path, "re");
    if (!earlier)
        return xl_fail_errno(XL_FAILED, "cannot read %s", self->path);
    fseeko(earlier, self->header_bytes, SEEK_SET);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, earlier)) > 0;) {
        fwrite(line, 1, length - 1, file);
        for (size_t i = self->in_header; i < json_object_size(self->columns); i++)
            fputc(',', file);
        fputc('\n', file);
    }
    free(line);
    fclose(earlier);
    return XL_OK;
}

static xl_status write_widened(FILE *file, const void *logger) {
    csv_logger *self = (csv_logger *)logger;
    fputs("step,epoch,samples,time", file);
    for (void *each = json_object_iter(self->columns); each;
         each = json_object_iter_next(self->columns, each)) {
        fputc(',', file);
        write_text(file, json_object_iter_key(each));
    }
    fputc('\n', file);
    const off_t header_bytes = ftello(file);
    XL_TRY(self->header_bytes ? copy_widened_rows(self, file) : XL_OK);
    self->header_bytes = header_bytes;
    self->in_header = json_object_size(self->columns);
    return XL_OK;
}

static xl_status open_table(void *logger, xl_tracking *tracking) {
    csv_logger *self = logger;
    xl_arena *arena = tracking->arena;
    const char *folder = NULL;
    XL_TRY(xl_claim_log_folder(&self->base, tracking, &folder));
    tracking->rows = 0;
    self->path = xl_format(arena, "%s/metrics.csv", folder);
    self->columns = xl_own_json(arena, json_object());
    self->header_bytes = 0;
    json_t *settings = xl_own_json(arena, json_copy(tracking->parameters));
    json_object_update(settings, tracking->tags);
    XL_TRY(xl_replace_file(xl_format(arena, "%s/hparams.yaml", folder), xl_write_yaml, settings));
    return xl_replace_file(self->path, write_widened, self);
}

static void write_row(xl_arena *arena, const csv_logger *self, const xl_row *row, FILE *file) {
    const xl_figure **cells = XL_NEW_ARRAY(arena, const xl_figure *, self->in_header);
    for (int i = 0; i < row->figures.count; i++) {
        const xl_figure *figure = &row->figures.items[i];
        cells[json_integer_value(json_object_get(self->columns, figure->name))] = figure;
    }
    fprintf(file, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%s", row->step, row->epoch, row->samples,
            xl_number_text(row->time).text);
    for (size_t i = 0; i < self->in_header; i++) {
        fputc(',', file);
        if (cells[i])
            fputs(isnan(cells[i]->value) ? "nan" : xl_number_text(cells[i]->value).text, file);
    }
    fputc('\n', file);
}

static xl_status append(xl_arena *arena, const csv_logger *self, const xl_row *rows, int count) {
    FILE *file = NULL;
    XL_TRY(xl_open_stream(arena, self->path, "ae", &file));
    for (int i = 0; i < count; i++)
        write_row(arena, self, &rows[i], file);
    return xl_flush_stream(file, self->path);
}

static xl_status write_rows(void *logger, xl_tracking *tracking, const xl_row *rows, int count) {
    csv_logger *self = logger;
    for (const xl_row *row = rows; row < rows + count; row++)
        for (int i = 0; i < row->figures.count; i++)
            if (!json_object_get(self->columns, row->figures.items[i].name))
                json_object_set_new(self->columns, row->figures.items[i].name,
                                    json_integer((json_int_t)json_object_size(self->columns)));
    if (json_object_size(self->columns) > self->in_header)
        XL_TRY(xl_replace_file(self->path, write_widened, self));
    xl_arena *scratch = xl_arena_new();
    const xl_status status = append(scratch, self, rows, count);
    xl_arena_free(scratch);
    return status;
}

const xl_logger_type xl_csv_logger = {
    .component = {&xl_logger_kind, "CSVLogger", .help = "Writes the metrics as a table",
                  .size = sizeof(csv_logger), .options = options},
    .keeps_at_close = true,
    .open = open_table,
    .write = write_rows,
};

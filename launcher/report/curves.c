// Reads a run's rows into one curve for each figure.
#include "launcher/report/report.h"

enum { MAX_POINTS = 1000 };

// Each point is the mean of `stride` rows. A full curve halves its points and doubles that.
typedef struct {
    double steps[MAX_POINTS], values[MAX_POINTS]; // sums
    int64_t rows, stride;
} curve;

static void add_point(curve *self, double step, double value) {
    if (self->rows == MAX_POINTS * self->stride) {
        for (int64_t i = 0; i < MAX_POINTS; i++) {
            const bool kept = i < MAX_POINTS / 2;
            self->steps[i] = kept ? self->steps[2 * i] + self->steps[2 * i + 1] : 0;
            self->values[i] = kept ? self->values[2 * i] + self->values[2 * i + 1] : 0;
        }
        self->stride *= 2;
    }
    self->steps[self->rows / self->stride] += step;
    self->values[self->rows++ / self->stride] += value;
}

static json_t *points_of(const curve *self) {
    json_t *points = json_array();
    for (int64_t i = 0; i * self->stride < self->rows; i++) {
        const double rows = (double)xl_min(self->stride, self->rows - i * self->stride);
        json_array_append_new(points,
                              json_pack("[ff]", self->steps[i] / rows, self->values[i] / rows));
    }
    return points;
}

typedef struct {
    xl_arena *arena;
    json_t *indices; // by name
    XL_LIST(curve *) curves;
} reader;

static curve *curve_named(reader *self, const char *name) {
    const json_t *known = json_object_get(self->indices, name);
    const json_int_t index = known ? json_integer_value(known) : self->curves.count;
    if (!self->curves.items || index == self->curves.count) {
        json_object_set_new(self->indices, name, json_integer(index));
        XL_PUSH(self->arena, self->curves,
                xl_duplicate(self->arena, &(curve){.stride = 1}, sizeof(curve)));
    }
    return self->curves.items[index];
}

static void add_row(reader *self, json_t *row) {
    const double step = json_number_value(json_object_get(row, "step"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (row, name, value)
        if (strchr(name, '/') && json_is_real(value))
            add_point(curve_named(self, name), step, json_real_value(value));
}

xl_status xl_read_curves(const xl_reported_run *run, json_t *curves) {
    xl_arena *arena = run->folder.arena;
    reader self = {arena, xl_own_json(arena, json_object())};
    const char *line = (const char *)run->metrics.data;
    for (size_t left = run->metrics.size, number = 1; left > 0; number++) {
        const size_t length = (const char *)memchr(line, '\n', left) + 1 - line;
        json_error_t error;
        json_t *row = json_loadb(line, length, 0, &error);
        if (!row && *line != '\n' && *line != '\r')
            return xl_fail(XL_BAD_INPUT, "%s:%zu is damaged (%s): remove that line",
                           xl_run_file(&run->folder, "metrics.jsonl"), number, error.text);
        add_row(&self, row);
        json_decref(row);
        line += length;
        left -= length;
    }
    const char *name = NULL;
    json_t *index = NULL;
    json_object_foreach (self.indices, name, index)
        json_object_set_new(curves, name, points_of(curve_named(&self, name)));
    return XL_OK;
}

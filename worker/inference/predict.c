// Writes a model's predictions as JSON lines, as an array or as a table.
#include <inttypes.h>
#include <sys/stat.h>

#include "core/describe.h"
#include "core/log.h"
#include "core/text.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/npy.h"
#include "worker/inference/fitted_inputs.h"
#include "worker/inference/picture_inputs.h"
#include "worker/inference/predictions_table.h"
#include "worker/inference/predictor.h"

typedef struct {
    xl_predictor predictor;
    xl_predictions_table *table;
    FILE *file;
} writer;

static xl_status check_written(const writer *self) {
    return ferror(self->file) ? xl_flush_results(self->file) : XL_OK;
}

static xl_status write_line(void *context, const xl_input_row *row) {
    writer *self = context;
    json_t *line = json_pack("{ss sI}", "file", row->file, "index", (json_int_t)row->index);
    if (!line)
        return xl_fail(XL_BAD_INPUT, "the name of %s is not UTF-8: rename it", row->file);
    if (row->sample < 0)
        json_object_set_new(line, "blank", json_true());
    const xl_status status =
        row->sample < 0 ? XL_OK : xl_describe_output(&self->predictor, row->sample, line);
    if (status == XL_OK) {
        json_dumpf(line, self->file, XL_PREDICTION_DIGITS);
        fputc('\n', self->file);
    }
    json_decref(line);
    return status == XL_OK ? check_written(self) : status;
}

static xl_status count_row(void *count, const xl_input_row *row) {
    ++*(int64_t *)count;
    return XL_OK;
}

static xl_status write_values(void *context, const xl_input_row *row) {
    writer *self = context;
    xl_array output = {XL_F32, xl_sample_shape(self->predictor.result->shape)};
    if (row->sample >= 0) {
        XL_TRY(xl_output_of(&self->predictor, row->sample, &output));
        fwrite(output.data, 1, xl_array_bytes(&output), self->file);
    }
    for (int64_t i = 0; row->sample < 0 && i < xl_elements(output.shape); i++)
        fwrite(&(float){NAN}, sizeof(float), 1, self->file);
    return check_written(self);
}

static xl_status write_array(FILE *file, const void *contents) {
    writer *self = (writer *)contents;
    self->file = file;
    xl_shape shape = xl_stacked_shape(0, xl_sample_shape(self->predictor.result->shape));
    XL_TRY(xl_visit_rows(&self->predictor.inputs, false, count_row, &shape.size[0]));
    xl_write_npy_header(file, shape);
    return xl_visit_rows(&self->predictor.inputs, false, write_values, self);
}

static xl_status write_cells(void *context, const xl_input_row *row) {
    writer *self = context;
    json_t *fields = row->sample < 0 ? NULL : json_object();
    const xl_status status =
        fields ? xl_describe_output(&self->predictor, row->sample, fields) : XL_OK;
    xl_write_prediction_row(self->table, row, fields, self->file);
    json_decref(fields);
    return status == XL_OK ? check_written(self) : status;
}

static xl_status write_table(FILE *file, const void *contents) {
    writer *self = (writer *)contents;
    self->file = file;
    xl_write_predictions_header(self->table, file);
    return xl_visit_rows(&self->predictor.inputs, true, write_cells, self);
}

static xl_status plan_table(writer *self, const char *path) {
    xl_arena *arena = self->predictor.session.arena;
    const xl_dataset *training =
        xl_innermost_dataset(self->predictor.session.experiment->datamodule->train->dataset);
    const bool is_table = training->object.component == &xl_csv_dataset.component;
    json_t *fields = xl_own_json(arena, json_object());
    XL_TRY(xl_describe_output(&self->predictor, 0, fields));
    XL_TRY(xl_plan_predictions_table(arena, &self->predictor.inputs, fields,
                                     is_table ? xl_target_columns(training) : (xl_texts){0},
                                     &self->table));
    return xl_check_replaceable(self->table, path);
}

static xl_status write_output(writer *self, const char *path) {
    const bool is_table = xl_has_suffix(path, ".csv");
    if (is_table)
        XL_TRY(plan_table(self, path));
    XL_TRY(xl_replace_file(path, is_table ? write_table : write_array, self));
    xl_log("Wrote %" PRId64 " output(s) of shape %s to %s",
           self->predictor.inputs.values.shape.size[0],
           xl_shape_text(xl_sample_shape(self->predictor.result->shape)).text, path);
    return XL_OK;
}

// A resolved config's paths are all absolute.
static void add_paths(xl_arena *arena, json_t *setting, xl_texts *paths) {
    if (json_is_string(setting) && json_string_value(setting)[0] == '/')
        XL_PUSH(arena, *paths, json_string_value(setting));
    for (size_t i = 0; i < json_array_size(setting); i++)
        add_paths(arena, json_array_get(setting, i), paths);
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (setting, key, child)
        add_paths(arena, child, paths);
}

static xl_texts files_in_use(const xl_trained_model *model, xl_texts inputs) {
    xl_arena *arena = model->device->arena;
    xl_texts files = {0};
    for (int i = 0; i < inputs.count; i++)
        XL_PUSH(arena, files, inputs.items[i]);
    XL_PUSH(arena, files, model->weights->path);
    add_paths(arena, xl_own_json(arena, xl_describe(&model->experiment->object)), &files);
    return files;
}

static xl_status check_output_path(const char *output, xl_texts files) {
    if (!xl_has_suffix(output, ".npy") && !xl_has_suffix(output, ".csv"))
        return xl_fail(
            XL_BAD_INPUT,
            "--output %s: the name must end in .npy or .csv; for JSON lines, redirect standard "
            "output",
            output);
    struct stat written;
    struct stat read;
    if (stat(output, &written) != 0)
        return XL_OK;
    for (int i = 0; i < files.count; i++)
        if (stat(files.items[i], &read) == 0 && read.st_dev == written.st_dev &&
            read.st_ino == written.st_ino)
            return xl_fail(XL_BAD_INPUT,
                           "--output %s would overwrite the input %s: choose another name", output,
                           files.items[i]);
    return XL_OK;
}

xl_status xl_predict(const xl_trained_model *model, xl_texts files, int64_t top_k,
                     const char *output) {
    writer self = {.predictor.top_k = top_k};
    XL_TRY(xl_expand_folders(model->device->arena, &files));
    if (output)
        XL_TRY(check_output_path(output, files_in_use(model, files)));
    XL_TRY(xl_open_predictor(model, files, &self.predictor));
    if (output)
        return write_output(&self, output);
    self.file = model->results;
    XL_TRY(xl_visit_rows(&self.predictor.inputs, false, write_line, &self));
    return xl_flush_results(model->results);
}

// Runs the model over new inputs as validation would, and writes its outputs or what they mean.
#include <inttypes.h>
#include <sys/stat.h>

#include "core/describe.h"
#include "core/log.h"
#include "worker/data/named_inputs.h"
#include "worker/data/npy.h"
#include "worker/data/stream/stream.h"
#include "worker/data/transforms/chain.h"
#include "worker/graph/ops/host.h"
#include "worker/inference/fitted_inputs.h"
#include "worker/inference/trained_model.h"
#include "worker/task/task.h"

extern const xl_task_type xl_regression;

typedef struct {
    xl_session session;
    xl_input_record record;
    xl_new_inputs inputs;
    const xl_tensor *result;
} predictor;

static const xl_task_type *task_type(const predictor *self) {
    return (const xl_task_type *)self->session.experiment->task->component;
}

// Without chance, so that a random crop becomes the central one. Padding would hide the last token.
static const xl_loader *loader_for(const predictor *self) {
    xl_arena *arena = self->session.arena;
    xl_loader *loader =
        xl_duplicate(arena, xl_loader_for_new_inputs(self->session.experiment), sizeof *loader);
    const xl_dataset dataset = {loader->dataset->object,
                                xl_without_chance(arena, loader->new_input_transform)};
    loader->dataset = xl_duplicate(arena, &dataset, sizeof dataset);
    loader->image_cache_gib = 0;
    if (task_type(self)->counts_tokens)
        loader->collate_fn = NULL;
    return loader;
}

// A crop may bring other sizes to the model's, and a sequence of tokens may have any length.
static xl_status plan_inputs(predictor *self, const xl_loader *loader) {
    xl_phase *phase = &self->session.val;
    xl_batch *batch = &phase->batch;
    xl_pipeline pipeline;
    xl_status status = xl_plan_input_streams(loader, &phase->batching, self->session.device, batch);
    if (status == XL_OK)
        status = xl_batch_pipeline(batch, self->session.arena, &pipeline);
    if (status == XL_OK && (task_type(self)->counts_tokens ||
                            xl_same_shape(pipeline.sample, self->record.transformed)))
        return XL_OK;
    xl_shape shape = batch->samples.inputs.shape;
    shape.size[0] = self->inputs.counts[0];
    return xl_fail_input_shape(self->inputs.files.items[0],
                               shape.size[0] == 1 ? xl_sample_shape(shape) : shape, &self->record);
}

static xl_status compile(predictor *self, const xl_weights *weights) {
    xl_session *session = &self->session;
    const xl_experiment *experiment = session->experiment;
    const xl_loader *loader = loader_for(self);
    const int64_t micro = experiment->trainer->micro_batch_size;
    const xl_texts files = self->inputs.files;
    xl_phase *phase = &session->val;
    phase->batching = (xl_batching){
        .samples = self->inputs.values.shape.size[0],
        .batch_size = micro == XL_UNSET ? loader->batch_size : xl_min(micro, loader->batch_size),
        .ranks = 1};
    const xl_step_shape shape = xl_batching_shape(&phase->batching);
    phase->batch = (xl_batch){loader->dataset,
                              {.inputs = self->inputs.values,
                               .inputs_source = files.count == 1 ? files.items[0] : NULL,
                               .reader = self->inputs.reader,
                               .arrangement = self->inputs.arrangement},
                              shape.capacity};
    XL_TRY(plan_inputs(self, loader));
    phase->graph = xl_graph_new(session->variables, false);
    xl_tensor *output = NULL;
    XL_TRY(xl_build_model(phase->graph, &phase->batch, experiment->model, &output));
    self->result = xl_op_host_result(phase->graph, output);
    XL_TRY(xl_settle_variables(session, weights));
    phase->step = xl_add_step(session, phase->graph, shape);
    return XL_OK;
}

// Samples must be asked for once each, in order. The output is valid until the next is.
static xl_status output_of(const predictor *self, int64_t sample, xl_array *output) {
    const xl_phase *phase = &self->session.val;
    const int64_t row = sample % phase->batching.batch_size;
    if (row == 0) {
        XL_TRY(xl_write_batch(&phase->batch, &phase->batching, phase->step,
                              sample / phase->batching.batch_size,
                              xl_batches_per_epoch(&phase->batching)));
        XL_TRY(xl_run_step(phase->step));
    }
    const xl_shape shape = xl_sample_shape(self->result->shape);
    float *values = (float *)xl_address(self->result->buffer) + row * xl_elements(shape);
    xl_restore_units(xl_arrangement_of(&phase->batch.samples)->target_scale, values,
                     xl_elements(shape));
    *output = (xl_array){XL_F32, shape, values};
    return XL_OK;
}

static xl_status write_array(FILE *file, const void *contents) {
    const predictor *self = contents;
    xl_shape shape = self->result->shape;
    shape.size[0] = self->inputs.values.shape.size[0];
    xl_write_npy_header(file, shape);
    for (int64_t sample = 0; sample < shape.size[0] && !ferror(file); sample++) {
        xl_array output;
        XL_TRY(output_of(self, sample, &output));
        fwrite(output.data, 1, xl_array_bytes(&output), file);
    }
    return XL_OK;
}

// A task with no reading of its own gets the plain values.
static void describe_output(const predictor *self, const xl_array *output, json_t *line) {
    const xl_task_type *type = task_type(self)->interpret ? task_type(self) : &xl_regression;
    type->interpret(self->session.experiment->task, &(xl_samples){.classes = self->record.classes},
                    output, line);
}

static xl_status write_lines(const predictor *self, FILE *results) {
    int64_t sample = 0;
    for (int file = 0; file < self->inputs.files.count; file++)
        for (int64_t index = 0; index < self->inputs.counts[file] && !ferror(results); index++) {
            xl_array output;
            XL_TRY(output_of(self, sample++, &output));
            json_t *line = json_object();
            json_object_set_new(line, "file", json_string(self->inputs.files.items[file]));
            json_object_set_new(line, "index", json_integer(index));
            describe_output(self, &output, line);
            json_dumpf(line, results, JSON_REAL_PRECISION(9)); // enough for any fp32
            json_decref(line);
            fputc('\n', results);
        }
    return xl_flush_results(results);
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
    const char *extension = strrchr(output, '.');
    if (!extension || strcmp(extension, ".npy") != 0)
        return xl_fail(XL_BAD_INPUT,
                       "--output %s: the name must end in .npy; for JSON lines, redirect standard "
                       "output",
                       output);
    struct stat written;
    struct stat read;
    for (int i = 0; i < files.count; i++)
        if (stat(output, &written) == 0 && stat(files.items[i], &read) == 0 &&
            read.st_dev == written.st_dev && read.st_ino == written.st_ino)
            return xl_fail(XL_BAD_INPUT,
                           "--output %s would overwrite the input %s: choose another name", output,
                           files.items[i]);
    return XL_OK;
}

xl_status xl_predict(const xl_trained_model *model, xl_texts files, const char *output) {
    predictor self = {.session = xl_open_session(model->experiment, model->device)};
    if (output)
        XL_TRY(check_output_path(output, files_in_use(model, files)));
    XL_TRY(xl_expected_inputs(model, &self.record));
    XL_TRY(xl_read_inputs_as_fitted(self.session.arena, model->experiment->datamodule, files,
                                    &self.record, &self.inputs));
    XL_TRY(compile(&self, model->weights));
    XL_TRY(xl_load_session_alone(&self.session));
    xl_log_weights(&self.session.weights);
    if (!output)
        return write_lines(&self, model->results);
    XL_TRY(xl_replace_file(output, write_array, &self));
    xl_log("Wrote %" PRId64 " output(s) of shape %s to %s", self.inputs.values.shape.size[0],
           xl_shape_text(xl_sample_shape(self.result->shape)).text, output);
    return XL_OK;
}

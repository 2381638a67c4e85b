// The inputs take the way that validation's would, with chance turned off.
#include "worker/inference/predictor.h"

#include <inttypes.h>

#include "worker/data/named_inputs.h"
#include "worker/data/transforms/chain.h"
#include "worker/graph/ops/host.h"
#include "worker/inference/fitted_inputs.h"
#include "worker/inference/picture_inputs.h"
#include "worker/task/json_values.h"
#include "worker/task/labels.h"

extern const xl_task_type xl_classification, xl_regression;

static const xl_task_type *task_type(const xl_predictor *self) {
    return (const xl_task_type *)self->session.experiment->task->component;
}

static xl_status read_inputs(xl_predictor *self, xl_texts files) {
    xl_arena *arena = self->session.arena;
    xl_new_inputs *inputs = &self->inputs;
    *inputs = (xl_new_inputs){files, XL_NEW_ARRAY(arena, int64_t, files.count),
                              .arrangement.target_scale =
                                  xl_read_target_scale(arena, self->record.fitted)};
    const size_t fitted = json_object_size(json_object_get(self->record.fitted, "inputs"));
    if (fitted <= 1 && xl_is_picture_file(files.items[0]))
        return xl_read_picture_inputs(arena, &self->record, inputs);
    return fitted ? xl_read_fitted_inputs(arena, self->session.experiment->datamodule,
                                          &self->record, inputs)
                  : xl_read_plain_inputs(arena, &self->record, inputs);
}

// Without chance, so that a random crop becomes the central one. Padding would hide the last token.
static const xl_loader *loader_for(const xl_predictor *self) {
    xl_arena *arena = self->session.arena;
    xl_loader *loader =
        xl_duplicate(arena, xl_loader_for_new_inputs(self->session.experiment), sizeof *loader);
    const xl_objects transforms =
        xl_join_transforms(arena, self->inputs.transform, loader->new_input_transform);
    const xl_dataset dataset = {loader->dataset->object, xl_without_chance(arena, transforms)};
    loader->dataset = xl_duplicate(arena, &dataset, sizeof dataset);
    loader->image_cache_gib = 0;
    if (task_type(self)->counts_tokens)
        loader->collate_fn = NULL;
    return loader;
}

// A crop may bring other sizes to the model's, and a sequence of tokens may have any length.
static xl_status plan_inputs(xl_predictor *self, const xl_loader *loader) {
    xl_phase *phase = &self->session.val;
    xl_batch *batch = &phase->batch;
    xl_pipeline pipeline;
    xl_status status = xl_plan_input_streams(loader, &phase->batching, self->session.device, batch);
    if (status == XL_OK)
        status = xl_batch_pipeline(batch, self->session.arena, &pipeline);
    if (status == XL_OK && (task_type(self)->counts_tokens || !self->record.transformed.rank ||
                            xl_same_shape(pipeline.sample, self->record.transformed)))
        return XL_OK;
    xl_shape shape = batch->samples.inputs.shape;
    shape.size[0] = self->inputs.counts[0];
    return xl_fail_input_shape(self->inputs.files.items[0],
                               shape.size[0] == 1 ? xl_sample_shape(shape) : shape, &self->record);
}

static xl_status compile(xl_predictor *self, const xl_weights *weights) {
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
                               .arrangement = &self->inputs.arrangement},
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

xl_status xl_open_predictor(const xl_trained_model *model, xl_texts files, xl_predictor *self) {
    self->session = xl_open_session(model->experiment, model->device);
    XL_TRY(xl_expected_inputs(model, &self->record));
    XL_TRY(read_inputs(self, files));
    XL_TRY(compile(self, model->weights));
    XL_TRY(xl_load_session_alone(&self->session));
    xl_log_weights(&self->session.weights);
    return XL_OK;
}

xl_status xl_output_of(xl_predictor *self, int64_t sample, xl_array *output) {
    const xl_phase *phase = &self->session.val;
    const int64_t batch_size = phase->batching.batch_size;
    const xl_shape shape = xl_sample_shape(self->result->shape);
    const int64_t width = xl_elements(shape);
    float *values = xl_address(self->result->buffer);
    if (sample / batch_size == self->batches_run) {
        XL_TRY(xl_write_batch(&phase->batch, &phase->batching, phase->step, self->batches_run++,
                              xl_batches_per_epoch(&phase->batching)));
        XL_TRY(xl_run_step(phase->step));
        for (int64_t row = 0; row < self->result->shape.size[0]; row++)
            xl_restore_units(self->inputs.arrangement.target_scale, values + row * width, width);
    }
    *output = (xl_array){XL_F32, shape, values + sample % batch_size * width};
    return XL_OK;
}

// A task with no reading of its own gets the plain values.
static void interpret(const xl_predictor *self, const xl_array *output, json_t *fields) {
    const xl_task_type *type = task_type(self)->interpret ? task_type(self) : &xl_regression;
    type->interpret(self->session.experiment->task, &(xl_samples){.classes = self->record.classes},
                    output, fields);
}

// Each is the likeliest class once those before it are masked. Its keys end in its rank.
static xl_status add_runners_up(xl_predictor *self, xl_array output, json_t *fields) {
    if (task_type(self) != &xl_classification || !json_object_get(fields, "class"))
        return xl_fail(XL_BAD_INPUT,
                       "--top-k needs a run that gives each sample one class: leave it out");
    if (!self->masked)
        self->masked = xl_alloc(self->session.arena, xl_array_bytes(&output));
    const float *logits = output.data;
    output.data = memcpy(self->masked, logits, xl_array_bytes(&output));
    const xl_likeliest best = xl_find_likeliest(logits, output.shape.size[0], 1);
    int64_t label = best.label;
    for (int64_t rank = 2; rank <= xl_min(self->top_k, output.shape.size[0]); rank++) {
        self->masked[label] = -INFINITY;
        json_t *next = json_object();
        interpret(self, &output, next);
        label = json_integer_value(json_object_get(next, "class"));
        json_object_set_new(
            next, "probability",
            xl_json_number(best.probability * exp((double)logits[label] - logits[best.label])));
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (next, key, value) {
            char ranked[64];
            snprintf(ranked, sizeof ranked, "%s_%" PRId64, key, rank);
            json_object_set(fields, ranked, value);
        }
        json_decref(next);
    }
    return XL_OK;
}

xl_status xl_describe_output(xl_predictor *self, int64_t sample, json_t *fields) {
    xl_array output;
    XL_TRY(xl_output_of(self, sample, &output));
    interpret(self, &output, fields);
    return self->top_k > 1 ? add_runners_up(self, output, fields) : XL_OK;
}

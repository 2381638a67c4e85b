// Continues a text token by token. While the text fits the model's context, a model with a cache
// takes the prompt in one pass and then one token in each; otherwise each pass takes the whole
// window of latest tokens.
#include <inttypes.h>

#include "worker/data/tokenizer.h"
#include "worker/graph/ops/host.h"
#include "worker/inference/sampling.h"
#include "worker/inference/text_stream.h"
#include "worker/inference/trained_model.h"
#include "worker/model/layer.h"
#include "worker/task/task.h"

// The model, compiled for one way of taking tokens.
typedef struct {
    xl_graph *graph; // NULL if that way is not needed
    xl_tensor *ids, *logits;
    xl_step *step;
} reader;

typedef struct {
    xl_session session;
    const xl_generation *settings;
    const xl_tokenizer *tokenizer;
    int32_t *tokens; // zero beyond `count`, for at least one window
    int64_t count, in_cache;
    int64_t context, vocabulary;
    reader prompt, cached, window;
} generator;

static xl_status build_reader(generator *self, int64_t length, int64_t cache_length,
                              reader *built) {
    const xl_object *model = self->session.experiment->model;
    built->graph = xl_graph_new(self->session.variables, false);
    built->graph->cache_length = cache_length;
    if (built == &self->prompt)
        built->graph->caches = self->cached.graph->caches;
    built->ids = xl_op_host_ids(built->graph, XL_SHAPE(1, length));
    xl_tensor *x = built->ids;
    XL_TRY(xl_build_layer(model, "", built->graph, &x));
    if (x->shape.rank != 3 || x->shape.size[1] != length)
        return xl_fail_option(model, NULL,
                              "gives an output of shape %s, but `generate` needs [length, "
                              "vocabulary]: use `predict` for this model",
                              xl_shape_text(xl_sample_shape(x->shape)).text);
    self->vocabulary = x->shape.size[2];
    if (built != &self->prompt) // which only fills the caches
        built->logits = xl_op_host_result(built->graph, x);
    return XL_OK;
}

static bool has_cache(const generator *self) {
    return ((const xl_layer_type *)self->session.experiment->model->component)->decodes_with_cache;
}

// Sets the context and the vocabulary. A model that states no limit keeps the length it trained on.
static xl_status measure_model(generator *self, const xl_trained_model *model) {
    if (!has_cache(self)) {
        xl_input_record record;
        XL_TRY(xl_expected_inputs(model, &record));
        self->context = record.stored.size[0];
        XL_TRY(build_reader(self, self->context, 0, &self->window));
    } else {
        reader probe;
        XL_TRY(build_reader(self, 1, 1, &probe));
        self->context = probe.graph->context_limit ? probe.graph->context_limit : INT32_MAX;
    }
    const int64_t wanted = self->settings->context;
    if (wanted > self->context)
        return xl_fail(XL_BAD_INPUT,
                       "--context is above the model's limit of %" PRId64 ": lower it",
                       self->context);
    if (wanted != XL_UNSET)
        self->context = wanted;
    else if (model->inputs.stored.rank > 0 &&
             !model->experiment->weights) // later positions are untrained
        self->context = xl_min(self->context, model->inputs.stored.size[0]);
    return XL_OK;
}

static xl_status open_tokenizer(generator *self) {
    const char **setting = xl_tokenizer_setting(self->session.experiment->datamodule->train);
    const char *name = self->settings->tokenizer;
    if (!name && setting)
        name = *setting;
    if (!name && self->vocabulary != UINT8_MAX + 1)
        return xl_fail(XL_BAD_INPUT,
                       "the run has no tokenizer, and the model's %" PRId64
                       " tokens are not the 256 bytes: give --tokenizer with its tokenizer.json",
                       self->vocabulary);
    return xl_open_tokenizer(self->session.arena, name ? name : XL_BYTES_TOKENIZER,
                             &self->tokenizer);
}

static xl_bytes prompt_of(const generator *self) {
    return (xl_bytes){(const uint8_t *)self->settings->prompt, strlen(self->settings->prompt)};
}

static xl_status encode_prompt(generator *self) {
    xl_array prompt;
    XL_TRY(xl_encode(self->tokenizer, self->session.arena, prompt_of(self), "--prompt", &prompt));
    self->count = xl_elements(prompt.shape);
    if (self->count == 0)
        return xl_fail(XL_BAD_INPUT, "--prompt has no tokens: give some text to start from");
    const int64_t spare = self->window.graph ? self->window.ids->shape.size[1] : 0;
    self->tokens = XL_NEW_ARRAY(self->session.arena, int32_t,
                                self->count + self->settings->max_new_tokens + spare);
    for (int64_t i = 0; i < self->count; i++) {
        self->tokens[i] = (int32_t)xl_array_value(&prompt, i);
        if (self->tokens[i] >= self->vocabulary)
            return xl_fail(XL_BAD_INPUT,
                           "--prompt has token %d, but the model's vocabulary is 0 to %" PRId64
                           ": use the model's own tokenizer",
                           self->tokens[i], self->vocabulary - 1);
    }
    return XL_OK;
}

static xl_status compile(generator *self, const xl_weights *weights) {
    const int64_t longest = self->count + xl_max(self->settings->max_new_tokens - 1, 0);
    if (has_cache(self) && self->count <= self->context)
        XL_TRY(build_reader(self, 1, xl_min(longest, self->context), &self->cached));
    if (self->cached.graph && self->count > 2) // the last token goes alone, to give the logits
        XL_TRY(
            build_reader(self, self->count - 1, self->cached.graph->cache_length, &self->prompt));
    if (has_cache(self) && longest > self->context)
        XL_TRY(build_reader(self, self->context, 0, &self->window));
    XL_TRY(xl_settle_variables(&self->session, weights));
    reader *const readers[] = {&self->prompt, &self->cached, &self->window};
    for (int i = 0; i < XL_COUNT_OF(readers); i++)
        if (readers[i]->graph)
            readers[i]->step =
                xl_add_step(&self->session, readers[i]->graph, (xl_step_shape){1, 1});
    return XL_OK;
}

static xl_status read_tokens(const generator *self, const reader *way, int64_t first,
                             int64_t token_offset) {
    xl_device *device = self->session.device;
    XL_TRY(device->backend->copy(device, xl_address(way->ids->buffer), self->tokens + first,
                                 way->ids->buffer->bytes));
    xl_next_ticket(way->step)->passes[0] =
        (xl_pass){.rows = 1, .batch_rows = 1, .token_offset = token_offset};
    return xl_run_step(way->step);
}

// A short window ends in zeros, which a causal model does not see from the last real token.
static xl_status next_logits(generator *self, const float **logits) {
    if (self->cached.step && self->count <= self->context) {
        if (self->prompt.step && self->in_cache == 0) {
            XL_TRY(read_tokens(self, &self->prompt, 0, 0));
            self->in_cache = self->count - 1;
        }
        for (; self->in_cache < self->count; self->in_cache++)
            XL_TRY(read_tokens(self, &self->cached, self->in_cache, self->in_cache));
        *logits = xl_address(self->cached.logits->buffer);
        return XL_OK;
    }
    const int64_t length = xl_min(self->count, self->context);
    XL_TRY(read_tokens(self, &self->window, self->count - length, 0));
    *logits =
        (const float *)xl_address(self->window.logits->buffer) + (length - 1) * self->vocabulary;
    return XL_OK;
}

static xl_status next_token(generator *self, int32_t *token) {
    const xl_generation *settings = self->settings;
    const float *logits = NULL;
    XL_TRY(next_logits(self, &logits));
    if (!xl_all_finite(logits, self->vocabulary))
        return xl_fail(XL_FAILED,
                       "the model's output is not finite after %" PRId64
                       " tokens: its weights have diverged",
                       self->count);
    const int64_t seed =
        settings->seed == XL_UNSET ? self->session.experiment->seed : settings->seed;
    const int64_t candidates = xl_count_nucleus(
        logits, self->vocabulary, settings->temperature,
        settings->top_k == XL_UNSET ? self->vocabulary : settings->top_k, settings->top_p);
    *token = xl_sample_token(logits, self->vocabulary, settings->temperature, candidates,
                             (xl_draw){seed, XL_STREAM_GENERATION, (uint32_t)self->count, 0});
    return XL_OK;
}

static bool ends_text(const xl_tokenizer *tokenizer, int32_t token) {
    for (int i = 0; i < tokenizer->end_of_text.count; i++)
        if (tokenizer->end_of_text.items[i] == token)
            return true;
    return false;
}

static xl_status write_text(generator *self, FILE *results) {
    xl_text_stream stream = {results};
    xl_stream_text(&stream, prompt_of(self));
    for (int64_t i = 0; i < self->settings->max_new_tokens; i++) {
        XL_TRY(xl_flush_results(results));
        int32_t token = 0;
        XL_TRY(next_token(self, &token));
        if (ends_text(self->tokenizer, token))
            break;
        self->tokens[self->count++] = token;
        xl_stream_text(&stream, xl_decode(self->tokenizer, self->session.arena, &token, 1));
    }
    xl_end_text(&stream);
    return xl_flush_results(results);
}

xl_status xl_generate(const xl_trained_model *model, const xl_generation *settings) {
    const xl_object *task = model->experiment->task;
    if (!((const xl_task_type *)task->component)->counts_tokens)
        return xl_fail_option(task, NULL,
                              "is %s, but `generate` needs a language model: use `predict`",
                              task->component->name);
    generator self = {xl_open_session(model->experiment, model->device), settings};
    XL_TRY(measure_model(&self, model));
    XL_TRY(open_tokenizer(&self));
    XL_TRY(encode_prompt(&self));
    XL_TRY(compile(&self, model->weights));
    XL_TRY(xl_load_session_alone(&self.session));
    xl_log_weights(&self.session.weights);
    return write_text(&self, model->results);
}

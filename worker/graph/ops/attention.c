// Attention. The backward pass recomputes the probabilities from each row's log-sum-exp.
#include "worker/graph/ops/attention.h"

#include "worker/graph/lowering.h"
#include "worker/graph/ops.h"

enum { QUERY, KEY, VALUE, OPERANDS };

typedef struct {
    xl_op op;
    xl_attention_args settings; // no pointer is set
    xl_buffer *log_sums;
    xl_buffer *key_cache, *value_cache; // in generation
} attention_op;

// `buffers` belong to the op's inputs, or to their gradients. Packed operands share the first.
static xl_buffer *operand(const attention_op *self, xl_lowering *lowering,
                          xl_buffer *const buffers[OPERANDS], int which) {
    if (self->op.inputs[KEY])
        return buffers[which];
    const xl_tensor *y = self->op.output;
    const size_t bytes = OPERANDS * xl_elements(y->shape) * xl_dtype_bytes(y->dtype);
    const size_t offset = which * y->shape.size[2] * xl_dtype_bytes(y->dtype);
    return xl_slice(lowering->heap, buffers[QUERY], offset, bytes - offset);
}

static xl_buffer *input(const attention_op *self, xl_lowering *lowering, int which) {
    xl_tensor *const *inputs = self->op.inputs;
    xl_buffer *const buffers[] = {xl_values(inputs[QUERY]), xl_values(inputs[KEY]),
                                  xl_values(inputs[VALUE])};
    return operand(self, lowering, buffers, which);
}

static xl_attention_args *emit(const attention_op *self, xl_lowering *lowering) {
    xl_attention_args *args =
        XL_EMIT_ROUTINE(lowering, attention, self->op.output->dtype, .backward = false);
    *args = self->settings;
    xl_bind(lowering, &args->query, input(self, lowering, QUERY));
    xl_bind(lowering, &args->key, input(self, lowering, KEY));
    xl_bind(lowering, &args->value, input(self, lowering, VALUE));
    xl_bind(lowering, &args->output, self->op.output->buffer);
    xl_bind(lowering, &args->log_sums, self->log_sums);
    return args;
}

static void make_outputs(attention_op *self, xl_lowering *lowering) {
    const xl_attention_shape *shape = &self->settings.shape;
    self->log_sums =
        xl_scratch(lowering, shape->batch * shape->heads * shape->query_length, XL_F32);
    xl_output_buffer(lowering, &self->op, NULL);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    make_outputs((attention_op *)op, lowering);
    emit((attention_op *)op, lowering);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const attention_op *self = (attention_op *)op;
    xl_buffer *gradients[OPERANDS] = {0};
    for (int i = 0; i < OPERANDS && op->inputs[i]; i++) // the routine writes unwanted ones too
        gradients[i] = xl_scratch(lowering, xl_elements(op->inputs[i]->shape), op->output->dtype);
    xl_attention_args *args = emit(self, lowering);
    args->backward = true;
    xl_bind(lowering, &args->output_gradient, op->output->gradient);
    xl_bind(lowering, &args->query_gradient, operand(self, lowering, gradients, QUERY));
    xl_bind(lowering, &args->key_gradient, operand(self, lowering, gradients, KEY));
    xl_bind(lowering, &args->value_gradient, operand(self, lowering, gradients, VALUE));
    for (int i = 0; i < OPERANDS && op->inputs[i]; i++)
        if (op->inputs[i]->needs_gradient)
            xl_add_gradient(lowering, op->inputs[i], gradients[i]);
}

static void emit_append(const attention_op *self, xl_lowering *lowering) {
    xl_attention_shape shape = self->settings.shape;
    shape.key_length = lowering->graph->cache_length;
    const xl_grid grid =
        xl_matrix_grid(shape.batch * shape.query_length * shape.key_heads, shape.head_size);
    xl_cache_append_args *args =
        XL_EMIT(lowering, cache_append, self->op.output->dtype, grid, shape);
    xl_bind(lowering, &args->key, input(self, lowering, KEY));
    xl_bind(lowering, &args->value, input(self, lowering, VALUE));
    xl_bind(lowering, &args->key_cache, self->key_cache);
    xl_bind(lowering, &args->value_cache, self->value_cache);
}

static void forward_filling_cache(xl_op *op, xl_lowering *lowering) {
    emit_append((attention_op *)op, lowering);
    forward(op, lowering);
}

static void forward_with_cache(xl_op *op, xl_lowering *lowering) {
    attention_op *self = (attention_op *)op;
    const xl_attention_shape shape = self->settings.shape;
    const xl_dtype dtype = op->output->dtype;
    const int64_t heads = shape.batch * shape.heads;
    xl_buffer *weights = xl_scratch(lowering, heads * shape.key_length, XL_F32);
    make_outputs(self, lowering);
    emit_append(self, lowering);

    xl_cache_scores_args *scores =
        XL_EMIT(lowering, cache_scores, dtype,
                xl_row_grid(heads * shape.key_length, shape.head_size), shape);
    xl_bind(lowering, &scores->query, input(self, lowering, QUERY));
    xl_bind(lowering, &scores->key_cache, self->key_cache);
    xl_bind(lowering, &scores->weights, weights);

    xl_attention_softmax_args *softmax =
        XL_EMIT(lowering, attention_softmax, XL_F32, xl_row_grid(heads, shape.key_length), 0);
    *softmax = xl_softmax_of_attention(&self->settings);
    softmax->pitch = shape.key_length;
    xl_bind(lowering, &softmax->scores, weights);
    xl_bind(lowering, &softmax->probabilities, weights);
    xl_bind(lowering, &softmax->log_sums, self->log_sums);

    xl_cache_mix_args *mix =
        XL_EMIT(lowering, cache_mix, dtype, xl_matrix_grid(heads, shape.head_size), shape);
    xl_bind(lowering, &mix->weights, weights);
    xl_bind(lowering, &mix->value_cache, self->value_cache);
    xl_bind(lowering, &mix->output, op->output->buffer);
}

static const xl_op_type whole_type = {"attention", sizeof(attention_op), .forward = forward,
                                      .backward = backward};
static const xl_op_type cached_type = {"cached attention", sizeof(attention_op),
                                       .forward = forward_with_cache};

static const xl_op_type filling_type = {"attention", sizeof(attention_op), .is_sink = true,
                                        .forward = forward_filling_cache};

// Graphs that share their caches meet the layers in the same order.
static xl_buffer *take_cache(xl_graph *graph, const attention_op *self) {
    const xl_attention_shape *shape = &self->settings.shape;
    const int64_t elements =
        shape->batch * shape->key_heads * graph->cache_length * shape->head_size;
    if (graph->caches_taken == graph->caches.count)
        XL_PUSH(graph->arena, graph->caches,
                xl_heap_reserve(graph->variables->heap, XL_DEVICE_MEMORY,
                                elements * xl_dtype_bytes(self->op.output->dtype)));
    return graph->caches.items[graph->caches_taken++];
}

xl_tensor *xl_op_attention(xl_graph *graph, xl_tensor *query, xl_tensor *key, xl_tensor *value,
                           xl_attention_settings settings) {
    query = xl_op_reorder(graph, query, 1);
    if (key) {
        key = xl_op_reorder(graph, key, 1);
        value = xl_op_reorder(graph, value, 1);
    }
    xl_tensor y = {.shape = query->shape, .dtype = query->dtype};
    y.shape.size[2] /= key ? 1 : OPERANDS;
    const bool keeps = graph->cache_length > 0 && settings.causal;
    const bool cached = keeps && y.shape.size[1] == 1;
    const xl_op_type *type = keeps ? &filling_type : &whole_type;
    attention_op *self =
        xl_add_op(graph, cached ? &cached_type : type, y, XL_INPUTS(query, key, value));
    const xl_shape keys = key ? key->shape : query->shape;
    self->settings.shape = (xl_attention_shape){
        .batch = y.shape.size[0],
        .heads = settings.heads,
        .key_heads = key ? settings.key_heads : settings.heads,
        .query_length = y.shape.size[1],
        .key_length = cached ? graph->cache_length : keys.size[1],
        .head_size = y.shape.size[2] / settings.heads,
        .query_pitch = query->shape.size[2],
        .key_pitch = keys.size[2],
        .causal = settings.causal && !cached}; // the cache's scores come masked
    if (keeps) {
        self->key_cache = take_cache(graph, self);
        self->value_cache = take_cache(graph, self);
    }
    if (graph->training && settings.dropout > 0)
        self->settings.dropout =
            (xl_attention_dropout){XL_STREAM_OPS + graph->random_ops++, (float)settings.dropout,
                                   settings.dropout < 1 ? (float)(1 / (1 - settings.dropout)) : 0};
    return self->op.output;
}

// The linear op with its three products in fp8. Each cast shares its pass over memory with what
// comes before it: an activation going forward, and its slope and the bias's gradient going back.
#include "worker/graph/column_sums.h"
#include "worker/graph/ops/linear.h"

typedef struct xl_fp8_layer {
    const xl_fp8_matrix *weight;
    xl_fp8_matrix input;
    struct xl_fp8_layer *caster; // the first layer to read this input, which casts it for all
    bool keeps_input;            // for the gradient of some weight
    xl_activation activation;    // that the input has yet to go through
    int64_t sample_rows;
} fp8_layer;

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_linear_op *self = (xl_linear_op *)op;
    fp8_layer *layer = self->fp8;
    if (layer->caster == layer) {
        xl_reserve_fp8_copies(lowering, &layer->input, true, layer->keeps_input);
        xl_cast_fp8_args *cast =
            xl_emit_fp8_cast(lowering, &layer->input, op->inputs[XL_PRODUCT_X]->buffer);
        cast->activation = layer->activation;
        cast->sample_rows = layer->sample_rows;
    }
    xl_buffer *y = xl_output_buffer(lowering, op, NULL);
    xl_finish_linear(self, lowering,
                     xl_emit_fp8_product(lowering, (xl_fp8_operand){&layer->caster->input},
                                         (xl_fp8_operand){layer->weight, self->transposed}, y,
                                         XL_BF16));
}

static void emit_gradient_cast(xl_product_op *self, xl_lowering *lowering,
                               const xl_fp8_matrix *dy) {
    const xl_tensor *y = self->op.output;
    xl_tensor *bias = self->op.inputs[XL_PRODUCT_BIAS];
    const xl_grid grid = xl_fp8_cast_grid(lowering, dy);
    xl_buffer *sums = xl_partial_gradient(lowering, bias, grid);
    xl_cast_fp8_args *cast = xl_emit_fp8_cast(lowering, dy, y->gradient);
    cast->activation = self->relu ? XL_RELU_ACTIVATION : self->activation;
    xl_bind(lowering, &cast->saved, self->relu ? y->buffer : self->before_activation);
    xl_bind(lowering, &cast->sums, sums);
    xl_add_partial_gradient(lowering, bias, grid, sums);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_linear_op *self = (xl_linear_op *)op;
    const fp8_layer *layer = self->fp8;
    xl_tensor *x = op->inputs[XL_PRODUCT_X];
    xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    xl_pass_gradient_to_residual(op, lowering);
    xl_fp8_matrix dy = {layer->input.scales, XL_FP8_GRADIENT, layer->input.layer, self->rows,
                        self->out};
    xl_reserve_fp8_copies(lowering, &dy, x->needs_gradient, weight->needs_gradient);
    emit_gradient_cast(&self->product, lowering, &dy);

    const xl_fp8_operand columns[] = {{&dy, true}, {&layer->caster->input, true}};
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, weight, NULL);
    if (weight_gradient)
        xl_emit_fp8_product(lowering, columns[self->transposed], columns[!self->transposed],
                            weight_gradient, XL_F32);
    xl_add_gradient(lowering, weight, weight_gradient);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    if (dx)
        xl_emit_fp8_product(lowering, (xl_fp8_operand){&dy},
                            (xl_fp8_operand){layer->weight, !self->transposed}, dx, XL_BF16);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type type = {"fp8 linear", sizeof(xl_linear_op), .forward = forward,
                                .backward = backward};

static xl_linear_op *as_linear(xl_op *op) {
    return op->type == &xl_linear_type || op->type == &type ? (xl_linear_op *)op : NULL;
}

// The rows have no say, since their number depends on the ranks.
static bool qualifies(const xl_linear_op *self) {
    return self && self->product.op.inputs[XL_PRODUCT_WEIGHT]->variable &&
           xl_min(self->in, self->out) >= XL_FP8_LEAST_WIDTH && self->in % XL_FP8_RUN == 0 &&
           self->out % XL_FP8_RUN == 0;
}

// Looks through the earlier ops for a cast of the same input, or an activation to take over.
static void join_earlier(const xl_graph *graph, const xl_op *op, fp8_layer *layer) {
    const xl_tensor *x = op->inputs[XL_PRODUCT_X];
    for (xl_op *const *earlier = graph->ops.items; *earlier != op; earlier++) {
        xl_linear_op *other = as_linear(*earlier);
        if (!other || (*earlier)->block != op->block)
            continue;
        if (other->fp8 && (*earlier)->inputs[XL_PRODUCT_X] == x)
            layer->caster = other->fp8->caster;
        if ((*earlier)->output == x && x->uses == 1) {
            other->defers_activation = true;
            layer->activation = other->product.activation;
        }
    }
}

static void convert(xl_graph *graph, xl_linear_op *self, xl_fp8_scales *scales, int64_t capacity) {
    xl_op *op = &self->product.op;
    const xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    const int64_t samples = op->inputs[XL_PRODUCT_X]->shape.size[0];
    const int index = graph->fp8_layers++;
    fp8_layer *layer = XL_NEW(graph->arena, fp8_layer);
    *layer =
        (fp8_layer){.input = {scales, XL_FP8_INPUT, index, self->rows, self->in}, .caster = layer};
    layer->weight = xl_add_fp8_weight(scales, index, xl_rounded_values(weight),
                                      self->transposed ? self->in : self->out,
                                      self->transposed ? self->out : self->in);
    join_earlier(graph, op, layer);
    layer->caster->keeps_input |= weight->needs_gradient;
    if (samples == capacity || layer->activation.function)
        layer->sample_rows = self->rows / samples;
    self->fp8 = layer;
    op->type = &type;
    op->needs = XL_NEEDS_RESULTS; // its input's cast
}

const xl_fp8_scales *xl_choose_fp8_layers(xl_graph *graph, int64_t capacity) {
    int chosen = 0;
    for (int i = 0; i < graph->ops.count; i++) {
        graph->linear_layers += as_linear(graph->ops.items[i]) != NULL;
        chosen += qualifies(as_linear(graph->ops.items[i]));
    }
    xl_fp8_scales *scales = chosen ? xl_reserve_fp8_scales(graph, chosen) : NULL;
    for (int i = 0; i < graph->ops.count; i++)
        if (qualifies(as_linear(graph->ops.items[i])))
            convert(graph, as_linear(graph->ops.items[i]), scales, capacity);
    return scales;
}

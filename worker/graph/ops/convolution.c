// Convolution of channels-last tensors, and its transpose, in which input and output swap roles.
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/spatial.h"

typedef struct {
    xl_product_op product;
    xl_convolution_shape shape;
    bool transposed;
} convolution_op;

// `x` and `y` are on the op's input and output sides.
static xl_convolution_args *emit(const convolution_op *self, xl_lowering *lowering,
                                 xl_convolution_role role, xl_buffer *x, xl_buffer *weight,
                                 xl_buffer *y) {
    if (self->transposed && role != XL_WRITES_WEIGHT)
        role = role == XL_WRITES_OUTPUT ? XL_WRITES_INPUT : XL_WRITES_OUTPUT;
    xl_convolution_args *args = XL_EMIT_ROUTINE(
        lowering, convolution, self->product.op.output->dtype, .role = role, .shape = self->shape);
    xl_bind(lowering, &args->input, self->transposed ? y : x);
    xl_bind(lowering, &args->weight, weight);
    xl_bind(lowering, &args->output, self->transposed ? x : y);
    return args;
}

static void forward(xl_op *op, xl_lowering *lowering) {
    const convolution_op *self = (convolution_op *)op;
    xl_buffer *y = xl_output_buffer(lowering, op, NULL);
    xl_buffer *bias = xl_rounded_values(op->inputs[XL_PRODUCT_BIAS]);
    xl_convolution_args *args =
        emit(self, lowering, XL_WRITES_OUTPUT, op->inputs[XL_PRODUCT_X]->buffer,
             xl_rounded_values(op->inputs[XL_PRODUCT_WEIGHT]), y);
    if (!self->transposed) {
        args->epilogue.relu = self->product.relu;
        xl_bind(lowering, &args->epilogue.bias, bias);
    } else if (bias || self->product.relu) { // the libraries' backward roles have no epilogue
        const int64_t width = op->output->shape.size[1];
        xl_epilogue_args *epilogue =
            XL_EMIT(lowering, epilogue, op->output->dtype,
                    xl_matrix_grid(xl_elements(op->output->shape) / width, width), .width = width,
                    .relu = self->product.relu);
        xl_bind(lowering, &epilogue->x, y);
        xl_bind(lowering, &epilogue->bias, bias);
        xl_bind(lowering, &epilogue->y, y);
    }
}

// oneDNN's depthwise code stops at undilated kernels of width 3. Beyond that, it pads each group to
// 16 channels.
static bool needs_own_gradient(const convolution_op *self, const xl_lowering *lowering) {
    const xl_convolution_shape *shape = &self->shape;
    return lowering->backend == &xl_cpu_backend && !self->transposed && shape->spatial_rank == 2 &&
           shape->groups > 1 && shape->groups == shape->in_channels &&
           shape->groups == shape->out_channels &&
           (shape->kernel[1] > 3 || shape->dilation[0] > 1 || shape->dilation[1] > 1);
}

static void emit_depthwise_gradient(const convolution_op *self, xl_lowering *lowering,
                                    xl_buffer *dy, xl_buffer *gradient) {
    const xl_convolution_shape *shape = &self->shape;
    const xl_tensor *x = self->product.op.inputs[XL_PRODUCT_X];
    const int64_t lines = shape->batch * shape->output[0];
    const int64_t lines_in_cache = xl_divide_up(512, shape->output[1]);
    const xl_grid grid = {
        lines, shape->groups,
        .slabs = xl_min(xl_divide_up(lines, lines_in_cache), lowering->backend->max_slabs)};
    const int64_t weights = shape->groups * shape->kernel[0] * shape->kernel[1];
    xl_buffer *partials = xl_scratch(lowering, grid.slabs * weights, XL_F32);
    xl_depthwise_gradient_args *args =
        XL_EMIT(lowering, depthwise_gradient, x->dtype, grid, .shape = *shape);
    xl_bind(lowering, &args->input, x->buffer);
    xl_bind(lowering, &args->output, dy);
    xl_bind(lowering, &args->partials, partials);
    xl_emit_column_sums(lowering, partials, (xl_grid){grid.slabs, weights, .slabs = 1}, gradient);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    convolution_op *self = (convolution_op *)op;
    xl_tensor *x = op->inputs[XL_PRODUCT_X];
    xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    xl_buffer *dy =
        xl_product_epilogue_backward(&self->product, lowering, op->output->shape.size[1]);
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, weight, NULL);
    if (weight_gradient && needs_own_gradient(self, lowering))
        emit_depthwise_gradient(self, lowering, dy, weight_gradient);
    else if (weight_gradient)
        emit(self, lowering, XL_WRITES_WEIGHT, x->buffer, weight_gradient, dy);
    xl_add_gradient(lowering, weight, weight_gradient);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    if (dx)
        emit(self, lowering, XL_WRITES_INPUT, dx, xl_rounded_values(weight), dy);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type type = {"convolution", sizeof(convolution_op), .absorb = xl_product_absorb,
                                .forward = forward, .backward = backward};

// cuDNN needs two axes, so a sequence becomes an image of one line.
static xl_convolution_shape with_two_axes(xl_convolution_shape shape) {
    if (shape.spatial_rank > 1)
        return shape;
    return (xl_convolution_shape){2,
                                  shape.batch,
                                  shape.in_channels,
                                  shape.out_channels,
                                  shape.groups,
                                  .input = {1, shape.input[0]},
                                  .output = {1, shape.output[0]},
                                  .kernel = {1, shape.kernel[0]},
                                  .stride = {1, shape.stride[0]},
                                  .dilation = {1, shape.dilation[0]},
                                  .pad_before = {0, shape.pad_before[0]},
                                  .pad_after = {0, shape.pad_after[0]}};
}

static xl_tensor *add_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                                  const xl_convolution_shape *shape, bool transposed) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    xl_tensor y = {.shape = x->shape, .dtype = x->dtype};
    y.shape.size[1] = transposed ? shape->in_channels : shape->out_channels;
    memcpy(y.shape.size + 2, transposed ? shape->input : shape->output,
           shape->spatial_rank * sizeof *shape->output);
    y.interleave = xl_channels_last(y.shape);
    convolution_op *self = xl_add_op(graph, &type, y, XL_INPUTS(x, weight, bias));
    self->product.op.needs = XL_NEEDS_INPUTS;
    self->shape = with_two_axes(*shape);
    self->transposed = transposed;
    return self->product.op.output;
}

xl_tensor *xl_op_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                             const xl_convolution_shape *shape) {
    return add_convolution(graph, x, weight, bias, shape, false);
}

xl_tensor *xl_op_transposed_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight,
                                        xl_tensor *bias, const xl_convolution_shape *shape) {
    return add_convolution(graph, x, weight, bias, shape, true);
}

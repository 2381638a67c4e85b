// Convolutions and their gradients through oneDNN.
#include "worker/device/cpu/onednn.h"

enum { BIAS = 2, WRITTEN = XL_DNNL_OPERANDS - 1 };

// Where each tensor stands among the operands in each role, and what oneDNN calls it there.
static const struct {
    struct {
        int place, argument;
    } input, weight, output;
} roles[] = {
    [XL_WRITES_OUTPUT] = {{0, DNNL_ARG_SRC}, {1, DNNL_ARG_WEIGHTS}, {WRITTEN, DNNL_ARG_DST}},
    [XL_WRITES_INPUT] = {{WRITTEN, DNNL_ARG_DIFF_SRC},
                         {1, DNNL_ARG_WEIGHTS},
                         {0, DNNL_ARG_DIFF_DST}},
    [XL_WRITES_WEIGHT] = {{0, DNNL_ARG_SRC},
                          {WRITTEN, DNNL_ARG_DIFF_WEIGHTS},
                          {1, DNNL_ARG_DIFF_DST}},
};

static dnnl_status_t describe(const void *arguments, const xl_dnnl_layout *layouts,
                              const_dnnl_primitive_attr_t attributes, dnnl_engine_t engine,
                              dnnl_primitive_desc_t *descriptor) {
    const xl_convolution_args *args = arguments;
    const xl_convolution_shape *shape = &args->shape;
    xl_dnnl_layout input = layouts[roles[args->role].input.place];
    xl_dnnl_layout weight = layouts[roles[args->role].weight.place];
    xl_dnnl_layout output = layouts[roles[args->role].output.place];
    dnnl_dims_t stride = {0};
    dnnl_dims_t gaps = {0};
    dnnl_dims_t before = {0};
    dnnl_dims_t after = {0};
    for (int i = 0; i < shape->spatial_rank; i++) {
        stride[i] = shape->stride[i];
        gaps[i] = shape->dilation[i] - 1;
        before[i] = shape->pad_before[i];
        after[i] = shape->pad_after[i];
    }
    const dnnl_alg_kind_t direct = dnnl_convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
    if (args->role == XL_WRITES_OUTPUT)
        return dnnl_convolution_forward_primitive_desc_create(
            descriptor, engine, dnnl_forward_training, direct, input, weight, layouts[BIAS], output,
            stride, gaps, before, after, attributes);
    if (args->role == XL_WRITES_INPUT)
        return dnnl_convolution_backward_data_primitive_desc_create(
            descriptor, engine, direct, input, weight, output, stride, gaps, before, after, NULL,
            attributes);
    return dnnl_convolution_backward_weights_primitive_desc_create(
        descriptor, engine, direct, input, weight, NULL, output, stride, gaps, before, after, NULL,
        attributes);
#else
    dnnl_convolution_desc_t convolution;
    dnnl_status_t status = dnnl_success;
    if (args->role == XL_WRITES_OUTPUT)
        status = dnnl_dilated_convolution_forward_desc_init(&convolution, dnnl_forward_training,
                                                            direct, input, weight, layouts[BIAS],
                                                            output, stride, gaps, before, after);
    else if (args->role == XL_WRITES_INPUT)
        status = dnnl_dilated_convolution_backward_data_desc_init(
            &convolution, direct, input, weight, output, stride, gaps, before, after);
    else
        status = dnnl_dilated_convolution_backward_weights_desc_init(
            &convolution, direct, input, weight, NULL, output, stride, gaps, before, after);
    return status ? status
                  : dnnl_primitive_desc_create(descriptor, &convolution, attributes, engine, NULL);
#endif
}

// oneDNN takes the groups of a weight as one more dimension in front.
static xl_dnnl_operand operand_of(int argument, const void *address, xl_dtype dtype,
                                  const xl_strided *tensor, int64_t groups) {
    const int extra = groups > 1;
    xl_dnnl_operand operand = {
        .argument = argument, .address = address, .dtype = dtype, .rank = tensor->rank + extra};
    memcpy(operand.size + extra, tensor->size, tensor->rank * sizeof *tensor->size);
    memcpy(operand.stride + extra, tensor->stride, tensor->rank * sizeof *tensor->stride);
    if (extra) {
        operand.size[0] = groups;
        operand.size[1] /= groups;
        operand.stride[0] = operand.size[1] * operand.stride[1];
    }
    return operand;
}

// In samples.
static int64_t smallest_piece(const xl_convolution_args *args,
                              const xl_convolution_tensors *tensors) {
    const int64_t channels = args->shape.out_channels;
    // A piece of the weight's gradient is also added to the others.
    const int64_t pixels = xl_smallest_piece(args->role == XL_WRITES_WEIGHT ? 1024 : 512,
                                             channels * tensors->weight.stride[0]);
    return xl_divide_up(pixels, tensors->output.stride[0] / channels);
}

xl_status xl_cpu_plan_convolution(xl_dnnl *library, xl_call *call) {
    const xl_convolution_args *args = call->args;
    const xl_convolution_tensors tensors = xl_describe_convolution(&args->shape);
    const typeof(*roles) *role = &roles[args->role];
    xl_dnnl_request request = {.relu = args->epilogue.relu,
                               .describe = describe,
                               .smallest_piece = smallest_piece(args, &tensors),
                               .piece_multiple = 1};
    xl_dnnl_operand *operands = request.operands;
    operands[role->input.place] =
        operand_of(role->input.argument, args->input, call->dtype, &tensors.input, 1);
    operands[role->output.place] =
        operand_of(role->output.argument, args->output, call->dtype, &tensors.output, 1);
    operands[role->weight.place] = operand_of(role->weight.argument, args->weight,
                                              args->role == XL_WRITES_WEIGHT ? XL_F32 : call->dtype,
                                              &tensors.weight, args->shape.groups);
    operands[role->weight.place].any_layout = true;
    operands[role->input.place].cut = operands[role->output.place].cut = 1;
    if (args->epilogue.bias)
        operands[BIAS] = operand_of(DNNL_ARG_BIAS, args->epilogue.bias, call->dtype,
                                    &(xl_strided){1, {args->shape.out_channels}, {1}}, 1);
    return xl_dnnl_plan(library, call, &request);
}

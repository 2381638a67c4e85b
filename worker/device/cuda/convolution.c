// Convolutions and their gradients through cuDNN.
#include "worker/device/cuda/cudnn_plan.h"

enum { INPUT, WEIGHT, OUTPUT, TENSORS };

#define NAMES(operation, input, weight, output)                   \
    {CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##input,      \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##weight,     \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_##output},    \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_ALPHA,     \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##operation##_BETA

static const struct role {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t tensors[TENSORS], geometry, alpha, beta;
} roles[] = {
    [XL_WRITES_OUTPUT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                          NAMES(FORWARD, X, W, Y)},
    [XL_WRITES_INPUT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                         NAMES(BWD_DATA, DX, W, DY)},
    [XL_WRITES_WEIGHT] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                          NAMES(BWD_FILTER, X, DW, DY)},
};

// cuDNN infers the groups from the weight's channels.
static xl_status describe_geometry(xl_arena *arena, const xl_convolution_shape *shape,
                                   cudnnBackendDescriptor_t *geometry) {
    const cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t rank = shape->spatial_rank;
    const xl_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &compute_type},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &rank},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, shape->pad_before},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, shape->pad_after},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, shape->dilation},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, shape->stride},
        {0}};
    return xl_cudnn_describe(arena, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, attributes, geometry);
}

static int64_t elements_of(const xl_strided *tensor) {
    return tensor->size[0] * tensor->stride[0];
}

// cuDNN's engines write a weight's gradient in the type that they read. In bf16 it is put in the
// workspace, after cuDNN's own part, and widened from there.
static bool widens(const xl_call *call) {
    return ((const xl_convolution_args *)call->args)->role == XL_WRITES_WEIGHT &&
           call->dtype == XL_BF16;
}

static int64_t staging_offset(const xl_cudnn_plan *plan) {
    return xl_round_up(plan->workspace_bytes, 256);
}

xl_status xl_cuda_plan_convolution(xl_cuda_device *device, xl_call *call) {
    xl_arena *arena = device->device.arena;
    const xl_convolution_args *args = call->args;
    const xl_convolution_tensors layouts = xl_describe_convolution(&args->shape);
    cudnnBackendDescriptor_t tensors[TENSORS];
    cudnnBackendDescriptor_t geometry = NULL;
    XL_TRY(xl_cudnn_tensor(arena, INPUT, call->dtype, &layouts.input, &tensors[INPUT]));
    XL_TRY(xl_cudnn_tensor(arena, WEIGHT, call->dtype, &layouts.weight, &tensors[WEIGHT]));
    XL_TRY(xl_cudnn_tensor(arena, OUTPUT, call->dtype, &layouts.output, &tensors[OUTPUT]));
    XL_TRY(describe_geometry(arena, &args->shape, &geometry));

    const struct role *role = &roles[args->role];
    const xl_cudnn_attribute attributes[] = {
        XL_CUDNN_DESCRIPTOR(role->tensors[INPUT], tensors[INPUT]),
        XL_CUDNN_DESCRIPTOR(role->tensors[WEIGHT], tensors[WEIGHT]),
        XL_CUDNN_DESCRIPTOR(role->tensors[OUTPUT], tensors[OUTPUT]),
        XL_CUDNN_DESCRIPTOR(role->geometry, geometry),
        {role->alpha, CUDNN_TYPE_FLOAT, 1, &(float){1}},
        {role->beta, CUDNN_TYPE_FLOAT, 1, &(float){0}},
        {0}};
    cudnnBackendDescriptor_t operation = NULL;
    XL_TRY(xl_cudnn_describe(arena, role->type, attributes, &operation));
    xl_cudnn_plan *plan = XL_NEW(arena, xl_cudnn_plan);
    call->plan = plan;
    XL_TRY(xl_cudnn_choose(device, operation, call->dtype, plan));
    const int64_t staging =
        widens(call) ? elements_of(&layouts.weight) * (int64_t)sizeof(uint16_t) : 0;
    device->workspace_bytes =
        xl_max((int64_t)device->workspace_bytes, staging_offset(plan) + staging);
    return XL_OK;
}

xl_status xl_cuda_run_convolution(const xl_cuda_device *device, const xl_call *call,
                                  const xl_pass *pass) {
    const xl_convolution_args *args = call->args;
    const xl_convolution_tensors layouts = xl_describe_convolution(&args->shape);
    void *addresses[TENSORS] = {args->input, args->weight, args->output};
    if (widens(call))
        addresses[WEIGHT] = (char *)device->workspace + staging_offset(call->plan);
    XL_TRY(xl_cudnn_run(device, call->plan, addresses, TENSORS));
    if (widens(call))
        return xl_cuda_run_kernel(device, XL_KERNEL_widen,
                                  &(xl_widen_args){addresses[WEIGHT], args->weight},
                                  (xl_grid){1, elements_of(&layouts.weight)}, call->dtype, NULL);
    const int64_t width = args->shape.out_channels;
    return xl_cuda_run_epilogue(device, args->epilogue, args->output,
                                elements_of(&layouts.output) / width, width, call->dtype);
}

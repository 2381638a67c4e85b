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

// The input and the weight may be staged: cuDNN then works on a copy in the workspace, after its
// own part. That is how channels are padded, and how a weight's gradient gets to be fp32, since
// cuDNN's engines write the type that they read.
typedef struct {
    xl_cudnn_plan library;
    xl_convolution_shape shape; // with the padding
    struct {
        bool used;
        int64_t offset, rows; // each row holds the channels of one place
    } staging[OUTPUT];
} convolution_plan;

// Tensor cores take channels 16 bytes at a time, or 4 channels in a first layer of stride 2. Only
// the few channels of an image are worth the copy.
static int64_t padded_channels(const xl_cuda_device *device, const xl_call *call) {
    const xl_convolution_shape *shape = &((const xl_convolution_args *)call->args)->shape;
    if (shape->groups > 1 || (call->dtype == XL_F32 && !device->device.settings.tf32))
        return shape->in_channels;
    const bool halves = shape->spatial_rank == 2 && shape->stride[0] == 2 && shape->stride[1] == 2;
    const bool four = call->dtype == XL_F32 || (halves && shape->in_channels <= 4);
    return xl_max(shape->in_channels, four ? 4 : 8);
}

static void plan_staging(xl_cuda_device *device, const xl_call *call, convolution_plan *plan) {
    const xl_convolution_args *args = call->args;
    const xl_convolution_tensors layouts = xl_describe_convolution(&plan->shape);
    const bool pads = plan->shape.in_channels > args->shape.in_channels;
    plan->staging[INPUT].used = pads;
    plan->staging[WEIGHT].used = pads || (args->role == XL_WRITES_WEIGHT && call->dtype == XL_BF16);
    int64_t end = plan->library.workspace_bytes;
    for (int i = INPUT; i < OUTPUT; i++) {
        const xl_strided *layout = i == INPUT ? &layouts.input : &layouts.weight;
        if (!plan->staging[i].used)
            continue;
        plan->staging[i].offset = xl_round_up(end, 256);
        plan->staging[i].rows = elements_of(layout) / layout->size[1];
        end = plan->staging[i].offset + elements_of(layout) * (call->dtype == XL_BF16 ? 2 : 4);
    }
    device->workspace_bytes = xl_max((int64_t)device->workspace_bytes, end);
}

xl_status xl_cuda_plan_convolution(xl_cuda_device *device, xl_call *call) {
    if (call->dtype == XL_BF16)
        XL_TRY(xl_need_capability(device, 80, "bf16", "fp32"));
    xl_arena *arena = device->device.arena;
    const xl_convolution_args *args = call->args;
    convolution_plan *plan = XL_NEW(arena, convolution_plan);
    call->plan = plan;
    plan->shape = args->shape;
    plan->shape.in_channels = padded_channels(device, call);
    const xl_convolution_tensors layouts = xl_describe_convolution(&plan->shape);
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
    XL_TRY(xl_cudnn_choose(device, operation, call, &plan->library));
    plan_staging(device, call, plan);
    return XL_OK;
}

// Fills a staged copy that cuDNN will read, or empties one that it has written.
static xl_status move_staged(const xl_cuda_device *device, const xl_call *call, int tensor,
                             bool written) {
    const xl_convolution_args *args = call->args;
    const convolution_plan *plan = call->plan;
    void *ours = tensor == INPUT ? args->input : args->weight;
    void *staged = (char *)device->workspace + plan->staging[tensor].offset;
    const int64_t width = args->shape.in_channels / args->shape.groups;
    const int64_t padded = plan->shape.in_channels / args->shape.groups;
    const int64_t rows = plan->staging[tensor].rows;
    if (padded == width)
        return xl_cuda_run_kernel(device, XL_KERNEL_widen, &(xl_widen_args){staged, ours},
                                  (xl_grid){1, rows * width}, call->dtype, NULL);
    const xl_resize_rows_args move =
        written ? (xl_resize_rows_args){staged, ours, padded, width, tensor == WEIGHT}
                : (xl_resize_rows_args){ours, staged, width, padded};
    return xl_cuda_run_kernel(device, XL_KERNEL_resize_rows, &move, (xl_grid){rows, move.to_width},
                              call->dtype, NULL);
}

xl_status xl_cuda_run_convolution(const xl_cuda_device *device, const xl_call *call,
                                  const xl_pass *pass) {
    static const int written_by[] = {
        [XL_WRITES_OUTPUT] = OUTPUT, [XL_WRITES_INPUT] = INPUT, [XL_WRITES_WEIGHT] = WEIGHT};
    const xl_convolution_args *args = call->args;
    const convolution_plan *plan = call->plan;
    const int written = written_by[args->role];
    void *addresses[TENSORS] = {args->input, args->weight, args->output};
    for (int i = INPUT; i < OUTPUT; i++) {
        if (!plan->staging[i].used)
            continue;
        addresses[i] = (char *)device->workspace + plan->staging[i].offset;
        if (i != written)
            XL_TRY(move_staged(device, call, i, false));
    }
    XL_TRY(xl_cudnn_run(device, &plan->library, addresses, TENSORS));
    if (written != OUTPUT)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the table holds only tensors
        return plan->staging[written].used ? move_staged(device, call, written, true) : XL_OK;
    const xl_strided output = xl_describe_convolution(&args->shape).output;
    const int64_t width = args->shape.out_channels;
    return xl_cuda_run_epilogue(device, args->epilogue, args->output, elements_of(&output) / width,
                                width, call->dtype);
}

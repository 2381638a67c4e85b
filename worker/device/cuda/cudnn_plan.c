// Descriptors, engine choice and execution in cuDNN's graph API.
#include "worker/device/cuda/cudnn_plan.h"

#include "worker/device/cuda/faulty_engines.h"

static const int64_t workspace_limit = XL_CUDA_MAX_WORKSPACE;

static xl_status cudnn_status(cudnnStatus_t status, const char *call) {
    if (status == CUDNN_STATUS_SUCCESS)
        return XL_OK;
    return xl_fail(XL_FAILED, "%.*s: %s", (int)strcspn(call, "("), call,
                   cudnnGetErrorString(status));
}
#define CUDNN(call) XL_TRY(cudnn_status(call, #call))

static void destroy_descriptor(void *descriptor) {
    cudnnBackendDestroyDescriptor(descriptor);
}

static void destroy_handle(void *handle) {
    cudnnDestroy(handle);
}

xl_status xl_start_cudnn(xl_cuda_device *device) {
    if (device->cudnn)
        return XL_OK;
    CUDNN(cudnnCreate(&device->cudnn));
    xl_arena_defer(device->device.arena, destroy_handle, device->cudnn);
    CUDNN(cudnnSetStream(device->cudnn, device->stream));
    return XL_OK;
}

static xl_status create(xl_arena *arena, cudnnBackendDescriptorType_t type,
                        cudnnBackendDescriptor_t *descriptor) {
    CUDNN(cudnnBackendCreateDescriptor(type, descriptor));
    xl_arena_defer(arena, destroy_descriptor, *descriptor);
    return XL_OK;
}

xl_status xl_cudnn_describe(xl_arena *arena, cudnnBackendDescriptorType_t type,
                            const xl_cudnn_attribute *attributes,
                            cudnnBackendDescriptor_t *descriptor) {
    XL_TRY(create(arena, type, descriptor));
    for (const xl_cudnn_attribute *row = attributes; row->values; row++)
        CUDNN(cudnnBackendSetAttribute(*descriptor, row->name, row->type, row->count, row->values));
    CUDNN(cudnnBackendFinalize(*descriptor));
    return XL_OK;
}

xl_status xl_cudnn_tensor(xl_arena *arena, int64_t id, xl_dtype dtype, const xl_strided *layout,
                          cudnnBackendDescriptor_t *descriptor) {
    const cudnnDataType_t type = dtype == XL_BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const int64_t alignment = 16;
    const xl_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, layout->rank, layout->size},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, layout->rank, layout->stride},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &(int64_t){id + 1}},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment},
        {0}};
    return xl_cudnn_describe(arena, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, descriptor);
}

static xl_status keeps_promises(const xl_cuda_device *device,
                                cudnnBackendDescriptor_t configuration, const xl_call *call,
                                bool *keeps) {
    const xl_device_settings *settings = &device->device.settings;
    cudnnBackendDescriptor_t engine = NULL;
    int64_t count = 0;
    XL_TRY(create(device->device.arena, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    CUDNN(cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine));
    int64_t index = 0;
    CUDNN(cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1,
                                   &count, &index));
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    CUDNN(cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                   CUDNN_TYPE_NUMERICAL_NOTE, XL_COUNT_OF(notes), &count, notes));
    const bool true_fp32 = call->dtype == XL_F32 && !settings->tf32; // tensor cores use TF32
    *keeps = !xl_is_faulty_engine(device, call->args, index);
    for (int64_t i = 0; i < count && i < XL_COUNT_OF(notes); i++)
        if (notes[i] == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
            (notes[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && settings->reproducible) ||
            (notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && true_fp32))
            *keeps = false;
    return XL_OK;
}

// Leaves the plan's descriptor NULL if the engine turns out not to suit.
static xl_status try_engine(const xl_cuda_device *device, cudnnBackendDescriptor_t configuration,
                            const xl_call *call, xl_cudnn_plan *plan) {
    bool keeps = false;
    XL_TRY(keeps_promises(device, configuration, call, &keeps));
    const xl_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &device->cudnn},
        XL_CUDNN_DESCRIPTOR(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration),
        {0}};
    cudnnBackendDescriptor_t built = NULL;
    if (!keeps || xl_cudnn_describe(device->device.arena, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                                    attributes, &built) != XL_OK)
        return XL_OK;
    int64_t count = 0;
    CUDNN(cudnnBackendGetAttribute(built, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                   CUDNN_TYPE_INT64, 1, &count, &plan->workspace_bytes));
    if (plan->workspace_bytes <= workspace_limit)
        plan->descriptor = built;
    return XL_OK;
}

static xl_status try_heuristic(const xl_cuda_device *device, cudnnBackendDescriptor_t graph,
                               cudnnBackendHeurMode_t mode, const xl_call *call,
                               xl_cudnn_plan *plan) {
    xl_arena *arena = device->device.arena;
    const xl_cudnn_attribute attributes[] = {
        XL_CUDNN_DESCRIPTOR(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph),
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode},
        {0}};
    cudnnBackendDescriptor_t heuristic = NULL;
    int64_t count = 0;
    if (xl_cudnn_describe(arena, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes, &heuristic) !=
            XL_OK ||
        cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count,
                                 NULL) != CUDNN_STATUS_SUCCESS ||
        count == 0)
        return XL_OK; // this mode has nothing for the graph
    cudnnBackendDescriptor_t *configurations = XL_NEW_ARRAY(arena, cudnnBackendDescriptor_t, count);
    for (int64_t i = 0; i < count; i++)
        XL_TRY(create(arena, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &configurations[i]));
    int64_t given = 0;
    CUDNN(cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &given, configurations));
    for (int64_t i = 0; i < xl_min(count, given) && !plan->descriptor; i++)
        XL_TRY(try_engine(device, configurations[i], call, plan));
    return XL_OK;
}

xl_status xl_cudnn_choose(xl_cuda_device *device, cudnnBackendDescriptor_t operation,
                          const xl_call *call, xl_cudnn_plan *plan) {
    xl_arena *arena = device->device.arena;
    XL_TRY(xl_start_cudnn(device));
    const xl_cudnn_attribute attributes[] = {
        XL_CUDNN_DESCRIPTOR(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation),
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &device->cudnn},
        {0}};
    cudnnBackendDescriptor_t graph = NULL;
    XL_TRY(xl_cudnn_describe(arena, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, attributes, &graph));
    XL_TRY(try_heuristic(device, graph, CUDNN_HEUR_MODE_A, call, plan));
    if (!plan->descriptor)
        XL_TRY(try_heuristic(device, graph, CUDNN_HEUR_MODE_FALLBACK, call, plan));
    if (!plan->descriptor)
        return xl_fail(XL_BAD_INPUT,
                       "cuDNN has no suitable engine for these sizes on %s: try a smaller "
                       "trainer.micro_batch_size, another precision, or trainer.reproducible=none",
                       device->device.name);
    return XL_OK;
}

xl_status xl_cudnn_run(const xl_cuda_device *device, const xl_cudnn_plan *plan,
                       void *const *addresses, int count) {
    xl_arena *arena = device->device.arena; // a replayed step does not come here
    int64_t *ids = XL_NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        ids[i] = i + 1;
    const xl_cudnn_attribute attributes[] = {
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, addresses},
        {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &device->workspace},
        {0}};
    cudnnBackendDescriptor_t pack = NULL;
    XL_TRY(xl_cudnn_describe(arena, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes, &pack));
    CUDNN(cudnnBackendExecute(device->cudnn, plan->descriptor, pack));
    return XL_OK;
}

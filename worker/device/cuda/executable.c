// Plans a program's library calls, captures the whole step, and replays it.
#include "worker/device/cuda/executable.h"

#include <sched.h>

struct xl_executable {
    xl_cuda_device *device;
    const xl_program *program;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaEvent_t finished[XL_CUDA_STEPS_IN_FLIGHT];
};

#define LIST_ROUTINE(name) {xl_cuda_plan_##name, xl_cuda_run_##name},
static const struct {
    xl_status (*plan)(xl_cuda_device *device, xl_call *call);
    xl_status (*run)(const xl_cuda_device *device, const xl_call *call, const xl_pass *pass);
} routines[] = {XL_ROUTINES(LIST_ROUTINE)};

static xl_status plan_routine(void *device, xl_call *call) {
    return routines[call->id].plan(device, call);
}

static void destroy(void *resource) {
    const xl_executable *self = resource;
    if (self->instance)
        cudaGraphExecDestroy(self->instance);
    if (self->graph)
        cudaGraphDestroy(self->graph);
    for (int slot = 0; slot < XL_CUDA_STEPS_IN_FLIGHT && self->finished[slot]; slot++)
        cudaEventDestroy(self->finished[slot]);
}

xl_status xl_cuda_prepare(xl_device *device, xl_program *program, xl_executable **executable) {
    xl_executable *self = XL_NEW(device->arena, xl_executable);
    *self = (xl_executable){.device = (xl_cuda_device *)device, .program = program};
    *executable = self;
    const size_t earlier_bytes = self->device->workspace_bytes;
    XL_TRY(xl_prepare_routines(program, plan_routine, self->device));
    if (self->device->workspace_bytes > earlier_bytes)
        XL_TRY(device->backend->allocate(device, XL_DEVICE_MEMORY, self->device->workspace_bytes,
                                         NULL, &self->device->workspace));
    // Deferred after the communicator, so destroyed before it: NCCL waits for graphs that use it.
    xl_arena_defer(device->arena, destroy, self);
    for (int slot = 0; slot < XL_CUDA_STEPS_IN_FLIGHT; slot++)
        XL_CUDA(cudaEventCreateWithFlags(&self->finished[slot], cudaEventDisableTiming));
    return XL_OK;
}

static xl_status issue(void *context, const xl_call *call, const xl_pass *pass) {
    const xl_cuda_device *device = ((const xl_executable *)context)->device;
    const xl_status status =
        call->kind == XL_CALL_ROUTINE
            ? routines[call->id].run(device, call, pass)
            : xl_cuda_run_kernel(device, call->id, call->args, call->grid, call->dtype, pass);
    return status == XL_OK ? XL_OK : xl_fail(status, "%s: %s", call->scope, xl_error_message());
}

// The libraries load kernels, and NCCL connects its peers, on first use, which must not happen
// inside a capture. Routines and sums touch only what every step writes anew, so they can rehearse.
static xl_status rehearse(void *context, const xl_call *call, const xl_pass *pass) {
    const bool first_pass = pass == ((const xl_executable *)context)->program->ticket->passes;
    const bool is_new = first_pass || call->time == XL_LAST_PASS;
    return call->kind == XL_CALL_ROUTINE && is_new ? issue(context, call, pass) : XL_OK;
}

xl_status xl_cuda_capture(xl_executable *self) {
    cudaStream_t stream = self->device->stream;
    xl_reducer *reducer = self->device->device.reducer;
    XL_TRY(xl_walk_program(self->program, reducer, rehearse, self));
    XL_CUDA_WAIT(cudaStreamSynchronize(stream));

    XL_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    const xl_status walked = xl_walk_program(self->program, reducer, issue, self);
    const cudaError_t ended = cudaStreamEndCapture(stream, &self->graph);
    XL_TRY(walked);
    XL_TRY(xl_cuda_status(ended, "cudaStreamEndCapture"));
    XL_CUDA(cudaGraphInstantiateWithFlags(&self->instance, self->graph,
                                          cudaGraphInstantiateFlagUseNodePriority));
    return XL_OK;
}

xl_status xl_cuda_launch_step(xl_executable *self, int slot) {
    if (self->program->timeline) // a graph has no room for marks between its calls
        XL_TRY(xl_walk_program(self->program, self->device->device.reducer, issue, self));
    else
        XL_CUDA(cudaGraphLaunch(self->instance, self->device->stream));
    XL_CUDA(cudaEventRecord(self->finished[slot], self->device->stream));
    return XL_OK;
}

// Polls rather than blocks, since a network failure would leave the device waiting for ever.
static xl_status poll_step(const xl_executable *self, int slot) {
    xl_reducer *reducer = self->device->device.reducer;
    cudaError_t state = cudaErrorNotReady;
    while ((state = cudaEventQuery(self->finished[slot])) == cudaErrorNotReady) {
        if (reducer)
            XL_TRY(xl_check_nccl_reducer(reducer));
        sched_yield(); // NCCL's proxy thread may share this core
    }
    return xl_cuda_status(state, "the step");
}

xl_status xl_cuda_wait(xl_executable *self, int slot) {
    XL_TRY_SPENDING(XL_WAITING, poll_step(self, slot));
    return XL_OK;
}

// All-reduce for GPU ranks: NCCL on a stream of its own, forked from and joined to the computing
// stream by events, which a CUDA graph captures as edges.
//
// The communicator is non-blocking, since only such a one may be aborted.
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "collectives/abort.h"
#include "collectives/cuda_status.h"
#include "collectives/reducer.h"
#include "collectives/world.h"
#include "core/array.h"

typedef struct {
    xl_reducer interface;
    ncclComm_t communicator;
    pthread_mutex_t inside; // held during each NCCL call, which an abort must not overlap
    cudaStream_t computing, reducing;
    cudaEvent_t ready, done;
    bool started;
} nccl_reducer;

static xl_status nccl_status(ncclResult_t result, const char *call) {
    if (result == ncclSuccess)
        return XL_OK;
    return xl_fail(XL_FAILED, "%.*s: %s. %s (NCCL_DEBUG=INFO shows more)", (int)strcspn(call, "("),
                   call, ncclGetErrorString(result), ncclGetLastError(NULL));
}

static ncclResult_t state_of(nccl_reducer *self) {
    ncclResult_t state = ncclSuccess;
    pthread_mutex_lock(&self->inside);
    const ncclResult_t asked = ncclCommGetAsyncError(self->communicator, &state);
    pthread_mutex_unlock(&self->inside);
    return asked == ncclSuccess ? state : asked;
}

// A call that is in progress may not have reached its stream yet. The watchdog bounds the wait.
static xl_status complete(nccl_reducer *self, ncclResult_t result, const char *call) {
    const xl_time_use before = xl_spend_time_on(XL_WAITING);
    while (result == ncclInProgress) {
        sched_yield();
        result = state_of(self);
    }
    xl_spend_time_on(before);
    return nccl_status(result, call);
}

// Makes a call on the communicator of `self`, and waits until NCCL has carried it out.
#define NCCL(call)                            \
    do {                                      \
        pthread_mutex_lock(&self->inside);    \
        const ncclResult_t begun = (call);    \
        pthread_mutex_unlock(&self->inside);  \
        XL_TRY(complete(self, begun, #call)); \
    } while (0)

static ncclDataType_t type_of(xl_dtype dtype) {
    if (dtype == XL_I64)
        return ncclInt64;
    if (dtype == XL_BF16) // ncclBfloat16, which older headers declare only for C++
        return (ncclDataType_t)9;
    return dtype == XL_F64 ? ncclFloat64 : ncclFloat32;
}

static xl_status fork_stream(nccl_reducer *self) {
    XL_CUDA(cudaEventRecord(self->ready, self->computing));
    XL_CUDA(cudaStreamWaitEvent(self->reducing, self->ready, 0));
    self->started = true;
    self->interface.sums_ended++;
    self->interface.stream = self->reducing;
    return XL_OK;
}

static xl_status start(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype) {
    nccl_reducer *self = (nccl_reducer *)reducer;
    XL_TRY(fork_stream(self));
    NCCL(ncclAllReduce(data, data, count, type_of(dtype), ncclSum, self->communicator,
                       self->reducing));
    return XL_OK;
}

static xl_status gather(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype) {
    nccl_reducer *self = (nccl_reducer *)reducer;
    const int64_t part = count / xl_world()->size;
    const char *own = (const char *)data + xl_world()->rank * part * xl_dtype_bytes(dtype);
    XL_TRY(fork_stream(self));
    NCCL(ncclAllGather(own, data, part, type_of(dtype), self->communicator, self->reducing));
    return XL_OK;
}

static xl_status broadcast(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype,
                           int root) {
    nccl_reducer *self = (nccl_reducer *)reducer;
    XL_TRY(fork_stream(self));
    NCCL(
        ncclBroadcast(data, data, count, type_of(dtype), root, self->communicator, self->reducing));
    return XL_OK;
}

static xl_status finish(xl_reducer *reducer) {
    nccl_reducer *self = (nccl_reducer *)reducer;
    if (!self->started) // a capture may not wait on a stream that has not joined it
        return XL_OK;
    self->started = false;
    XL_CUDA(cudaEventRecord(self->done, self->reducing));
    XL_CUDA(cudaStreamWaitEvent(self->computing, self->done, 0));
    return XL_OK;
}

xl_status xl_check_nccl_reducer(xl_reducer *reducer) {
    const ncclResult_t state = state_of((nccl_reducer *)reducer);
    return state == ncclInProgress ? XL_OK : nccl_status(state, "ncclAllReduce");
}

int xl_nccl_version(void) {
    int version = 0;
    ncclGetVersion(&version);
    return version;
}

// Frees a GPU that spins in a collective. The lock stays taken, since the process is ending.
static void abort_communicator(void *resource) {
    nccl_reducer *self = resource;
    pthread_mutex_lock(&self->inside);
    if (self->communicator)
        ncclCommAbort(self->communicator);
}

static xl_status finalise(nccl_reducer *self) {
    NCCL(ncclCommFinalize(self->communicator));
    return XL_OK;
}

static void close_reducer(void *resource) {
    nccl_reducer *self = resource;
    const bool quiet = self->communicator && finalise(self) == XL_OK;
    xl_release_on_abort(NULL, NULL);
    if (quiet)
        ncclCommDestroy(self->communicator);
    else if (self->communicator)
        ncclCommAbort(self->communicator);
    if (self->done)
        cudaEventDestroy(self->done);
    if (self->ready)
        cudaEventDestroy(self->ready);
    if (self->reducing)
        cudaStreamDestroy(self->reducing);
}

static void set_environment(xl_arena *arena, bool share_gpu, bool reproducible) {
    const xl_world_info *world = xl_world();
    // NCCL would register a captured graph's buffers with the network card. Up to version 2.31, a
    // registered transfer that follows a small one can then hang (its issue 2389).
    setenv("NCCL_GRAPH_REGISTER", "0", 0);
    // Sums inside the NVLink switch have been seen to vary from call to call.
    if (reproducible)
        setenv("NCCL_NVLS_ENABLE", "0", 0);
    if (!share_gpu)
        return;
    // NCCL refuses two ranks on one GPU of one host, so each rank poses as a host of its own.
    setenv("NCCL_HOSTID", xl_format(arena, "%s-rank-%d", world->host, world->rank), 1);
    if (world->local_size == world->size) {
        setenv("NCCL_SOCKET_IFNAME", "lo", 0);
        setenv("NCCL_IB_DISABLE", "1", 0);
    }
}

static xl_status prepare(nccl_reducer *self, ncclUniqueId *id) {
    // The highest priority lets a bucket take its few blocks while the backward pass fills the GPU.
    int lowest = 0;
    int highest = 0;
    XL_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    XL_CUDA(cudaStreamCreateWithPriority(&self->reducing, cudaStreamNonBlocking, highest));
    XL_CUDA(cudaEventCreateWithFlags(&self->ready, cudaEventDisableTiming));
    XL_CUDA(cudaEventCreateWithFlags(&self->done, cudaEventDisableTiming));
    if (xl_world()->rank == 0)
        NCCL(ncclGetUniqueId(id));
    return XL_OK;
}

xl_status xl_open_nccl_reducer(xl_arena *arena, void *stream, bool share_gpu, bool reproducible,
                               xl_reducer **reducer) {
    nccl_reducer *self = XL_NEW(arena, nccl_reducer);
    self->interface =
        (xl_reducer){.start = start, .finish = finish, .gather = gather, .broadcast = broadcast};
    self->computing = stream;
    pthread_mutex_init(&self->inside, NULL);
    xl_arena_defer(arena, close_reducer, self);
    set_environment(arena, share_gpu, reproducible);
    ncclUniqueId id = {0};
    XL_TRY(xl_world_agree(prepare(self, &id)));
    xl_bytes message = {(const uint8_t *)&id, sizeof id};
    XL_TRY(xl_world_broadcast(arena, &message));
    memcpy(&id, message.data, sizeof id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    xl_release_on_abort(abort_communicator, self);
    // Not agreed on, since the peers of a rank that fails here go on waiting for it.
    NCCL(ncclCommInitRankConfig(&self->communicator, xl_world()->size, id, xl_world()->rank,
                                &config));
    *reducer = &self->interface;
    return XL_OK;
}

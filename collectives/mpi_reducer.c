// All-reduce for CPU ranks: through a shared window inside a host, and MPI between hosts.
//
// A sum is cut into chunks, and each chunk into one slice for each owning rank of a host. A chunk
// passes four stages, each of which advances only when it need not wait:
//   post      a rank copies the slices that others own into its slot of the window
//   add       an owner adds its slice over the host's ranks, and starts the sum between hosts
//   publish   that sum has arrived
//   collect   a rank copies the finished slices back from their owners
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>

#include "collectives/mpi_shared.h"
#include "collectives/reducer.h"
#include "collectives/world.h"
#include "core/array.h"
#include "core/instruction_sets.h"
#include "core/numbers.h"

enum { SLOTS = 4, CHUNK_BYTES = 512 << 10, CACHE_LINE = 64, MAX_PENDING = 64 };
enum { POSTED, PUBLISHED, COLLECTED, COUNTERS };

// One rank's part of the window. Each counter is the number of chunks past that stage.
typedef struct {
    struct {
        alignas(2 * CACHE_LINE) _Atomic int64_t chunks;
    } counters[COUNTERS];
    char slots[SLOTS][CHUNK_BYTES];
} board;

typedef struct {
    char *data;
    int64_t bytes;
    xl_dtype dtype;
    bool ends_sum; // of a chunk
} region;

typedef struct {
    xl_reducer interface;
    MPI_Win window;
    MPI_Comm across_hosts; // the owners of this rank's slice; MPI_COMM_NULL if there is no other
    MPI_Op bf16_sum;
    board **boards;
    const uint16_t **addends; // room for one from each rank
    int rank, ranks;          // on this host
    int owners; // the smallest host's rank count, so that slices line up between hosts
    region pending[MAX_PENDING];
    int64_t pending_begin, pending_end;
    region chunks[SLOTS];
    MPI_Request requests[SLOTS];
    int64_t posted, added, published, collected;
} mpi_reducer;

static MPI_Datatype type_of(xl_dtype dtype) {
    if (dtype == XL_I64)
        return MPI_INT64_T;
    if (dtype == XL_BF16)
        return MPI_UINT16_T;
    return dtype == XL_F64 ? MPI_DOUBLE : MPI_FLOAT;
}

static void announce(mpi_reducer *self, int counter, int64_t chunks) {
    atomic_store_explicit(&self->boards[self->rank]->counters[counter].chunks, chunks,
                          memory_order_release);
}

static bool all_reached(const mpi_reducer *self, int counter, int64_t chunks) {
    for (int rank = 0; rank < self->ranks; rank++)
        if (atomic_load_explicit(&self->boards[rank]->counters[counter].chunks,
                                 memory_order_acquire) < chunks)
            return false;
    return true;
}

// Where an owner's slice starts; an index past the owners gives the chunk's end.
static int64_t slice_begin(const mpi_reducer *self, const region *chunk, int owner) {
    const int64_t lines = xl_divide_up(chunk->bytes, CACHE_LINE);
    return xl_min(chunk->bytes,
                  CACHE_LINE * xl_share_begin(lines, xl_min(owner, self->owners), self->owners));
}

static bool post(mpi_reducer *self) {
    if (self->pending_begin == self->pending_end ||
        !all_reached(self, COLLECTED, self->posted + 1 - SLOTS))
        return false;
    region *rest = &self->pending[self->pending_begin % MAX_PENDING];
    region *chunk = &self->chunks[self->posted % SLOTS];
    *chunk = (region){rest->data, xl_min(rest->bytes, CHUNK_BYTES), rest->dtype};
    rest->data += chunk->bytes;
    rest->bytes -= chunk->bytes;
    chunk->ends_sum = rest->bytes == 0;
    self->pending_begin += chunk->ends_sum;

    char *slot = self->boards[self->rank]->slots[self->posted % SLOTS];
    const int64_t own_end = slice_begin(self, chunk, self->rank + 1);
    memcpy(slot, chunk->data, slice_begin(self, chunk, self->rank));
    memcpy(slot + own_end, chunk->data + own_end, chunk->bytes - own_end);
    announce(self, POSTED, ++self->posted);
    return true;
}

XL_WIDEST_VECTORS static void add_into(void *restrict total, const void *restrict addend,
                                       int64_t bytes, xl_dtype dtype) {
    if (dtype == XL_F64)
        for (int64_t i = 0; i < bytes / 8; i++)
            ((double *)total)[i] += ((const double *)addend)[i];
    else if (dtype == XL_I64)
        for (int64_t i = 0; i < bytes / 8; i++)
            ((int64_t *)total)[i] += ((const int64_t *)addend)[i];
    else
        for (int64_t i = 0; i < bytes / 4; i++)
            ((float *)total)[i] += ((const float *)addend)[i];
}

// Adds in fp32, so that the sum is rounded once however many addends it has.
XL_WIDEST_VECTORS static void add_bf16(uint16_t *total, const uint16_t *const *addends,
                                       int addend_count, int64_t count) {
    enum { BLOCK = 1024 };
    float sums[BLOCK];
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t length = xl_min(count - first, BLOCK);
        for (int64_t i = 0; i < length; i++)
            sums[i] = xl_from_bf16(total[first + i]);
        for (int addend = 0; addend < addend_count; addend++)
            for (int64_t i = 0; i < length; i++)
                sums[i] += xl_from_bf16(addends[addend][first + i]);
        for (int64_t i = 0; i < length; i++)
            total[first + i] = xl_to_bf16(sums[i]);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): this is MPI_User_function
static void add_bf16_for_mpi(void *addend, void *total, int *count, MPI_Datatype *type) {
    add_bf16(total, &(const uint16_t *){addend}, 1, *count);
}

static xl_status add(mpi_reducer *self) {
    const int64_t slot = self->added++ % SLOTS;
    const region *chunk = &self->chunks[slot];
    const int64_t begin = slice_begin(self, chunk, self->rank);
    const int64_t bytes = slice_begin(self, chunk, self->rank + 1) - begin;
    const bool rounds = chunk->dtype == XL_BF16;
    int others = 0;
    for (int rank = 0; rank < self->ranks; rank++) {
        const char *addend = self->boards[rank]->slots[slot] + begin;
        if (rank != self->rank && rounds)
            self->addends[others++] = (const uint16_t *)addend;
        else if (rank != self->rank)
            add_into(chunk->data + begin, addend, bytes, chunk->dtype);
    }
    if (others)
        add_bf16((uint16_t *)(chunk->data + begin), self->addends, others, bytes / 2);
    self->requests[slot] = MPI_REQUEST_NULL;
    if (self->across_hosts != MPI_COMM_NULL && bytes > 0)
        XL_MPI(MPI_Iallreduce(MPI_IN_PLACE, chunk->data + begin,
                              (int)(bytes / xl_dtype_bytes(chunk->dtype)), type_of(chunk->dtype),
                              rounds ? self->bf16_sum : MPI_SUM, self->across_hosts,
                              &self->requests[slot]));
    return XL_OK;
}

static xl_status publish(mpi_reducer *self, bool *moved) {
    const int64_t slot = self->published % SLOTS;
    int arrived = 0;
    XL_MPI(MPI_Test(&self->requests[slot], &arrived, MPI_STATUS_IGNORE));
    if (!arrived)
        return XL_OK;
    const region *chunk = &self->chunks[slot];
    const int64_t begin = slice_begin(self, chunk, self->rank);
    if (self->ranks > 1)
        memcpy(self->boards[self->rank]->slots[slot] + begin, chunk->data + begin,
               slice_begin(self, chunk, self->rank + 1) - begin);
    announce(self, PUBLISHED, ++self->published);
    *moved = true;
    return XL_OK;
}

static bool collect(mpi_reducer *self) {
    if (!all_reached(self, PUBLISHED, self->collected + 1))
        return false;
    const int64_t slot = self->collected % SLOTS;
    const region *chunk = &self->chunks[slot];
    for (int owner = 0; owner < self->owners; owner++) {
        const int64_t begin = slice_begin(self, chunk, owner);
        if (owner != self->rank)
            memcpy(chunk->data + begin, self->boards[owner]->slots[slot] + begin,
                   slice_begin(self, chunk, owner + 1) - begin);
    }
    announce(self, COLLECTED, ++self->collected);
    self->interface.sums_ended += chunk->ends_sum;
    return true;
}

static bool idle(const mpi_reducer *self) {
    return self->pending_begin == self->pending_end && self->collected == self->posted;
}

static xl_status progress(xl_reducer *reducer) {
    mpi_reducer *self = (mpi_reducer *)reducer;
    for (bool moved = true; moved && !idle(self);) {
        moved = post(self);
        if (all_reached(self, POSTED, self->added + 1)) {
            XL_TRY(add(self));
            moved = true;
        }
        if (self->published < self->added)
            XL_TRY(publish(self, &moved));
        moved |= collect(self);
    }
    return XL_OK;
}

static xl_status finish(xl_reducer *reducer) {
    // A peer with its own core answers within microseconds; one that shares ours needs us to yield.
    const int patience = 2000;
    for (int64_t polls = 0; !idle((mpi_reducer *)reducer); polls++) {
        XL_TRY(progress(reducer));
        if (polls > patience)
            sched_yield();
    }
    return XL_OK;
}

static xl_status start(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype) {
    mpi_reducer *self = (mpi_reducer *)reducer;
    if (self->pending_end - self->pending_begin == MAX_PENDING)
        XL_TRY_SPENDING(XL_WAITING, finish(reducer));
    self->pending[self->pending_end++ % MAX_PENDING] =
        (region){data, count * (int64_t)xl_dtype_bytes(dtype), dtype};
    return XL_OK;
}

// MPI's blocking copies are its fastest. Peers may be waiting for this rank's part in the sums, so
// those end first.
static xl_status prepare_copy(xl_reducer *reducer, int64_t count) {
    if (count > INT_MAX)
        return xl_fail(XL_FAILED, "MPI cannot send over 2^31 numbers at once: start more ranks");
    XL_TRY_SPENDING(XL_WAITING, finish(reducer));
    return XL_OK;
}

// Open MPI's own gather may take a second copy of nearly all the data, which sharding set out to
// save.
static xl_status pass_round(char *data, int part, xl_dtype dtype) {
    const int rank = xl_world()->rank;
    const int ranks = xl_world()->size;
    const size_t bytes = part * xl_dtype_bytes(dtype);
    for (int turn = 0; turn < ranks - 1; turn++) {
        const int sent = (rank + ranks - turn) % ranks;
        XL_MPI_WAIT(MPI_Sendrecv(data + sent * bytes, part, type_of(dtype), (rank + 1) % ranks, 0,
                                 data + (sent + ranks - 1) % ranks * bytes, part, type_of(dtype),
                                 (rank + ranks - 1) % ranks, 0, xl_world_communicator(),
                                 MPI_STATUS_IGNORE));
    }
    return XL_OK;
}

static xl_status gather(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype) {
    const int64_t part = count / xl_world()->size;
    XL_TRY(prepare_copy(reducer, part));
    if (part * xl_dtype_bytes(dtype) >= CHUNK_BYTES)
        return pass_round(data, (int)part, dtype);
    XL_MPI_WAIT(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, (int)part, type_of(dtype),
                              xl_world_communicator()));
    return XL_OK;
}

static xl_status broadcast(xl_reducer *reducer, void *data, int64_t count, xl_dtype dtype,
                           int root) {
    XL_TRY(prepare_copy(reducer, count));
    XL_MPI_WAIT(MPI_Bcast(data, (int)count, type_of(dtype), root, xl_world_communicator()));
    return XL_OK;
}

static void close_reducer(void *resource) {
    mpi_reducer *self = resource;
    if (self->across_hosts != MPI_COMM_NULL)
        MPI_Comm_free(&self->across_hosts);
    MPI_Op_free(&self->bf16_sum);
    MPI_Win_free(&self->window);
}

static xl_status open_window(xl_arena *arena, mpi_reducer *self) {
    void *base = NULL;
    if (MPI_Win_allocate_shared(sizeof(board) + alignof(board), 1, MPI_INFO_NULL,
                                xl_host_communicator(), &base, &self->window) != MPI_SUCCESS)
        return xl_fail(XL_FAILED,
                       "MPI cannot share %s for each rank of this host: give /dev/shm "
                       "more room, and leave `sm` in the MCA setting `osc`",
                       xl_bytes_text(sizeof(board)).text);
    self->boards = XL_NEW_ARRAY(arena, board *, self->ranks);
    for (int rank = 0; rank < self->ranks; rank++) {
        MPI_Aint bytes = 0;
        int unit = 0;
        XL_MPI(MPI_Win_shared_query(self->window, rank, &bytes, &unit, &base));
        // Mappings start on a page, so every process aligns to the same place.
        self->boards[rank] = (board *)((char *)base + (-(uintptr_t)base & (alignof(board) - 1)));
    }
    for (int counter = 0; counter < COUNTERS; counter++)
        announce(self, counter, 0);
    XL_MPI_WAIT(MPI_Barrier(xl_host_communicator()));
    return XL_OK;
}

xl_status xl_open_mpi_reducer(xl_arena *arena, xl_reducer **reducer) {
    const xl_world_info *world = xl_world();
    mpi_reducer *self = XL_NEW(arena, mpi_reducer);
    self->interface = (xl_reducer){start, progress, finish, gather, broadcast};
    self->rank = world->local_rank;
    self->ranks = world->local_size;
    XL_MPI_WAIT(
        MPI_Allreduce(&self->ranks, &self->owners, 1, MPI_INT, MPI_MIN, xl_world_communicator()));
    const bool joins = self->ranks < world->size && self->rank < self->owners;
    XL_MPI_WAIT(MPI_Comm_split(xl_world_communicator(), joins ? self->rank : MPI_UNDEFINED,
                               world->rank, &self->across_hosts));
    XL_TRY(open_window(arena, self));
    self->addends = XL_NEW_ARRAY(arena, const uint16_t *, self->ranks);
    XL_MPI(MPI_Op_create(add_bf16_for_mpi, true, &self->bf16_sum));
    xl_arena_defer(arena, close_reducer, self);
    *reducer = &self->interface;
    return XL_OK;
}

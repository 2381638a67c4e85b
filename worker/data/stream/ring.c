// The loader's threads. The main thread says which samples the next batches have, and the others
// claim a few rows at a time, oldest batch first. A failure waits until its batch is asked for.
#include "worker/data/stream/state.h"

#include <omp.h>
#include <sched.h>

#include "collectives/world.h"
#include "core/activity.h"
#include "core/clock.h"
#include "core/quota.h"
#include "core/threads.h"

typedef struct {
    int64_t number; // of its batch
    int64_t first_row;
    xl_pass *passes;
    int64_t *samples; // from -1, the first row's partner
    int64_t rows, claimed, finished;
    xl_status status; // of the first row that failed
    int64_t failed_row;
    char message[XL_MAX_MESSAGE];
} slot;

typedef struct {
    struct xl_ring *ring;
    int number;
    pthread_t thread;
    xl_arena *arena;
    xl_workbench benches[2]; // a mixed sample needs the one before it
} worker;

typedef struct xl_ring {
    const xl_stream *stream;
    pthread_mutex_t lock;
    pthread_cond_t has_rows, has_finished;
    slot *slots;
    int64_t taken, claiming, planned; // count slots, without wrapping round
    worker *workers;
    int running;
    bool stopping;
} ring;

static slot *slot_at(const ring *self, int64_t count) {
    return &self->slots[count % self->stream->slots];
}

static xl_draw draw_of(const slot *batch, int64_t row) {
    const xl_pass *pass = batch->passes;
    const int64_t position = (pass->first_position + row + pass->batch_rows) % pass->batch_rows;
    return (xl_draw){pass->seed, 0, (uint32_t)pass->step, (uint32_t)position};
}

// Leaves `row` at the one that failed.
static xl_status fill_rows(worker *self, const slot *batch, int64_t *row, int64_t end) {
    const xl_stream *stream = self->ring->stream;
    const bool mixes = stream->staging.mixes;
    const int64_t begin = *row;
    xl_prepared prepared[2];
    for (*row -= mixes; *row < end; ++*row) {
        const int side = mixes && *row & 1;
        const xl_draw draw = draw_of(batch, *row);
        XL_TRY(xl_prepare_sample(stream, batch->samples[*row], draw, &self->benches[side],
                                 &prepared[side]));
        if (*row >= begin)
            xl_stage_sample(stream, &prepared[side], &prepared[!side], draw, &self->benches[side],
                            batch->first_row + *row);
    }
    return XL_OK;
}

// Holds the lock, except while it works. Returns false if there was nothing to do.
static bool work_once(worker *self, xl_status started) {
    ring *shared = self->ring;
    while (shared->claiming < shared->planned &&
           slot_at(shared, shared->claiming)->claimed == slot_at(shared, shared->claiming)->rows)
        shared->claiming++;
    if (shared->claiming == shared->planned)
        return false;
    slot *batch = slot_at(shared, shared->claiming);
    const int64_t share = batch->rows / xl_max(shared->stream->workers, 1);
    // Each run of mixed rows reads one sample more, so those are longer.
    const int64_t run = shared->stream->staging.mixes ? xl_min(xl_max(share, 4), 32)
                                                      : xl_min(xl_max(share / 4, 1), 16);
    const int64_t begin = batch->claimed;
    const int64_t end = batch->claimed = xl_min(begin + run, batch->rows);
    pthread_mutex_unlock(&shared->lock);
    const double began = xl_seconds();
    int64_t row = begin;
    const xl_status status = started == XL_OK ? fill_rows(self, batch, &row, end) : started;
    xl_charge_reading(xl_seconds() - began);
    pthread_mutex_lock(&shared->lock);
    if (status != XL_OK && (batch->status == XL_OK || row < batch->failed_row)) {
        batch->status = status;
        batch->failed_row = row;
        snprintf(batch->message, sizeof batch->message, "%s", xl_error_message());
    }
    batch->finished += end - begin;
    if (batch->finished == batch->rows)
        pthread_cond_broadcast(&shared->has_finished);
    return true;
}

static xl_status call_hook(const worker *self) {
    const xl_stream *stream = self->ring->stream;
    const xl_object *hook = stream->loader->worker_init_fn;
    const xl_worker_init_type *type = hook ? (const void *)hook->component : NULL;
    if (!type || !type->start)
        return XL_OK;
    return xl_blame(type->start(hook, self->number, (int)xl_max(stream->workers, 1)), hook, NULL);
}

// Where OpenMP binds threads, a new one inherits the single core of the main thread.
static void use_all_places(void) {
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int processors[CPU_SETSIZE];
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET(processors[i], &all);
    }
    if (CPU_COUNT(&all) > 0)
        sched_setaffinity(0, sizeof all, &all);
}

static void *run_worker(void *argument) {
    worker *self = argument;
    ring *shared = self->ring;
    pthread_setname_np(pthread_self(), "loader");
    use_all_places();
    // Waking then does not interrupt a step, whose other threads would spin meanwhile.
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    const xl_status started = call_hook(self);
    pthread_mutex_lock(&shared->lock);
    while (!shared->stopping)
        if (!work_once(self, started))
            pthread_cond_wait(&shared->has_rows, &shared->lock);
    pthread_mutex_unlock(&shared->lock);
    return NULL;
}

int xl_default_workers(const xl_device *device) {
    cpu_set_t own;
    const int processors = sched_getaffinity(0, sizeof own, &own) == 0 ? CPU_COUNT(&own) : 1;
    const double granted = fmin(processors, xl_processor_quota() / xl_world()->local_size);
    return (int)fmax(granted, device->settings.threads);
}

static void close_ring(void *resource) {
    ring *self = resource;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->has_rows);
    pthread_mutex_unlock(&self->lock);
    while (self->running > 0)
        pthread_join(self->workers[--self->running].thread, NULL);
    for (int i = 0; i < xl_max(self->stream->workers, 1); i++) {
        xl_free_scratch(&self->workers[i].benches[0].scratch);
        xl_free_scratch(&self->workers[i].benches[1].scratch);
        xl_arena_free(self->workers[i].arena);
    }
}

static xl_status start_threads(ring *self) {
    for (; self->running < self->stream->workers; self->running++) {
        worker *next = &self->workers[self->running];
        const int error = xl_start_thread(&next->thread, run_worker, next);
        if (error)
            return xl_fail(XL_FAILED, "cannot start %d loader threads (%s): lower num_workers",
                           self->stream->workers, strerror(error));
    }
    return XL_OK;
}

static xl_status open_ring(xl_stream *stream) {
    xl_arena *arena = stream->device->arena;
    const int64_t rows = stream->shape.passes * stream->shape.capacity;
    const int workers = (int)xl_max(stream->workers, 1);
    ring *self = stream->ring = XL_NEW(arena, ring);
    *self = (ring){stream,
                   PTHREAD_MUTEX_INITIALIZER,
                   PTHREAD_COND_INITIALIZER,
                   PTHREAD_COND_INITIALIZER,
                   XL_NEW_ARRAY(arena, slot, stream->slots),
                   .workers = XL_NEW_ARRAY(arena, worker, workers)};
    for (int i = 0; i < stream->slots; i++)
        self->slots[i] = (slot){.first_row = i * rows,
                                .passes = XL_NEW_ARRAY(arena, xl_pass, stream->shape.passes),
                                .samples = XL_NEW_ARRAY(arena, int64_t, rows + 1) + 1};
    for (int i = 0; i < workers; i++) {
        xl_arena *own = xl_arena_new();
        self->workers[i] = (worker){
            self, i, .arena = own,
            .benches = {{.pool = xl_new_image_pool(own)}, {.pool = xl_new_image_pool(own)}}};
    }
    xl_arena_defer(arena, close_ring, self);
    return stream->workers ? start_threads(self) : call_hook(self->workers);
}

// Holds the lock.
static void wait_for(ring *self, const slot *batch) {
    while (batch->finished < batch->rows)
        if (self->running || !work_once(self->workers, XL_OK))
            pthread_cond_wait(&self->has_finished, &self->lock);
}

// The CPU's compute threads wait too, since they would otherwise spin on the cores that read.
static void wait_with_team(ring *self, const slot *batch) {
    pthread_mutex_lock(&self->lock);
    const bool ready = batch->finished == batch->rows;
    pthread_mutex_unlock(&self->lock);
    if (ready)
        return;
#pragma omp parallel if (self->running && self->stream->device->backend->shares_host_memory)
    {
        pthread_mutex_lock(&self->lock);
        wait_for(self, batch);
        pthread_mutex_unlock(&self->lock);
    }
}

static void drop_planned(ring *self) {
    pthread_mutex_lock(&self->lock);
    for (int64_t i = self->taken; i < self->planned; i++)
        slot_at(self, i)->rows = slot_at(self, i)->claimed;
    for (int64_t i = self->taken; i < self->planned; i++)
        wait_for(self, slot_at(self, i));
    self->claiming = self->planned = self->taken;
    pthread_mutex_unlock(&self->lock);
}

// The part that a rank would get if there were one for each sample.
static int64_t sample_at(const xl_batching *batching, int64_t number, int64_t position) {
    xl_batching single = *batching;
    single.micro_batch_size = 0;
    single.rank = (int)position;
    single.ranks = (int)xl_batch_rows(batching, number);
    int64_t sample = 0;
    xl_assign_batch(&single, number, &(xl_pass){0}, &sample);
    return sample;
}

static void plan_batch(ring *self, const xl_batching *batching, int64_t number) {
    slot *batch = slot_at(self, self->planned);
    xl_assign_batch(batching, number, batch->passes, batch->samples);
    batch->number = number;
    batch->status = XL_OK;
    batch->rows = batch->claimed = batch->finished = 0;
    for (int i = 0; i < self->stream->shape.passes; i++)
        batch->rows += batch->passes[i].rows;
    if (self->stream->staging.mixes && batch->rows > 0)
        batch->samples[-1] = sample_at(batching, number, draw_of(batch, -1).sample);
    pthread_mutex_lock(&self->lock);
    self->planned++;
    pthread_cond_broadcast(&self->has_rows);
    pthread_mutex_unlock(&self->lock);
}

xl_status xl_take_batch(xl_stream *stream, const xl_batching *batching, int64_t number, int64_t end,
                        xl_staged_batch *staged) {
    if (!stream->ring)
        XL_TRY(open_ring(stream));
    ring *self = stream->ring;
    const slot *batch = slot_at(self, self->taken);
    if (self->planned > self->taken && batch->number != number)
        drop_planned(self);
    const int64_t last = xl_max(xl_min(number + stream->ahead, end - 1), number);
    for (int64_t next = number + self->planned - self->taken; next <= last; next++)
        plan_batch(self, batching, next);
    wait_with_team(self, batch);
    pthread_mutex_lock(&self->lock);
    self->claiming = xl_max(self->claiming, ++self->taken); // no thread looks at the slot again
    pthread_mutex_unlock(&self->lock);
    *staged = (xl_staged_batch){batch->first_row, batch->rows, batch->passes};
    return batch->status == XL_OK ? XL_OK : xl_fail(batch->status, "%s", batch->message);
}

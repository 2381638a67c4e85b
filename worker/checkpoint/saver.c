// Training only waits for a copy into host memory. Reordering, checking and writing come after.
#include "worker/checkpoint/saver.h"

#include <stdatomic.h>
#include <unistd.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/threads.h"
#include "worker/task/diverged.h"

struct xl_saver {
    xl_device *device;
    // Kept between saves, since touching fresh pages takes longer than the copy.
    xl_arena *staging_arena;
    void *staging;
    size_t staging_bytes;

    bool busy;
    pthread_t thread;
    xl_save save;
    xl_named_array *tensors; // in the device's order
    double started;
    _Atomic double longest;
    atomic_bool failed;
    char message[XL_MAX_MESSAGE];
};

static xl_status write_file(const xl_save *save, xl_named_array *tensors) {
    for (int i = 0; i < save->entries.count; i++) {
        xl_array *array = &tensors[i].array;
        if (array->dtype == XL_F32 && !xl_all_finite(array->data, xl_elements(array->shape)))
            return xl_fail(XL_FAILED, "%s is not finite after step %lld: " XL_DIVERGED_ADVICE,
                           tensors[i].name, (long long)save->step);
        XL_TRY(xl_reorder(save->arena, tensors[i].name, save->entries.items[i].state.interleave,
                          false, array));
        xl_note_progress();
    }
    if (save->sync_first && !xl_sync_file(fileno(save->sync_first)))
        return xl_fail_errno(XL_FAILED, "cannot write the metrics that go with %s", save->path);
    const xl_safetensors file = {{tensors, save->entries.count}, save->metadata, save->sealed};
    XL_TRY(xl_write_safetensors(save->path, &file));
    if (save->then)
        save->then(save);
    return XL_OK;
}

static void *write_in_background(void *saver) {
    xl_saver *self = saver;
    if (write_file(&self->save, self->tensors) != XL_OK) {
        snprintf(self->message, sizeof self->message, "%s", xl_error_message());
        self->failed = true;
    }
    self->longest = fmax(self->longest, xl_seconds() - self->started);
    return NULL;
}

static void end_save(xl_saver *self) {
    if (self->busy)
        pthread_join(self->thread, NULL);
    self->busy = false;
    xl_arena_free(self->save.arena);
    self->save = (xl_save){0};
}

static void close_saver(void *saver) {
    xl_saver *self = saver;
    end_save(self);
    xl_arena_free(self->staging_arena);
}

xl_saver *xl_open_saver(xl_device *device) {
    xl_saver *self = XL_NEW(device->arena, xl_saver);
    self->device = device;
    xl_arena_defer(device->arena, close_saver, self);
    return self;
}

xl_status xl_wait_for_saver(xl_saver *self) {
    const xl_time_use before = xl_spend_time_on(XL_SAVING);
    end_save(self);
    xl_spend_time_on(before);
    return self->failed ? xl_fail(XL_FAILED, "%s", self->message) : XL_OK;
}

bool xl_saver_has_failed(const xl_saver *self) {
    return self->failed;
}

double xl_longest_save(const xl_saver *self) {
    return self->longest;
}

// Room for the whole tensor on rank 0, and elsewhere for the piece that is sent there.
static size_t staged_bytes(const xl_saver *self, const xl_entry *entry) {
    const bool leads = xl_world()->rank == 0;
    const xl_array whole = xl_entry_array(entry);
    const bool read_in_place = self->save.awaited && self->device->backend->shares_host_memory;
    if (!entry->state.sharded && (read_in_place || !leads))
        return 0;
    return xl_round_up((int64_t)(leads ? xl_array_bytes(&whole) : xl_entry_bytes(entry)), 64);
}

static xl_status reserve_staging(xl_saver *self) {
    size_t bytes = 0;
    for (int i = 0; i < self->save.entries.count; i++)
        bytes += staged_bytes(self, &self->save.entries.items[i]);
    if (bytes <= self->staging_bytes)
        return XL_OK;
    xl_arena_free(self->staging_arena);
    self->staging_arena = xl_arena_new();
    self->staging_bytes = 0;
    XL_TRY(xl_allocate_pages(self->staging_arena, bytes, self->save.path, &self->staging));
    self->staging_bytes = bytes;
    return XL_OK;
}

static xl_status take_snapshot(xl_saver *self) {
    const xl_save *save = &self->save;
    XL_TRY(reserve_staging(self));
    self->tensors = XL_NEW_ARRAY(save->arena, xl_named_array, save->entries.count);
    char *place = self->staging;
    for (int i = 0; i < save->entries.count; i++) {
        const xl_entry *entry = &save->entries.items[i];
        const size_t held = xl_entry_bytes(entry);
        const size_t staged = staged_bytes(self, entry);
        self->tensors[i] = (xl_named_array){entry->state.name, xl_entry_array(entry)};
        self->tensors[i].array.data = staged || !held ? place : xl_address(entry->state.values);
        if (staged && held)
            XL_TRY(self->device->backend->copy(self->device, place, xl_address(entry->state.values),
                                               held));
        if (entry->state.sharded)
            XL_TRY(xl_collect_pieces(save->arena, place, held, place));
        if (staged)
            place += staged;
        xl_note_progress();
    }
    return XL_OK;
}

xl_status xl_start_saving(xl_saver *self, xl_save save) {
    const xl_status previous = xl_wait_for_saver(self);
    self->save = save;
    XL_TRY(previous);
    self->started = xl_seconds();
    const xl_time_use before = xl_spend_time_on(XL_SAVING);
    XL_TRY(take_snapshot(self));
    xl_spend_time_on(before);
    if (xl_world()->rank != 0)
        return XL_OK;
    const int error = xl_start_thread(&self->thread, write_in_background, self);
    self->busy = error == 0;
    return error ? xl_fail(XL_FAILED, "cannot start writing %s: %s", save.path, strerror(error))
                 : XL_OK;
}

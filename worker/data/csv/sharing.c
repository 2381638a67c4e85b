// The samples go into a file in memory, which has no name and so cannot outlive the job. A rank
// that may not open it through /proc, as in a container of its own, reads the table itself.
#include "worker/data/csv/sharing.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectives/host_work.h"
#include "collectives/world.h"
#include "core/numbers.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/wrappers.h"

enum { INPUTS, TARGETS, ROWS, TEXTS, SECTIONS };

// All that the other ranks need to find the file and its contents.
typedef struct {
    char path[64];
    dev_t device;
    ino_t inode;
    int64_t offsets[SECTIONS + 1];
    xl_array inputs, targets;
    xl_arrangement arrangement; // without its pointers
} notice;

static bool is_no_table(const xl_dataset *dataset) {
    return dataset->object.component == &xl_stack_dataset.component ||
           (!xl_members_of(dataset).count &&
            dataset->object.component != &xl_csv_dataset.component);
}

static const char *texts_of(xl_arena *arena, const xl_samples *samples) {
    json_t *texts =
        xl_own_json(arena, json_pack("{sO? so so}", "fitted", samples->fitted, "classes",
                                     xl_texts_option.describe(NULL, &samples->classes), "source",
                                     json_string(samples->inputs_source)));
    return xl_json_text(arena, texts);
}

static xl_status write_samples(xl_arena *arena, const xl_samples *samples, int file,
                               notice *about) {
    const xl_arrangement *own = samples->arrangement;
    const char *texts = texts_of(arena, samples);
    const int64_t *rows = own->parts[0].rows; // the parts lie one after another
    const xl_bytes sections[SECTIONS] = {
        {samples->inputs.data, xl_array_bytes(&samples->inputs)},
        {samples->targets.data, xl_array_bytes(&samples->targets)},
        {(const uint8_t *)rows, rows ? samples->inputs.shape.size[0] * sizeof *rows : 0},
        {(const uint8_t *)texts, strlen(texts) + 1}};
    for (int i = 0; i < SECTIONS; i++) {
        for (ssize_t done = 0, count = 0; done < (ssize_t)sections[i].size; done += count) {
            count = pwrite(file, sections[i].data + done, sections[i].size - done,
                           about->offsets[i] + done);
            if (count <= 0)
                return xl_fail_errno(XL_FAILED, "cannot share %s", samples->inputs_source);
        }
        about->offsets[i + 1] = xl_round_up(about->offsets[i] + (int64_t)sections[i].size, 64);
    }
    about->inputs = samples->inputs;
    about->targets = samples->targets;
    about->arrangement =
        (xl_arrangement){.labels_are_text = own->labels_are_text, .fingerprint = own->fingerprint};
    for (int i = 0; i < XL_PARTS; i++)
        about->arrangement.parts[i].count = own->parts[i].count;
    return XL_OK;
}

typedef struct {
    const xl_loader *loader;
    const xl_samples *training;
    int file;
    notice about;
} publication;

// Leaves the notice's path empty if the system refuses the file, as a limit on file sizes may.
static xl_status publish(void *context) {
    publication *self = context;
    notice *about = &self->about;
    xl_arena *arena = xl_arena_new();
    xl_samples samples = {.training = self->training};
    const xl_status status = xl_open_loader_data(self->loader, arena, &samples);
    struct stat identity;
    if (status == XL_OK && write_samples(arena, &samples, self->file, about) == XL_OK &&
        fstat(self->file, &identity) == 0) {
        snprintf(about->path, sizeof about->path, "/proc/%d/fd/%d", getpid(), self->file);
        about->device = identity.st_dev;
        about->inode = identity.st_ino;
    }
    xl_arena_free(arena);
    return status;
}

static bool map_samples(xl_arena *arena, const notice *about, xl_samples *samples) {
    struct stat identity;
    xl_bytes file;
    if (stat(about->path, &identity) != 0 || identity.st_dev != about->device ||
        identity.st_ino != about->inode || xl_map_file(arena, about->path, &file) != XL_OK)
        return false;
    json_t *texts =
        xl_own_json(arena, json_loads((const char *)file.data + about->offsets[TEXTS], 0, NULL));
    if (!texts)
        return false;
    xl_arrangement *arrangement = xl_duplicate(arena, &about->arrangement, sizeof *arrangement);
    *samples = (xl_samples){about->inputs, about->targets, .arrangement = arrangement,
                            .fitted = json_object_get(texts, "fitted")};
    samples->inputs.data = file.data + about->offsets[INPUTS];
    samples->targets.data = file.data + about->offsets[TARGETS];
    samples->inputs_source = samples->targets_source =
        json_string_value(json_object_get(texts, "source"));
    const json_t *classes = json_object_get(texts, "classes");
    for (size_t i = 0; i < json_array_size(classes); i++)
        XL_PUSH(arena, samples->classes, json_string_value(json_array_get(classes, i)));
    const int64_t *rows = (const int64_t *)(file.data + about->offsets[ROWS]);
    for (int i = 0; i < XL_PARTS; rows += arrangement->parts[i++].count)
        arrangement->parts[i].rows = rows;
    arrangement->input_name = XL_ONLY_INPUT;
    arrangement->target_scale = xl_read_target_scale(arena, samples->fitted);
    return true;
}

// The config may outlive the arena.
static void forget(void *loader) {
    ((xl_loader *)loader)->opened = NULL;
}

static xl_status share(xl_arena *arena, const xl_loader *loader, int file, xl_samples *samples) {
    publication own = {loader, samples->training, file};
    void *notices = NULL;
    XL_TRY(xl_work_for_host(arena, file >= 0 ? publish : NULL, &own));
    XL_TRY(xl_host_gather(arena, &own.about, sizeof own.about, &notices));
    return xl_world_agree(
        map_samples(arena, notices, samples) ? XL_OK : xl_open_loader_data(loader, arena, samples));
}

xl_status xl_share_table(xl_arena *arena, const xl_loader *loader, const xl_samples *training) {
    if (xl_world()->size == 1 || xl_any_dataset(loader->origin->dataset, is_no_table))
        return XL_OK;
    xl_samples *samples = xl_duplicate(arena, &(xl_samples){.training = training}, sizeof *samples);
    const bool leads = xl_world()->local_rank == 0 && xl_world()->local_size > 1;
    const int file = leads ? memfd_create("table", MFD_CLOEXEC) : -1;
    const xl_status status = share(arena, loader, file, samples);
    if (file >= 0)
        close(file);
    XL_TRY(status);
    ((xl_loader *)loader)->opened = samples;
    xl_arena_defer(arena, forget, (void *)loader);
    return XL_OK;
}

xl_status xl_share_tables(xl_arena *arena, const xl_datamodule *data) {
    XL_TRY(xl_share_table(arena, data->train, NULL));
    const xl_loader *const others[] = {data->val, data->test};
    for (int i = 0; i < XL_COUNT_OF(others) && data->train->opened; i++)
        if (others[i] && !others[i]->split)
            XL_TRY(xl_share_table(arena, others[i], data->train->opened));
    return XL_OK;
}

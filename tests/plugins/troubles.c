// A plugin that makes chosen ranks slow, stuck or faulty, for the tests of the watchdog.
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier): how POSIX is asked for
#include <explaunch.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 4096, FEATURES = 6, CLASSES = 3 };

// The entry of this rank, or else the last.
static double for_this_rank(xl_numbers list) {
    const char *text = getenv("OMPI_COMM_WORLD_RANK");
    const long rank = text ? strtol(text, NULL, 10) : 0;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): mpirun gives no negative rank
    return list.count ? list.items[rank < list.count ? rank : list.count - 1] : 0;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// In naps of at most `nap` seconds. Short ones look like work, and spare the other tests' cores.
static void take(double seconds, double nap) {
    for (const double end = now() + seconds; now() < end;) {
        const double length = fmin(nap, end - now());
        nanosleep(&(struct timespec){(time_t)length, (long)(fmod(length, 1) * 1e9)}, NULL);
    }
}

typedef struct {
    xl_dataset dataset;
    xl_numbers open_works, open_blocks, read_blocks, read_fails;
} troubled;

static xl_status read_sample(const void *dataset, int64_t index, xl_sample *sample) {
    const troubled *self = dataset;
    static const float inputs[FEATURES + CLASSES] = {0, 0, 1, 0, 0, 1, 0, 0, 1};
    if (for_this_rank(self->read_fails) > 0)
        return xl_fail(XL_FAILED, "the disk is on fire");
    take(for_this_rank(self->read_blocks), INFINITY);
    sample->input = (xl_array){XL_F32, XL_SHAPE(FEATURES), inputs + index % CLASSES};
    return XL_OK;
}

static xl_status open_troubled(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const troubled *self = dataset;
    take(for_this_rank(self->open_works), 0.001);
    take(for_this_rank(self->open_blocks), INFINITY);
    int32_t *labels = XL_NEW_ARRAY(arena, int32_t, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        labels[i] = i % CLASSES;
    *samples = (xl_samples){.inputs = {XL_F32, XL_SHAPE(SAMPLES, FEATURES)},
                            .targets = {XL_I32, XL_SHAPE(SAMPLES), labels},
                            .targets_source = "Troubled",
                            .reader = {self, read_sample}};
    return XL_OK;
}

static const xl_option troubled_options[] = {
    XL_NUMBERS(troubled, open_works, "Seconds of work in opening, by rank"),
    XL_NUMBERS(troubled, open_blocks, "Seconds of one blocked call in opening, by rank"),
    XL_NUMBERS(troubled, read_blocks, "Seconds that a sample takes, by rank"),
    XL_NUMBERS(troubled, read_fails, "1 if samples cannot be read, by rank"),
    XL_DATASET_OPTIONS,
    {0},
};

static const xl_dataset_type troubled_type = {
    .component = {&xl_dataset_kind, "Troubled", .help = "Data on a bad disk",
                  .size = sizeof(troubled), .options = troubled_options},
    .open = open_troubled,
};

// A scheduler runs on the main thread, within the step.
typedef struct {
    xl_scheduler scheduler;
    int64_t from_step;
    xl_numbers works;
    int64_t pieces;
} laboured;

static double laboured_rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const laboured *self = scheduler;
    (void)length;
    for (int64_t piece = 0; piece < self->pieces && done + 1 >= self->from_step; piece++) {
        take(for_this_rank(self->works) / (double)self->pieces, 0.001);
        xl_note_progress();
    }
    return base_rate;
}

static const xl_option laboured_options[] = {
    XL_INTEGER(laboured, from_step, "The first step that takes long", .required = true),
    XL_NUMBERS(laboured, works, "Seconds of work in each step, by rank", .neutral = true),
    XL_INTEGER(laboured, pieces, "Reports of progress in that work", .fallback = "1"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const xl_scheduler_type laboured_type = {
    .component = {&xl_scheduler_kind, "Laboured", .help = "A constant rate, slowly",
                  .size = sizeof(laboured), .options = laboured_options},
    .rate = laboured_rate,
};

XL_PLUGIN(&troubled_type.component, &laboured_type.component);

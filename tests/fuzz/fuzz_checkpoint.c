// A small run goes on from a changed checkpoint, and another branches from it. The input is a whole
// file, which is sealed anew, or JSON that replaces parts of a true checkpoint's record.
#include <endian.h>
#include <xxhash.h>

#include "core/clock.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"
#include "worker/checkpoint/format.h"
#include "worker/task/train.h"

// Between them, these have every kind of host state.
static const char *const recipes[] = {
    "optimizer: NAdam, lr_scheduler: {_target_: ReduceLROnPlateau, patience: 0, mode: max},"
    " callbacks: {stop: {_target_: EarlyStopping, patience: 9}, average: WeightAveraging}",
    "optimizer: {_target_: LBFGS, history_size: 2, max_iter: 2}"};
enum { RECIPES = XL_COUNT_OF(recipes) };

static const char checkpoint_name[] = "run/checkpoints/step-2.safetensors";
static const char *const other_names[] = {"run/run.json", "run/metrics.jsonl"};

// What a run leaves when it pauses half-way.
typedef struct {
    xl_safetensors checkpoint;
    json_t *record;
    xl_bytes others[XL_COUNT_OF(other_names)];
} paused_run;

static xl_status train(int recipe, bool branches, int64_t parts) {
    xl_arena *arena = xl_arena_new();
    const char *yaml = xl_format(
        arena,
        "{output_dir: %s, resume: %s, task: Classification, %s, datamodule: {train: &loader"
        " {dataset: {_target_: FakeData, size: 2, image_size: [1, 1, 2], num_classes: 2}},"
        " val: *loader}, model: {_target_: Sequential, layers: [Flatten, {_target_: Linear,"
        " out_features: 2}]}, trainer: {max_steps: 4, val_every_n_steps: 1, log_every_n_steps: 3}}",
        scratch_path(arena, branches ? "run/branch" : "run"),
        branches ? scratch_path(arena, checkpoint_name) : "true", recipes[recipe]);
    const xl_experiment *experiment = experiment_of(arena, yaml);
    const xl_status status = xl_train_part(experiment, open_cpu(arena), xl_seconds(), parts);
    xl_arena_free(arena);
    return status;
}

static const paused_run *paused(int recipe) {
    static paused_run runs[RECIPES];
    static xl_arena *arenas[RECIPES];
    paused_run *run = &runs[recipe];
    if (arenas[recipe])
        return run;
    xl_arena *arena = arenas[recipe] = xl_arena_new();
    remove_folder(scratch_path(arena, "run"));
    REQUIRE(train(recipe, false, 2) == XL_OK);
    REQUIRE(xl_read_safetensors(arena, scratch_path(arena, checkpoint_name), &run->checkpoint) ==
            XL_OK);
    const json_t *text = json_object_get(run->checkpoint.metadata, "explaunch");
    run->record = json_loads(json_string_value(text), 0, NULL);
    for (int i = 0; i < XL_COUNT_OF(other_names); i++)
        REQUIRE(xl_load_file(arena, scratch_path(arena, other_names[i]), &run->others[i]) == XL_OK);
    return run;
}

// Only the program can write the seeds, so they are slipped in among the mutations.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    const paused_run *run = paused(rand_r(&seed) % RECIPES);
    const xl_bytes file = run->checkpoint.contents;
    if ((size > 100 && rand_r(&seed) % 100) || file.size > capacity)
        return (size > 0 && data[0] == '{' ? mutate_json : mutate_safetensors)(data, size, capacity,
                                                                               seed);
    if (rand_r(&seed) % 2)
        return json_dumpb(run->record, (char *)data, capacity, JSON_COMPACT);
    memcpy(data, file.data, file.size);
    return file.size;
}

static void write_resealed(xl_arena *arena, xl_bytes input) {
    uint8_t *file = xl_duplicate(arena, input.data, input.size);
    if (input.size >= sizeof(uint64_t)) {
        const size_t covered = input.size - sizeof(uint64_t);
        memcpy(file + covered, &(uint64_t){htole64(XXH3_64bits(file, covered))}, sizeof(uint64_t));
    }
    write_file(arena, checkpoint_name, (xl_bytes){file, input.size});
}

static void write_changed(xl_arena *arena, const paused_run *run, json_t *changes) {
    json_t *record = xl_own_json(arena, json_deep_copy(run->record));
    json_object_update_recursive(record, changes);
    xl_safetensors file = run->checkpoint;
    file.metadata = xl_own_json(arena, json_pack("{ss}", "explaunch", xl_json_text(arena, record)));
    REQUIRE(xl_write_safetensors(write_file(arena, checkpoint_name, bytes_of("")), &file) == XL_OK);
}

// Weights or state with wild values may well make training diverge.
static void check_outcome(xl_status status) {
    if (status != XL_FAILED || !strstr(xl_error_message(), "not finite"))
        accepted(status);
}

void fuzz(xl_arena *arena, xl_bytes input) {
    const int recipe = memmem(input.data, input.size, "LBFGS", 5) != NULL;
    const paused_run *run = paused(recipe);
    remove_folder(scratch_path(arena, "run"));
    json_t *changes = xl_own_json(arena, json_loadb((const char *)input.data, input.size, 0, NULL));
    if (json_is_object(changes))
        write_changed(arena, run, changes);
    else
        write_resealed(arena, input);
    xl_checkpoint checkpoint;
    bool damaged = false;
    if (!accepted(
            xl_open_checkpoint(arena, scratch_path(arena, checkpoint_name), &checkpoint, &damaged)))
        return;
    for (int i = 0; i < XL_COUNT_OF(other_names); i++)
        write_file(arena, other_names[i], run->others[i]);
    check_outcome(train(recipe, true, 1));
    check_outcome(train(recipe, false, 1));
}

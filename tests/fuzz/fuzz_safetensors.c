// The input is a safetensors file. It is read, written again, and loaded into a tiny GPT-2.
#include "core/safetensors.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return mutate_safetensors(data, size, capacity, seed);
}

static const xl_session *tiny_model(void) {
    static xl_session session;
    if (session.arena)
        return &session;
    xl_arena *arena = xl_arena_new();
    const xl_experiment *experiment = experiment_of(
        arena, "{task: LanguageModeling, optimizer: SGD, trainer: {max_steps: 1},"
               " datamodule: {train: {dataset: {_target_: FakeTokens, size: 1, sequence_length: 2,"
               " vocab_size: 3}}}, model: {_target_: GPT2, vocab_size: 3, n_positions: 2,"
               " n_embd: 2, n_layer: 1, n_head: 1, n_inner: 2}}");
    REQUIRE(xl_compile_session(experiment, open_cpu(arena), &session) == XL_OK);
    REQUIRE(xl_load_session_alone(&session) == XL_OK);
    return &session;
}

static void load_weights(xl_arena *arena, const char *section) {
    const xl_session *session = tiny_model();
    // The model is built once, but what a plan allocates goes with this input.
    xl_heap heap = *session->variables->heap;
    xl_variables variables = *session->variables;
    heap.arena = arena;
    variables.heap = &heap;
    const xl_weights *weights = NULL;
    xl_weights_plan plan;
    REQUIRE(xl_configure_weights(arena, yaml_of(arena, section), "weights", &weights) == XL_OK);
    if (!accepted(xl_plan_weights(weights, session->experiment->model, &variables, &plan)))
        return;
    xl_weights_fingerprint(&plan);
    accepted(xl_load_weights(&plan, session->device));
}

static bool has_tensor(const xl_safetensors *file, const xl_named_array *wanted) {
    for (int i = 0; i < file->tensors.count; i++) {
        const xl_array *array = &file->tensors.items[i].array;
        if (strcmp(file->tensors.items[i].name, wanted->name) == 0)
            return array->dtype == wanted->array.dtype &&
                   xl_same_shape(array->shape, wanted->array.shape) &&
                   memcmp(array->data, wanted->array.data, xl_array_bytes(array)) == 0;
    }
    return false;
}

static void check_round_trip(xl_arena *arena, const xl_safetensors *file) {
    const char *path = scratch_path(arena, "copy.safetensors");
    xl_safetensors copy;
    REQUIRE(xl_write_safetensors(path, &(xl_safetensors){file->tensors}) == XL_OK);
    REQUIRE(xl_read_safetensors(arena, path, &copy) == XL_OK);
    REQUIRE(copy.tensors.count == file->tensors.count);
    for (int i = 0; i < file->tensors.count; i++)
        REQUIRE(has_tensor(&copy, &file->tensors.items[i]));
}

void fuzz(xl_arena *arena, xl_bytes input) {
    const char *path = write_file(arena, "model.safetensors", input);
    xl_safetensors file;
    if (!accepted(xl_read_safetensors(arena, path, &file)))
        return;
    for (int i = 0; i < file.tensors.count; i++)
        REQUIRE(lies_within(&file.tensors.items[i].array, file.contents));
    check_round_trip(arena, &file);
    check_dataset(arena, xl_format(arena,
                                   "{_target_: TensorDataset, inputs: '%s:lm_head.weight',"
                                   " targets: '%s:lm_head.weight'}",
                                   path, path));
    // The metadata also serves as the files that Hugging Face keeps beside this one.
    const xl_bytes metadata = bytes_of(file.metadata ? xl_json_text(arena, file.metadata) : "{}");
    write_file(arena, "config.json", metadata);
    load_weights(arena, write_file(arena, "model.safetensors.index.json", metadata));
    load_weights(arena, xl_format(arena,
                                  "{path: %s, strict: false, skip: ['*.ln_f.*'],"
                                  " rename: {transformer.h.: h.}}",
                                  path));
}

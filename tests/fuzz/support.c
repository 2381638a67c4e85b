// libFuzzer's entry points, and the surroundings that a target runs in.
#include "tests/fuzz/support.h"

#include <ftw.h>
#include <libgen.h>
#include <omp.h>

#include "collectives/world.h"
#include "core/yaml_io.h"
#include "worker/builtins.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
xl_status check_memory(size_t bytes, const char *purpose) __asm__("__wrap_xl_check_memory");

static char scratch_folder[] = "/dev/shm/explaunch-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    return remove(path);
}

void remove_folder(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch_folder(void) {
    remove_folder(scratch_folder);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    omp_set_num_threads(1);
    // An input must not depend on the user's variables, nor leave notes in their cache folder.
    clearenv();
    setenv("JPEGMEM", "16M", 1); // a tiny file may claim the largest picture allowed
    REQUIRE(mkdtemp(scratch_folder));
    atexit(remove_scratch_folder);
    REQUIRE(xl_world_start() == XL_OK && xl_register_builtins() == XL_OK);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    xl_arena *arena = xl_arena_new();
    xl_set_error("%s", "");
    fuzz(arena, (xl_bytes){data, size});
    xl_arena_free(arena);
    return 0;
}

// Stands in for xl_check_memory. Large requests that ask first are refused, so libFuzzer's limit
// catches those that do not.
xl_status check_memory(size_t bytes, const char *purpose) {
    return bytes < 64 << 20 ? XL_OK : xl_fail(XL_BAD_INPUT, "%s needs too much memory", purpose);
}

void give_up(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\nThe latest error: %s\n", file, line, condition,
            xl_error_message());
    remove_scratch_folder();
    abort();
}

bool accepted(xl_status status) {
    REQUIRE(status == XL_OK || (status == XL_BAD_INPUT && *xl_error_message()));
    xl_set_error("%s", "");
    return status == XL_OK;
}

char *take_text(xl_arena *arena, xl_bytes *input) {
    char *text = memcpy(xl_alloc(arena, input->size + 1), input->data, input->size);
    const size_t length = strlen(text);
    const size_t taken = length + (length < input->size);
    *input = (xl_bytes){input->data + taken, input->size - taken};
    return xl_duplicate(arena, text, length + 1); // so that reading past its end is seen
}

const char *scratch_path(xl_arena *arena, const char *name) {
    return xl_format(arena, "%s/%s", scratch_folder, name);
}

const char *write_file(xl_arena *arena, const char *name, xl_bytes contents) {
    const char *path = scratch_path(arena, name);
    if (strchr(name, '/'))
        REQUIRE(xl_make_folders(dirname(xl_format(arena, "%s", path))) == XL_OK);
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(contents.data, 1, contents.size, file) == contents.size);
    REQUIRE(fclose(file) == 0);
    return path;
}

xl_bytes bytes_of(const char *text) {
    return (xl_bytes){(const uint8_t *)text, strlen(text)};
}

xl_node *yaml_of(xl_arena *arena, const char *text) {
    xl_node *node = NULL;
    REQUIRE(xl_parse_yaml_text(arena, text, "fuzz.yaml", &node) == XL_OK);
    return node;
}

bool lies_within(const xl_array *array, xl_bytes file) {
    const size_t offset = (uintptr_t)array->data - (uintptr_t)file.data;
    return offset <= file.size && xl_array_bytes(array) <= file.size - offset;
}

void check_tree(const xl_node *node) {
    REQUIRE(node->origin.source);
    REQUIRE(node->kind != XL_SCALAR || node->text);
    REQUIRE(node->kind >= XL_SEQUENCE || node->children.count == 0);
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        if (node->kind == XL_MAPPING)
            REQUIRE(child->key && xl_node_child(node, child->key) == child);
        else
            REQUIRE(!child->key);
        check_tree(child);
    }
}

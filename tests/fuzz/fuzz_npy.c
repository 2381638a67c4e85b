// The input is a .npy file or, if it starts as a zip archive does, a .npz file.
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"
#include "worker/data/npy.h"

// Usually corrects the header's length, which ends at its line feed.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    enum { HEADER = 10 };
    size = LLVMFuzzerMutate(data, size, capacity);
    const uint8_t *end = size > HEADER ? memchr(data + HEADER, '\n', size - HEADER) : NULL;
    if (end && data[0] != 'P' && seed % 4)
        data[HEADER - 2] = (uint8_t)(end + 1 - data - HEADER);
    return size;
}

// Converting one sample must give what converting the whole array does.
static void check_conversion(xl_arena *arena, const xl_stored_array *stored) {
    xl_array plain;
    REQUIRE(xl_make_plain(arena, stored, "fuzz.npy", &plain) == XL_OK);
    if (plain.shape.rank == 0 || xl_elements(plain.shape) == 0)
        return;
    const int64_t last = plain.shape.size[0] - 1;
    const xl_array row = xl_array_row(&plain, last);
    const size_t bytes = xl_array_bytes(&row);
    REQUIRE(memcmp(row.data, xl_stored_sample(stored, last, xl_alloc(arena, bytes)), bytes) == 0);
}

static void check_as_dataset(xl_arena *arena, const char *path, const char *options) {
    check_dataset(arena, xl_format(arena, "{_target_: TensorDataset, inputs: %s, targets: %s, %s}",
                                   path, path, options));
}

void fuzz(xl_arena *arena, xl_bytes input) {
    xl_stored_array stored;
    if (input.size >= 2 && memcmp(input.data, "PK", 2) == 0) {
        check_as_dataset(arena, write_file(arena, "fuzz.npz", input), "");
    } else if (accepted(xl_locate_npy(arena, "fuzz.npy", input, &stored))) {
        REQUIRE(lies_within(&stored.array, input));
        check_conversion(arena, &stored);
        const char *path = write_file(arena, "fuzz.npy", input);
        check_as_dataset(arena, path, "");
        check_as_dataset(arena, path, "standardize: [inputs, targets]");
    }
}

// The input is an IDX file, which may be gzipped. It is tried as MNIST's images and as its labels.
#include <unistd.h>

#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"
#include "worker/data/idx.h"

static const uint8_t labels[] = {0, 0, 8, 1, 0, 0, 0, 2, 7, 3};
static const uint8_t images[] = {0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 1, 10, 20};

static void check_file(xl_arena *arena, xl_bytes input, int rank) {
    static const char *const names[] = {"train-labels-idx1-ubyte", "train-images-idx3-ubyte"};
    const bool are_images = rank == 3;
    const bool is_packed = input.size > 0 && input.data[0] == 0x1f;
    const char *path = write_file(
        arena, xl_format(arena, "%s%s", names[are_images], is_packed ? ".gz" : ""), input);
    xl_array array;
    if (accepted(xl_read_idx(arena, path, rank, &array))) {
        const size_t bytes = xl_array_bytes(&array);
        REQUIRE(array.dtype == XL_U8 && array.shape.rank == rank);
        REQUIRE(is_packed || (bytes == input.size - 4 - 4 * (size_t)rank &&
                              memcmp(array.data, input.data + input.size - bytes, bytes) == 0));
        const char *other = write_file(arena, names[!are_images],
                                       are_images ? (xl_bytes){labels, sizeof labels}
                                                  : (xl_bytes){images, sizeof images});
        check_dataset(arena,
                      xl_format(arena, "{_target_: MNIST, root: %s}", scratch_path(arena, "")));
        unlink(other);
    }
    unlink(path);
}

void fuzz(xl_arena *arena, xl_bytes input) {
    check_file(arena, input, 1);
    check_file(arena, input, 3);
}

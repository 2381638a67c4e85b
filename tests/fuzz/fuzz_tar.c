// The input is a WebDataset shard.
#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"

// Otherwise libarchive would refuse nearly every changed header.
static void repair_checksums(uint8_t *data, size_t size) {
    enum { BLOCK = 512, CHECKSUM = 148, MAGIC = 257 };
    for (uint8_t *block = data; block + BLOCK <= data + size; block += BLOCK) {
        if (memcmp(block + MAGIC, "ustar", 5) != 0)
            continue;
        memset(block + CHECKSUM, ' ', 8);
        unsigned sum = 0;
        for (int i = 0; i < BLOCK; i++)
            sum += block[i];
        snprintf((char *)block + CHECKSUM, 7, "%06o", sum);
    }
}

void fuzz(xl_arena *arena, xl_bytes input) {
    static const char *const choices[] = {"", "skip_damaged: true", "input: x.npy, target: y.npy"};
    uint8_t *shard = xl_duplicate(arena, input.data, input.size);
    repair_checksums(shard, input.size);
    const char *path = write_file(arena, "shard.tar", (xl_bytes){shard, input.size});
    for (int i = 0; i < XL_COUNT_OF(choices); i++)
        check_dataset(arena,
                      xl_format(arena, "{_target_: WebDataset, urls: %s, %s}", path, choices[i]));
}

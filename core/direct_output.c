// O_DIRECT wants whole, aligned blocks, so the bytes pass through one.
#include "core/direct_output.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/numbers.h"

enum { BLOCK_BYTES = 8 << 20 };

xl_status xl_open_direct_output(xl_arena *arena, int file, xl_direct_output *output) {
    *output = (xl_direct_output){file};
    return xl_allocate_pages(arena, BLOCK_BYTES, "writing a file", (void **)&output->block);
}

static bool write_block(xl_direct_output *output) {
    // The file's tail is no whole block, and a file system may refuse the flag or the write.
    bool direct = output->filled == BLOCK_BYTES;
    for (size_t done = 0; done < output->filled;) {
        fcntl(output->file, F_SETFL, direct ? O_DIRECT : 0);
        const ssize_t written = write(output->file, output->block + done, output->filled - done);
        if (written < 0 && !direct)
            return false;
        done += xl_max(written, 0);
        direct = false;
    }
    output->filled = 0;

    return true;
}

bool xl_write_direct(xl_direct_output *output, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const size_t part =
            xl_min((int64_t)(bytes - done), (int64_t)(BLOCK_BYTES - output->filled));
        memcpy(output->block + output->filled, (const char *)data + done, part);
        output->filled += part;
        done += part;
        if (output->filled == BLOCK_BYTES && !write_block(output))
            return false;
    }
    return true;
}

bool xl_flush_direct(xl_direct_output *output) {
    return write_block(output);
}

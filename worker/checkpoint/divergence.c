// Every rank hashes its own copy of the weights, and the hashes are compared.
#include "worker/checkpoint/divergence.h"

#include <xxhash.h>

#include "collectives/world.h"
#include "core/memory.h"

// In parts, so that a GPU's weights need no second copy on the host.
static xl_status hash_weights(xl_arena *arena, const xl_buffer *values, xl_device *device,
                              uint64_t *hash) {
    enum { PART_BYTES = 8 << 20 };
    void *copy = NULL;
    if (!device->backend->shares_host_memory)
        XL_TRY(xl_allocate_pages(arena, PART_BYTES, "the hash of the weights", &copy));
    for (size_t done = 0; done < values->bytes; done += PART_BYTES) {
        const size_t bytes = xl_min(PART_BYTES, (int64_t)(values->bytes - done));
        const char *part = (const char *)xl_address(values) + done;
        if (copy)
            XL_TRY(device->backend->copy(device, copy, part, bytes));
        *hash = XXH3_64bits_withSeed(copy ? copy : part, bytes, *hash);
    }
    return XL_OK;
}

// The hash that more than half of the ranks have, if there is one (Boyer and Moore's vote).
static uint64_t most_common(const uint64_t *hashes, int count) {
    uint64_t candidate = hashes[0];
    for (int i = 0, lead = 0; i < count; i++) {
        candidate = lead == 0 ? hashes[i] : candidate;
        lead += hashes[i] == candidate ? 1 : -1;
    }
    return candidate;
}

static xl_status compare(xl_arena *arena, const xl_variables *variables, xl_device *device,
                         int64_t step) {
    uint64_t mine = 0;
    void *all = NULL;
    XL_TRY(hash_weights(arena, variables->values, device, &mine));
    XL_TRY(xl_world_gather(arena, &mine, sizeof mine, &all));
    xl_status status = XL_OK;
    if (mine != most_common(all, xl_world()->size))
        status =
            xl_fail(XL_FAILED,
                    "the ranks' weights have diverged by step %lld, so nothing more is saved: "
                    "check the hardware and libraries of the odd rank's host, and run the "
                    "same command to continue from the last checkpoint%s",
                    (long long)step,
                    xl_world()->rank ? "" : xl_format(arena, " (rank 0 on %s)", xl_world()->host));
    return xl_world_agree(status);
}

xl_status xl_check_weights_agree(const xl_variables *variables, xl_device *device, int64_t step) {
    if (xl_world()->size == 1)
        return XL_OK;
    xl_arena *arena = xl_arena_new();
    const xl_status status = compare(arena, variables, device, step);
    xl_arena_free(arena);
    return status;
}

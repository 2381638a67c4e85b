// Linux grants memory that it does not have and kills the process later, so we ask first.
#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/quota.h"
#include "core/sanitizers.h"
#include "core/text.h"

typedef struct {
    char *address;
    size_t bytes;
    size_t slack; // mapped after them, but not to be used
} mapping;

static void unmap(void *resource) {
    const mapping *region = resource;
    ASAN_UNPOISON_MEMORY_REGION(region->address + region->bytes, region->slack);
    munmap(region->address, region->bytes + region->slack);
}

static void own(xl_arena *arena, mapping region) {
    region.slack += -(region.bytes + region.slack) % getpagesize();
    ASAN_POISON_MEMORY_REGION(region.address + region.bytes, region.slack);
    xl_arena_defer(arena, unmap, xl_duplicate(arena, &region, sizeof region));
}

void xl_arena_own_mapping(xl_arena *arena, void *address, size_t bytes) {
    own(arena, (mapping){address, bytes});
}

xl_status xl_allocate_pages(xl_arena *arena, size_t bytes, const char *purpose, void **memory) {
    XL_TRY(xl_check_memory(bytes, purpose));
    bytes += bytes == 0;
    *memory =
        mmap(NULL, bytes + XL_REDZONE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory == MAP_FAILED)
        return xl_fail_errno(XL_BAD_INPUT, "%s needs %s of memory", purpose,
                             xl_bytes_text((double)bytes).text);
    madvise(*memory, bytes, MADV_HUGEPAGE);
    own(arena, (mapping){*memory, bytes, XL_REDZONE});
    return XL_OK;
}

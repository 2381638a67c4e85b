// Large host allocations, checked against what the machine and the job's limits leave.
#pragma once

#include "core/arena.h"

// Plugin API:

// Zeroed and page-aligned, in huge pages where the system has them. `purpose` is for the error.
xl_status xl_allocate_pages(xl_arena *arena, size_t bytes, const char *purpose, void **memory);

// Internal:

// Unmaps the region when the arena is freed.
void xl_arena_own_mapping(xl_arena *arena, void *address, size_t bytes);

// Tells AddressSanitizer what it cannot see for itself. `ci/sanitize` sets XL_REDZONE, the bytes to
// keep clear beside an allocation. In any other build all of this vanishes.
#pragma once

#ifdef XL_REDZONE
#include <sanitizer/asan_interface.h>
#else
#define XL_REDZONE 0
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#endif

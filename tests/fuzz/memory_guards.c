// The linker sends the program's calls here. AddressSanitizer knows nothing of mapped memory, where
// files and large arrays lie, so it would miss a read just past the end of one.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 4096 };

__typeof__(mmap) real_mmap __asm__("__real_mmap"), guarded_mmap __asm__("__wrap_mmap");
__typeof__(munmap) real_munmap __asm__("__real_munmap"), guarded_munmap __asm__("__wrap_munmap");
double little_memory(void) __asm__("__wrap_xl_available_memory");

void *guarded_mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED)
        return real_mmap(address, bytes, access, flags, file, offset);
    char *mapped = real_mmap(address, bytes + GUARD_BYTES, access, flags, file, offset);
    if (mapped != MAP_FAILED)
        __asan_poison_memory_region(mapped + bytes, GUARD_BYTES);
    return mapped;
}

int guarded_munmap(void *address, size_t bytes) {
    __asan_unpoison_memory_region((char *)address + bytes, GUARD_BYTES);
    return real_munmap(address, bytes + GUARD_BYTES);
}

// What asks first is refused, so libFuzzer's limit catches only what takes much without asking.
double little_memory(void) {
    return 64 << 20;
}

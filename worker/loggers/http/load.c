// Loads the HTTP module, for the rest of the process.
#include <dlfcn.h>

#include "core/installed.h"
#include "worker/loggers/http/http.h"

xl_status xl_load_http(xl_arena *arena, const xl_http **http) {
    const char *path = NULL;
    XL_TRY(xl_beside_program(arena, "libexplaunch_http.so", &path));
    void *module = dlopen(path, RTLD_LAZY);
    *http = module ? dlsym(module, "xl_curl") : NULL;
    return *http ? XL_OK : xl_fail(XL_BAD_INPUT, "cannot load the HTTP module: %s", dlerror());
}

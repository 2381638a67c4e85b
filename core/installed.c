// Finds the program's own folder.
#include "core/installed.h"

#include <libgen.h>
#include <limits.h>
#include <unistd.h>

xl_status xl_beside_program(xl_arena *arena, const char *name, const char **path) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return xl_fail_errno(XL_FAILED, "cannot find this program's folder");
    *path = xl_format(arena, "%s/%s", dirname(program), name);
    return XL_OK;
}

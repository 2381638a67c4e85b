// Parses and describes `resume`.
#include "worker/run/resume_option.h"

static xl_status parse(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field) {
    xl_resume *self = field;
    const xl_status status = xl_flag_option.parse(arena, option, node, path, &self->continues);
    if (status == XL_OK || node->kind != XL_SCALAR)
        return status;
    self->continues = true;
    return xl_path_option.parse(arena, option, node, path, &self->source);
}

static json_t *describe(const xl_option *option, const void *field) {
    const xl_resume *self = field;
    return self->source ? xl_path_option.describe(option, &self->source)
                        : json_boolean(self->continues);
}

const xl_option_type xl_resume_option = {"flag or path", parse, describe};

// eye_ and dirac_, with which a layer passes its input on.
#include <inttypes.h>

#include "core/numbers.h"
#include "worker/init/initialiser.h"

typedef struct {
    xl_initialiser initialiser;
    int64_t groups;
} identity;

static const xl_option eye_options[] = {XL_INITIALISER_OPTIONS, {0}};

static const xl_option dirac_options[] = {
    XL_INITIALISER_OPTIONS,
    XL_INTEGER(identity, groups, "Of the convolution", .range = XL_POSITIVE, .fallback = "1"),
    {0},
};

static xl_status check_groups(const void *initialiser, const char *name, xl_shape shape) {
    const identity *self = initialiser;
    if (shape.size[0] % self->groups == 0)
        return XL_OK;
    return xl_fail_option(self, "groups",
                          "does not divide the %" PRId64
                          " output channels of %s: give the layer's own",
                          shape.size[0], name);
}

static xl_status fill(const void *initialiser, xl_fresh_tensor *tensor) {
    const xl_shape shape = tensor->shape;
    const int64_t group_rows = shape.size[0] / xl_max(((const identity *)initialiser)->groups, 1);
    const int64_t window = xl_elements_from(shape, 2);
    int64_t centre = 0;
    for (int axis = 2; axis < shape.rank; axis++)
        centre = centre * shape.size[axis] + shape.size[axis] / 2;
    for (int64_t row = 0; row < shape.size[0]; row++)
        if (row % group_rows < shape.size[1])
            tensor->values[(row * shape.size[1] + row % group_rows) * window + centre] = 1;
    return XL_OK;
}

const xl_initialiser_type xl_eye = {
    .component = {&xl_initialiser_kind, "eye_", .help = "The identity matrix",
                  .size = sizeof(identity), .options = eye_options},
    .fill = fill,
    .min_ndim = 2,
    .max_ndim = 2,
};

const xl_initialiser_type xl_dirac = {
    .component = {&xl_initialiser_kind, "dirac_", .help = "The identity convolution",
                  .size = sizeof(identity), .options = dirac_options},
    .fill = fill,
    .min_ndim = 3,
    .max_ndim = 5,
    .check = check_groups,
};

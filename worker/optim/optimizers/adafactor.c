// Adafactor. It factors the last two dimensions of PyTorch's shape, wherever they are stored.
#include "worker/graph/ops/strided.h"
#include "worker/optim/update_pass.h"

typedef struct {
    xl_optimizer optimizer;
    double beta2_decay, d, weight_decay;
    xl_numbers eps;
} adafactor;

static xl_status parse_epsilons(xl_arena *arena, const xl_option *option, const xl_node *node,
                                const char *path, void *field) {
    const xl_node *first = node && node->kind == XL_SEQUENCE ? xl_node_child(node, "0") : NULL;
    if (!first || first->kind != XL_NULL)
        return xl_numbers_option.parse(arena, option, node, path, field);
    xl_node *filled = xl_node_new(arena, XL_SEQUENCE, node->origin);
    const char *precision = xl_format(arena, "%.17g", (double)FLT_EPSILON);
    XL_PUSH(arena, filled->children, xl_node_scalar(arena, precision, first->origin));
    for (int i = 1; i < node->children.count; i++)
        XL_PUSH(arena, filled->children, node->children.items[i]);
    return xl_numbers_option.parse(arena, option, filled, path, field);
}

static json_t *describe_epsilons(const xl_option *option, const void *field) {
    return xl_numbers_option.describe(option, field);
}

static const xl_option_type epsilons_option = {"numbers", parse_epsilons, describe_epsilons};

static const xl_option options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_NUMBER(adafactor, beta2_decay, "Step n has a share of n to this power in the variances",
              .range = "(-inf, 0]", .fallback = "-0.8"),
    XL_OPTION(epsilons_option, xl_numbers, adafactor, eps,
              "The least root variance (null: fp32's precision) and the least size of the weights",
              .length = 2, .range = XL_NOT_NEGATIVE, .fallback = "[null, 1e-3]"),
    XL_NUMBER(adafactor, d, "Bounds the root mean square of a tensor's update", .range = "[1, inf)",
              .fallback = "1"),
    XL_DECOUPLED_DECAY(adafactor, "0"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{variable->shape.rank < 2 ? "variance" : NULL}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const adafactor *self = optimizer;
    const double count = (double)step + 1;
    *(xl_adafactor_scalars *)destination =
        (xl_adafactor_scalars){.signed_rate = (float)fmin(rate, 1 / sqrt(count)) *
                                              (self->optimizer.maximize ? -1.0F : 1.0F),
                               .decay_factor = (float)(1 - rate * self->weight_decay),
                               .share = (float)pow(count, self->beta2_decay),
                               .epsilon = xl_make_epsilon(self->eps.items[0]),
                               .smallest_size = (float)self->eps.items[1],
                               .largest_update = (float)self->d};
}

static xl_status admit(xl_member *member, xl_graph *graph) {
    const xl_variable *variable = member->variable;
    if (variable->shape.rank < 3 || variable->interleave == 1 ||
        variable->interleave == variable->shape.size[1])
        return XL_OK;
    return xl_fail_option(member->optimizer, NULL,
                          "Adafactor cannot factor %s, whose layer stores it in an order of its "
                          "own: put it in a group with another optimizer",
                          variable->name);
}

typedef struct {
    int64_t outer, length, inner;
} axis;

// The means along an axis: of `values`, or with NULL of the member's squared gradient. Those go to
// new scratch, unless `state` is given, which then moves towards them.
static xl_buffer *emit_means(xl_lowering *lowering, const xl_member *member, xl_buffer *values,
                             axis along, xl_buffer *state) {
    enum { RUN_LENGTH = 64 }; // short runs give a long column to many threads
    const float scale = 1 / (float)along.length;
    int64_t runs = 0;
    for (; runs != 1; along.length = runs) {
        runs = along.inner == 1 ? 1 : xl_divide_up(along.length, RUN_LENGTH);
        const xl_grid grid = along.inner == 1 ? xl_row_grid(along.outer, along.length)
                                              : xl_matrix_grid(along.outer * runs, along.inner);
        xl_buffer *sums = runs == 1 && state
                              ? state
                              : xl_scratch(lowering, along.outer * runs * along.inner, XL_F32);
        xl_axis_sums_args *args =
            XL_EMIT(lowering, axis_sums, XL_F32, grid, .length = along.length, .inner = along.inner,
                    .runs = runs, .run_length = RUN_LENGTH, .scale = runs == 1 ? scale : 1);
        xl_bind_gradient(lowering, &args->gradient, member->variable->offset);
        xl_bind(lowering, &args->values, values);
        xl_bind(lowering, &args->sums, sums);
        xl_bind(lowering, &args->scalars,
                sums == state ? xl_group_scalars(lowering, member->group) : NULL);
        values = sums;
    }
    return values;
}

// The mean squares over the last dimension (1), or over the one before it (2).
static xl_buffer *keep_factor(const xl_update_pass *pass, const xl_member *member, const char *key,
                              int from_end) {
    const xl_variable *variable = member->variable;
    xl_shape shape = variable->shape;
    shape.size[shape.rank - from_end] = 1;
    const bool interleaved = shape.rank > 3 || (shape.rank == 2 && from_end == 2);
    xl_buffer *values = member->count > 0 ? xl_heap_reserve(pass->lowering->heap, XL_DEVICE_MEMORY,
                                                            xl_elements(shape) * sizeof(float))
                                          : NULL;
    xl_keep_member_state(pass, member, key, shape, interleaved ? variable->interleave : 1, values);
    return values;
}

// The tensor is stored as [outer, height, width, inner]. Channels that are stored last are `inner`,
// unless they are themselves factored: then the two dimensions change places.
static void emit_direction(const xl_update_pass *pass, const xl_member *member) {
    xl_lowering *lowering = pass->lowering;
    xl_buffer *row_var = keep_factor(pass, member, "row_var", 1);
    xl_buffer *col_var = keep_factor(pass, member, "col_var", 2);
    if (member->count == 0)
        return;
    const xl_variable *variable = member->variable;
    const xl_shape shape = variable->shape;
    const bool swapped = shape.rank == 3 && variable->interleave > 1;
    const int64_t height = shape.size[shape.rank - (swapped ? 1 : 2)];
    const int64_t width = shape.size[shape.rank - (swapped ? 2 : 1)];
    const int64_t inner = shape.rank > 3 ? variable->interleave : 1;
    const int64_t outer = xl_elements(shape) / (height * width * inner);
    xl_buffer *by_height = swapped ? col_var : row_var;
    xl_buffer *by_width = swapped ? row_var : col_var;
    emit_means(lowering, member, NULL, (axis){outer * height, width, inner}, by_height);
    emit_means(lowering, member, NULL, (axis){outer, height, width * inner}, by_width);
    xl_buffer *means =
        emit_means(lowering, member, row_var, (axis){outer, swapped ? width : height, inner}, NULL);

    const xl_grid grid = inner == 1 ? xl_matrix_grid(outer * height, width)
                                    : xl_matrix_grid(outer * height * width, inner);
    xl_adafactor_direction_args *args = XL_EMIT(lowering, adafactor_direction, XL_F32, grid,
                                                .height = height, .width = width, .inner = inner);
    xl_bind_gradient(lowering, &args->gradient, variable->offset);
    xl_bind(lowering, &args->by_height, by_height);
    xl_bind(lowering, &args->by_width, by_width);
    xl_bind(lowering, &args->means, means);
    xl_bind(lowering, &args->direction,
            xl_floats(lowering, pass->direction, member->own_place, member->count));
    xl_bind(lowering, &args->scalars, xl_group_scalars(lowering, member->group));
}

static void emit(xl_update_pass *pass) {
    const bool factored = !pass->state.keys[0];
    if (factored && pass->floats > 0) {
        pass->direction = xl_scratch(pass->lowering, pass->floats, XL_F32);
        xl_emit_clear(pass->lowering, pass->direction, XL_F32); // for the gaps between the tensors
    }
    for (int i = 0; factored && i < pass->members.count; i++)
        emit_direction(pass, &pass->members.items[i]);
    xl_emit_measures(pass, XL_KERNEL_adafactor_measure);
    xl_emit_blocks(pass, XL_KERNEL_adafactor);
}

const xl_optimizer_type xl_adafactor = {
    .component = {&xl_optimizer_kind, "Adafactor",
                  .help = "Keeps only row and column statistics, to save memory",
                  .size = sizeof(adafactor), .options = options},
    .kernel = XL_KERNEL_adafactor,
    .state = state,
    .scalars = scalars,
    .reach = XL_PER_TENSOR,
    .admit = admit,
    .emit = emit,
};

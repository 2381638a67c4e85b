// A plugin with one component of each kind that the example lacks. Each does what some built-in one
// can do too, so that the tests have an exact answer.
#include <explaunch.h>
#include <math.h>

// Sample i is sin(7 i + j) for each feature j, and its class is i mod 3.
typedef struct {
    xl_dataset dataset;
    int64_t size;
} waves;

enum { FEATURES = 6, CLASSES = 3 };

static xl_status open_waves(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const int64_t size = ((const waves *)dataset)->size;
    float *inputs = XL_NEW_ARRAY(arena, float, size *FEATURES);
    int32_t *labels = XL_NEW_ARRAY(arena, int32_t, size);
    for (int64_t i = 0; i < size; i++) {
        for (int j = 0; j < FEATURES; j++)
            inputs[i * FEATURES + j] = (float)sin((double)(7 * i + j));
        labels[i] = (int32_t)(i % CLASSES);
    }
    *samples = (xl_samples){.inputs = {XL_F32, XL_SHAPE(size, FEATURES), inputs},
                            .targets = {XL_I32, XL_SHAPE(size), labels},
                            .targets_source = "Waves"};
    return XL_OK;
}

static const xl_option waves_options[] = {
    XL_INTEGER(waves, size, "Samples", .range = "[1, 1000]", .required = true),
    XL_DATASET_OPTIONS,
    {0},
};

static const xl_dataset_type waves_type = {
    .component = {&xl_dataset_kind, "Waves", .help = "Sines", .size = sizeof(waves),
                  .options = waves_options},
    .open = open_waves,
};

// The state of the transform and of the clipper.
typedef struct {
    xl_object object;
    double amount;
} adjustable;

static const xl_option amount_options[] = {
    XL_NUMBER(adjustable, amount, "How much", .range = "(0, 10]", .required = true),
    {0},
};

static xl_status amplify(const void *transform, xl_pipeline *pipeline) {
    for (int64_t i = 0; i < pipeline->channels; i++)
        pipeline->scale[i] *= ((const adjustable *)transform)->amount;
    pipeline->in_unit_range = false;
    return XL_OK;
}

static const xl_transform_type amplify_type = {
    .component = {&xl_transform_kind, "Amplify", .help = "Multiplies the input",
                  .size = sizeof(adjustable), .options = amount_options},
    .append = amplify,
};

static void clip(const void *clipper, xl_graph *graph) {
    graph->max_gradient_norm = sqrt(((const adjustable *)clipper)->amount);
}

static const xl_clipper_type clip_type = {
    .component = {&xl_clipper_kind, "ClipEnergy", .help = "Bounds the gradient's squared norm",
                  .size = sizeof(adjustable), .options = amount_options},
    .apply = clip,
};

static double ramp(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    (void)scheduler;
    return base_rate * (1 - (double)done / (double)length);
}

static const xl_option ramp_options[] = {XL_SCHEDULER_OPTIONS, {0}};

static const xl_scheduler_type ramp_type = {
    .component = {&xl_scheduler_kind, "Ramp", .help = "Falls evenly to zero",
                  .size = sizeof(xl_scheduler), .options = ramp_options},
    .rate = ramp,
};

// Linear and then SiLU.
typedef struct {
    xl_object object;
    int64_t width;
    bool only_training;
} gated;

static xl_status build_gated(const void *layer, xl_graph *graph, xl_tensor **x) {
    const gated *self = layer;
    XL_TRY(xl_expect_rank(self, *x, 2, 2, "[features]"));
    const xl_weight_and_bias linear = xl_declare_weight_and_bias(
        graph, XL_SHAPE(self->width, (*x)->shape.size[1]), (*x)->interleave, true);
    xl_tensor *y = xl_op_linear(graph, *x, linear.weight, linear.bias);
    *x = xl_op_multiply(graph, y, xl_op_function(graph, y, XL_FUNCTION_sigmoid, 0));
    if (self->only_training && !graph->training)
        *x = xl_op_function(graph, *x, XL_FUNCTION_scale, 0);
    return XL_OK;
}

static const xl_option gated_options[] = {
    XL_INTEGER(gated, width, "Outputs", .range = XL_POSITIVE, .required = true),
    XL_FLAG(gated, only_training, "Gives zeros in evaluation", .fallback = "false"),
    {0},
};

static const xl_layer_type gated_type = {
    .component = {&xl_layer_kind, "Gated", .help = "A linear map that gates itself",
                  .size = sizeof(gated), .options = gated_options},
    .build = build_gated,
};

// AdamW with amsgrad and betas [0.9, 0.99]; or, with `by_sign`, plain steps by the gradient's sign.
typedef struct {
    xl_optimizer optimizer;
    bool by_sign, sums_rates;
    int64_t idle_terms;
    double momentum;
} composed;

enum { RATE, DECAY, FIRST_CORRECTION, SECOND_CORRECTION };

static double sum_rates(const void *optimizer, double rate, int64_t step) {
    (void)step;
    return ((const xl_optimizer *)optimizer)->carried + rate;
}

static void write_scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    if (((const composed *)optimizer)->sums_rates)
        rate = sum_rates(optimizer, rate, step);
    float *scalars = destination;
    scalars[RATE] = (float)rate;
    scalars[DECAY] = (float)(1 - rate * 0.01);
    scalars[FIRST_CORRECTION] = (float)(1 - pow(0.9, (double)step + 1));
    scalars[SECOND_CORRECTION] = (float)(1 - pow(0.99, (double)step + 1));
}

static xl_term blend(xl_update *update, xl_term old, xl_term fresh, double share) {
    const xl_term change = xl_term_subtract(update, fresh, old);
    return xl_term_add(update, old, xl_term_function(update, change, XL_FUNCTION_scale, share));
}

static xl_term adam_direction(xl_update *update) {
    xl_term *state = update->state;
    const xl_term square = xl_term_multiply(update, update->gradient, update->gradient);
    state[0] = blend(update, state[0], update->gradient, 0.1);
    state[1] = blend(update, state[1], square, 0.01);
    state[2] = xl_term_maximum(update, state[2], state[1]);
    const xl_term mean = xl_term_divide(update, state[0], xl_term_scalar(update, FIRST_CORRECTION));
    xl_term size = xl_term_divide(update, state[2], xl_term_scalar(update, SECOND_CORRECTION));
    size = xl_term_function(update, size, XL_FUNCTION_sqrt, 0);
    return xl_term_divide(update, mean, xl_term_add(update, size, xl_term_constant(update, 1e-8)));
}

static xl_term sign(xl_update *update, xl_term x) {
    const xl_term zero = xl_term_constant(update, 0);
    const xl_term above = xl_term_greater(update, x, zero);
    return xl_term_subtract(update, above, xl_term_greater(update, zero, x));
}

static void compose(const void *optimizer, xl_update *update) {
    const composed *self = optimizer;
    for (int i = 0; i < self->idle_terms; i++)
        xl_term_constant(update, self->momentum);
    const xl_term direction =
        self->by_sign ? sign(update, update->gradient) : adam_direction(update);
    if (!self->by_sign)
        update->weight = xl_term_multiply(update, update->weight, xl_term_scalar(update, DECAY));
    const xl_term change = xl_term_multiply(update, direction, xl_term_scalar(update, RATE));
    update->weight = xl_term_subtract(update, update->weight, change);
}

static const xl_option composed_options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_FLAG(composed, by_sign, "Steps by the gradient's sign", .fallback = "false"),
    XL_INTEGER(composed, idle_terms, "Terms that nothing reads", .fallback = "0"),
    XL_NUMBER(composed, momentum, "The value of those terms", .fallback = "0"),
    XL_FLAG(composed, sums_rates, "Steps by the sum of all rates so far", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static const xl_optimizer_type composed_type = {
    .component = {&xl_optimizer_kind, "Composed", .help = "AdamW, made of terms",
                  .size = sizeof(composed), .options = composed_options},
    .compose = compose,
    .scalars = write_scalars,
    .carry = sum_rates,
};

// Lowers the mean squared output. Its metric `never` counts nothing.
typedef struct {
    xl_object object;
    int fault;
} shrink;

enum { NO_FAULT, NO_OBJECTIVE, LATE_PARAMETER, NO_BATCH, MISFIT };

static xl_status build_shrink(const void *task, xl_graph *graph, const xl_batch *batch,
                              const xl_object *model) {
    xl_tensor *output = NULL;
    XL_TRY(xl_build_model(graph, batch, model, &output));
    const xl_metric mean = xl_op_average(graph, "mean", output);
    const xl_metric zero =
        xl_op_average(graph, "zero", xl_op_function(graph, output, XL_FUNCTION_scale, 0));
    xl_add_metric(graph, mean);
    xl_add_metric(graph, (xl_metric){.name = "never", .sum = mean.sum, .count = zero.sum});
    const int fault = ((const shrink *)task)->fault;
    const xl_variable gain = {.name = "gain", .shape = XL_SHAPE(1)};
    if (fault == LATE_PARAMETER && !graph->training)
        xl_graph_variable(graph, gain);
    if (fault == NO_BATCH)
        xl_op_function(graph, xl_graph_variable(graph, gain), XL_FUNCTION_exp, 0);
    const xl_variable wide = {.name = "wide", .shape = XL_SHAPE(99)};
    if (fault == MISFIT)
        output = xl_op_multiply(graph, output, xl_graph_variable(graph, wide));
    if (fault != NO_OBJECTIVE)
        xl_op_minimise(graph, xl_op_function(graph, output, XL_FUNCTION_square, 0));
    xl_add_metric(graph, graph->objective);
    return XL_OK;
}

static const xl_option shrink_options[] = {
    XL_CHOICE(shrink, fault, "A mistake to make",
              .words = XL_WORDS("none", "no_objective", "late_parameter", "no_batch", "misfit"),
              .fallback = "none"),
    {0},
};

static const xl_task_type shrink_type = {
    .component = {&xl_task_kind, "Shrink", .help = "Drives the output to zero",
                  .size = sizeof(shrink), .options = shrink_options},
    .build = build_shrink,
};

XL_PLUGIN(&waves_type.component, &amplify_type.component, &clip_type.component,
          &ramp_type.component, &gated_type.component, &composed_type.component,
          &shrink_type.component);

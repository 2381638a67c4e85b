// A plugin with a task and a loss: a denoising autoencoder, judged by Charbonnier's loss.
//
//     cc -shared -fPIC -I PREFIX/include autoencoder.c -o autoencoder.so -lm
#include <explaunch.h>
#include <math.h>

typedef struct {
    xl_object object;
    double eps;
} charbonnier;

static const xl_option charbonnier_options[] = {
    XL_NUMBER(charbonnier, eps, "Errors well below this count as squares, larger ones as they are",
              .range = "(1e-9, 1e6]", .fallback = "0.1"),
    {0},
};

static xl_tensor *squared_errors(xl_graph *graph, const xl_comparison *comparison) {
    xl_tensor *errors = xl_op_subtract(graph, comparison->output, comparison->targets);
    return xl_op_function(graph, errors, XL_FUNCTION_square, 0);
}

// The mean of sqrt(error^2 + eps^2). The ops bring their own gradients.
static xl_status build_charbonnier(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    const charbonnier *self = loss;
    xl_tensor *x = squared_errors(graph, comparison);
    x = xl_op_function(graph, x, XL_FUNCTION_shift, self->eps * self->eps);
    xl_op_minimise(graph, xl_op_function(graph, x, XL_FUNCTION_sqrt, 0));
    return XL_OK;
}

static const xl_loss_type charbonnier_type = {
    .component = {&xl_loss_kind, "CharbonnierLoss", .help = "A smooth absolute error",
                  .size = sizeof(charbonnier), .options = charbonnier_options},
    .build = build_charbonnier,
    .targets = XL_VALUE_TARGETS,
};

typedef struct {
    xl_object object;
    const xl_object *loss;
    double noise;
} autoencoder;

static const xl_option autoencoder_options[] = {
    XL_OBJECT(autoencoder, loss, "Compares the output with the clean input", .kind = &xl_loss_kind,
              .fallback = "CharbonnierLoss"),
    XL_NUMBER(autoencoder, noise, "Share of the input that is dropped in training",
              .range = "[0, 1)", .fallback = "0"),
    {0},
};

// The peak signal-to-noise ratio in decibels, for values in 0..1. The sums cover all ranks.
static double psnr(const xl_metric *mse, const double *sums) {
    return -10 * log10(sums[mse->sum] / sums[mse->count]);
}

static xl_status build_autoencoder(const void *task, xl_graph *graph, const xl_batch *batch,
                                   const xl_object *model) {
    const autoencoder *self = task;
    const xl_loss_type *loss = xl_type_of_loss(self->loss);
    if (loss->targets == XL_CLASS_TARGETS)
        return xl_fail_option(self, "loss", "needs classes: use one such as MSELoss");

    xl_tensor *clean = NULL;
    XL_TRY(xl_batch_inputs(batch, graph, &clean));
    if (clean->dtype == XL_I32)
        return xl_fail_option(batch->dataset, NULL, "holds tokens: use images or other numbers");
    xl_tensor *output = xl_op_dropout(graph, clean, self->noise); // does nothing in evaluation
    XL_TRY(xl_build_layer(model, "", graph, &output));
    if (!xl_same_shape(output->shape, clean->shape))
        return xl_fail_option(model, NULL, "turns %s into %s: make it end with its input's shape",
                              xl_shape_text(xl_sample_shape(clean->shape)).text,
                              xl_shape_text(xl_sample_shape(output->shape)).text);

    xl_comparison comparison = {.output = output, .targets = clean};
    XL_TRY(loss->build(self->loss, graph, &comparison));
    xl_add_metric(graph, graph->objective);
    if (graph->training)
        return XL_OK;
    const xl_metric mse = xl_op_average(graph, "mse", squared_errors(graph, &comparison));
    xl_add_metric(graph, mse);
    xl_add_metric(graph, (xl_metric){"psnr", mse.sum, mse.count, .compute = psnr});
    return XL_OK;
}

static const xl_task_type autoencoder_type = {
    .component = {&xl_task_kind, "Autoencoder",
                  .help = "Rebuilds its input; logs loss, and in evaluation mse and psnr",
                  .size = sizeof(autoencoder), .options = autoencoder_options},
    .build = build_autoencoder,
};

XL_PLUGIN(&autoencoder_type.component, &charbonnier_type.component);

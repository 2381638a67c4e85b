// MSELoss, L1Loss and HuberLoss: functions of each element's error.
#include "worker/model/loss.h"

typedef struct {
    xl_object object;
    int reduction;
    double delta;
} distance_loss;

static const xl_option options[] = {XL_REDUCTION_OPTION(distance_loss), {0}};

static const xl_option huber_options[] = {
    XL_REDUCTION_OPTION(distance_loss),
    XL_NUMBER(distance_loss, delta, "The error at which the loss turns from square to linear",
              .range = "(0, inf)", .fallback = "1"),
    {0},
};

static xl_status minimise(xl_graph *graph, const xl_comparison *comparison,
                          xl_element_loss_settings settings) {
    xl_op_element_loss(graph, comparison->output, comparison->targets, settings);
    return XL_OK;
}

static xl_status build_squared(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    return minimise(graph, comparison, (xl_element_loss_settings){XL_FORMULA_squared});
}

static xl_status build_absolute(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    return minimise(graph, comparison, (xl_element_loss_settings){XL_FORMULA_absolute});
}

static xl_status build_huber(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    const distance_loss *self = loss;
    return minimise(graph, comparison, (xl_element_loss_settings){XL_FORMULA_huber, self->delta});
}

const xl_loss_type xl_mse_loss = {
    .component = {&xl_loss_kind, "MSELoss", .help = "Mean squared error",
                  .size = sizeof(distance_loss), .options = options},
    .build = build_squared,
};

const xl_loss_type xl_l1_loss = {
    .component = {&xl_loss_kind, "L1Loss", .help = "Mean absolute error",
                  .size = sizeof(distance_loss), .options = options},
    .build = build_absolute,
};

const xl_loss_type xl_huber_loss = {
    .component = {&xl_loss_kind, "HuberLoss", .help = "Squared error that turns linear far out",
                  .size = sizeof(distance_loss), .options = huber_options},
    .build = build_huber,
};

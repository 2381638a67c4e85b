// `time_update cpu|cuda THREADS fp32|bf16 LAYERS WIDTH SECONDS OPTIMIZER` runs an optimizer's calls
// alone, on that many square Linear layers. It prints the parameters, the bytes that one update
// must read and write, and the seconds that it takes.
#include <stdlib.h>

#include "core/clock.h"
#include "core/yaml_io.h"
#include "worker/builtins.h"
#include "worker/graph/state.h"
#include "worker/init/initialiser.h"
#include "worker/model/layer.h"
#include "worker/optim/updater.h"
#include "worker/task/evaluation.h"

enum { DEVICE = 1, THREADS, PRECISION, LAYERS, WIDTH, SECONDS, OPTIMIZER, ARGUMENTS };

static xl_status open_device(xl_arena *arena, char **arguments, xl_device **device) {
    const xl_backend *backend = &xl_cpu_backend;
    if (strcmp(arguments[DEVICE], "cuda") == 0)
        XL_TRY(xl_load_cuda(arena, &backend, &(xl_gpus){0}));
    const xl_device_settings settings = {.threads = (int)strtol(arguments[THREADS], NULL, 10),
                                         .sharers = 1};
    return backend ? backend->open(arena, &settings, device) : XL_FAILED;
}

static xl_graph *declare_layers(xl_arena *arena, char **arguments) {
    const xl_dtype dtype = strcmp(arguments[PRECISION], "bf16") == 0 ? XL_BF16 : XL_F32;
    xl_graph *graph = xl_graph_new(xl_variables_new(xl_heap_new(arena), dtype), true);
    const int64_t width = strtol(arguments[WIDTH], NULL, 10);
    for (int64_t i = strtol(arguments[LAYERS], NULL, 10); i > 0; i--) {
        graph->scope = xl_format(arena, "%d", (int)i);
        xl_declare_weight_and_bias(graph, XL_SHAPE(width, width), 1, true);
    }
    xl_lay_out_variables(graph->variables);
    return graph;
}

// The first weights also serve as the gradient.
static xl_status load(xl_step *step) {
    const xl_variables *variables = step->lowering.graph->variables;
    xl_device *device = step->device;
    xl_plan_step(step);
    XL_TRY(xl_heap_allocate(variables->heap, device));
    XL_TRY(xl_initialise_variables((xl_objects){0}, variables, device, 0));
    XL_TRY(device->backend->copy(device, xl_address(step->lowering.totals),
                                 xl_address(variables->values), variables->values->bytes));
    XL_TRY(device->backend->copy(device, xl_address(step->lowering.control),
                                 &(xl_control){.gradient_scale = 1}, sizeof(xl_control)));
    XL_TRY(xl_link_step(step));
    return xl_capture_step(step);
}

static xl_status run_for(xl_updater *updater, xl_step *step, double seconds, double *each) {
    const int64_t earlier = step->launched;
    const double start = xl_seconds();
    for (bool more = true; more;) {
        XL_TRY(xl_launch_update(updater, NULL, step->launched));
        more = xl_seconds() - start < seconds;
        while (xl_must_collect(step, !more))
            XL_TRY(xl_collect_step(step, &(const xl_report *){NULL}));
    }
    *each = (xl_seconds() - start) / (double)(step->launched - earlier);
    return XL_OK;
}

// Other users of the machine's memory only ever slow it down, so the best spell counts.
static xl_status run_spells(xl_updater *updater, xl_step *step, double seconds, double *best) {
    enum { SPELLS = 10 };
    *best = INFINITY;
    for (int i = 0; i < SPELLS; i++) {
        double each = 0;
        XL_TRY(run_for(updater, step, seconds / SPELLS, &each));
        *best = fmin(*best, each);
    }
    return XL_OK;
}

static double bytes_moved(const xl_variables *variables) {
    double bytes = 3 * (double)variables->values->bytes; // the gradient, and the weights both ways
    for (int i = 0; i < variables->heap->state.count; i++)
        bytes += 2 * (double)variables->heap->state.items[i]->values->bytes;
    return bytes +
           (variables->rounded == variables->values ? 0 : (double)variables->rounded->bytes);
}

static xl_status time_update(xl_arena *arena, char **arguments) {
    xl_node *node = NULL;
    xl_object *optimizer = NULL;
    xl_device *device = NULL;
    xl_updater *updater = NULL;
    XL_TRY(xl_register_builtins());
    XL_TRY(xl_parse_yaml_text(arena, arguments[OPTIMIZER], "the command", &node));
    XL_TRY(xl_configure(arena, &xl_optimizer_kind, node, "optimizer", &optimizer));
    XL_TRY(open_device(arena, arguments, &device));
    xl_graph *graph = declare_layers(arena, arguments);
    XL_TRY(xl_plan_updater((xl_optimizer *)optimizer, NULL, graph, &updater));
    xl_step *step = xl_compile_step(graph, (xl_step_shape){1, 1}, device);
    step->program.calls.count = 1; // the one that fetches the ticket
    xl_open_updater(updater, step, NULL, &(xl_host_states){0});
    XL_TRY(load(step));

    const double seconds = strtod(arguments[SECONDS], NULL);
    double each = 0;
    XL_TRY(run_for(updater, step, seconds / 4, &each));
    XL_TRY(run_spells(updater, step, seconds, &each));
    printf("%.0f %.0f %g\n", (double)xl_count_parameters(graph->variables),
           bytes_moved(graph->variables), each);
    return XL_OK;
}

int main(int count, char **arguments) {
    xl_arena *arena = xl_arena_new();
    const xl_status status =
        count == ARGUMENTS
            ? time_update(arena, arguments)
            : xl_fail(
                  XL_BAD_INPUT,
                  "usage: time_update cpu|cuda THREADS fp32|bf16 LAYERS WIDTH SECONDS OPTIMIZER");
    if (status != XL_OK)
        fprintf(stderr, "%s\n", xl_error_message());
    xl_arena_free(arena);
    return status;
}

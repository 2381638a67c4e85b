// Builds a case's graphs: the input, its layers, Flatten and a loss.
#include "tests/unit/trial.h"

#include "core/describe.h"
#include "core/registry.h"
#include "tests/unit/task_trial.h"
#include "worker/init/initialiser.h"
#include "worker/model/layer.h"
#include "worker/optim/clipper.h"
#include "worker/task/labels.h"

enum { HEAD_CLASSES = 5, DATASET_STREAM = 1 << 20 };

xl_shape input_shape(const op_case *row) {
    xl_shape shape = {0};
    for (; shape.rank < XL_MAX_RANK && row->input[shape.rank]; shape.rank++)
        shape.size[shape.rank] = row->input[shape.rank];
    return shape;
}

int run_on_cases(const char *group, void (*check)(void **), bool (*applies)(const op_case *)) {
    struct CMUnitTest tests[op_case_count];
    size_t count = 0;
    for (const op_case *row = op_cases; row < op_cases + op_case_count; row++)
        if (!row->only_compiles && (!applies || applies(row)))
            tests[count++] = (struct CMUnitTest){row->name, check, open_test_arena, free_test_arena,
                                                 (void *)row};
    print_message("%s\n", group);
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}

static void lend_values(xl_op *op, xl_lowering *lowering) {
    op->output->buffer = xl_rounded_values(op->inputs[0]);
}

static void emit_widen(xl_lowering *lowering, xl_dtype dtype, xl_shape shape, xl_buffer *narrow,
                       xl_buffer *wide) {
    xl_widen_args *args = XL_EMIT(lowering, widen, dtype, xl_flat_grid(xl_elements(shape)), 0);
    xl_bind(lowering, &args->narrow, narrow);
    xl_bind(lowering, &args->wide, wide);
}

static void widen_gradient(xl_op *op, xl_lowering *lowering) {
    xl_buffer *gradient = xl_gradient_buffer(lowering, op->inputs[0], NULL);
    emit_widen(lowering, op->output->dtype, op->output->shape, op->output->gradient, gradient);
    xl_add_gradient(lowering, op->inputs[0], gradient);
}

// Its spare rows hold noise, as they do behind any layer with a bias.
static xl_tensor *trainable_input(xl_graph *graph, xl_shape shape) {
    static const xl_op_type type = {"trainable input", sizeof(xl_op), .forward = lend_values,
                                    .backward = widen_gradient};
    xl_tensor *variable = xl_graph_variable(
        graph, (xl_variable){.name = "input", .shape = shape, .initial = {-1.5, 2}});
    const xl_tensor like = {.shape = shape, .dtype = graph->variables->compute_dtype};
    return ((xl_op *)xl_add_op(graph, &type, like, XL_INPUTS(variable)))->output;
}

typedef struct {
    xl_op op;
    xl_buffer *copy;
} watch_op;

// In fp32 the kernel only moves 32-bit words, so it serves for XL_I32 as well.
static void copy_watched(xl_op *op, xl_lowering *lowering) {
    const xl_tensor *x = op->inputs[0];
    emit_widen(lowering, x->dtype == XL_BF16 ? XL_BF16 : XL_F32, x->shape, x->buffer,
               ((watch_op *)op)->copy);
}

static void watch(trial *self, xl_graph *graph, xl_tensor *x) {
    static const xl_op_type type = {"watch", sizeof(watch_op), .is_sink = true,
                                    .forward = copy_watched};
    watch_op *op = xl_add_op(graph, &type, *x, XL_INPUTS(x));
    op->copy = xl_heap_reserve(self->variables->heap, XL_DEVICE_MEMORY,
                               xl_elements(x->shape) * sizeof(float));
    self->watched = (xl_variable){.name = "the watched tensor",
                                  .shape = x->shape,
                                  .dtype = x->dtype == XL_I32 ? XL_I32 : XL_F32,
                                  .interleave = x->interleave,
                                  .values = op->copy};
}

static xl_array draw_dataset(const op_case *row) {
    const xl_shape shape = input_shape(row);
    float *floats = XL_NEW_ARRAY(test_arena, float, xl_elements(shape));
    uint8_t *bytes = XL_NEW_ARRAY(test_arena, uint8_t, xl_elements(shape));
    for (int64_t i = 0; i < xl_elements(shape); i++) {
        bytes[i] = (uint8_t)(256 * uniform(0, DATASET_STREAM, i));
        floats[i] = row->source == ID_DATASET
                        ? floorf(uniform(0, DATASET_STREAM, i) * (float)row->vocabulary)
                        : (float)bytes[i] / 64 - 2;
    }
    return row->source == BYTE_DATASET ? (xl_array){XL_U8, shape, bytes}
                                       : (xl_array){XL_F32, shape, floats};
}

static xl_array spread_labels(int64_t samples, int64_t classes) {
    int64_t *labels = XL_NEW_ARRAY(test_arena, int64_t, samples);
    for (int64_t i = 0; i < samples; i++)
        labels[i] = (classes - 1 + 131 * i) % classes;
    return (xl_array){XL_I64, XL_SHAPE(samples), labels};
}

static void note_components(trial *self, json_t *described) {
    const char *target = json_string_value(json_object_get(described, "_target_"));
    for (int i = 0; target && xl_registered(i); i++)
        if (xl_names_component(target, xl_registered(i)))
            XL_PUSH(test_arena, self->components, xl_registered(i));
    for (void *at = json_object_iter(described); at; at = json_object_iter_next(described, at))
        note_components(self, json_object_iter_value(at));
    for (size_t i = 0; i < json_array_size(described); i++)
        note_components(self, json_array_get(described, i));
}

static xl_object *use_component(trial *self, const xl_kind *kind, const char *yaml) {
    xl_object *object = configure(kind, yaml);
    note_components(self, xl_own_json(test_arena, xl_describe(object)));
    return object;
}

static void build_layers(trial *self, const char *name, const char *layers, xl_graph *graph,
                         xl_tensor **x) {
    const char *yaml = xl_format(test_arena, "{_target_: Sequential, layers: [%s]}", layers);
    if (*layers)
        assert_ok(xl_build_layer(use_component(self, &xl_layer_kind, yaml), name, graph, x));
}

static xl_step_shape step_shape(const trial *self) {
    const int passes = (int)xl_max(self->row->passes, 1);
    return (xl_step_shape){passes,
                           xl_divide_up(self->row->input[0], passes) + self->settings.spare_rows};
}

static xl_graph *build_graph(trial *self, bool training) {
    const op_case *row = self->row;
    xl_graph *graph = xl_graph_new(self->variables, training);
    graph->recomputes = training && self->settings.recomputes;
    const xl_object *clipper = row->clipper ? configure(&xl_clipper_kind, row->clipper) : NULL;
    if (clipper && training)
        ((const xl_clipper_type *)clipper->component)->apply(clipper, graph);
    xl_dataset dataset = {0};
    if (row->transform)
        XL_PUSH(test_arena, dataset.transform,
                use_component(self, &xl_transform_kind, row->transform));
    xl_batch batch = {&dataset,
                      {.inputs = draw_dataset(row), .targets_source = "the labels"},
                      step_shape(self).capacity};
    xl_shape shape = input_shape(row);
    shape.size[0] = batch.capacity;
    xl_tensor *x = NULL;
    if (row->source == TRAINABLE_INPUT)
        x = trainable_input(graph, shape);
    else
        assert_ok(xl_batch_inputs(&batch, graph, &x));

    build_layers(self, "case", row->layers, graph, &x);
    if (row->task) {
        build_task_on(row, use_component(self, &xl_task_kind, row->task), graph, &batch, x);
        return graph;
    }
    const char *head =
        xl_format(test_arena, "Flatten, {_target_: Linear, out_features: %d}", HEAD_CLASSES);
    build_layers(self, "head", row->loss ? "Flatten" : head, graph, &x);

    if (row->watched && training)
        watch(self, graph, row->watched(graph, batch.capacity));

    batch.samples.targets = spread_labels(row->input[0], x->shape.size[1]);
    const xl_object *loss =
        use_component(self, &xl_loss_kind, row->loss ? row->loss : "CrossEntropyLoss");
    xl_comparison comparison = {.output = x, .class_dimension = 1};
    assert_ok(xl_add_class_targets(loss, graph, &batch, &comparison));
    assert_ok(xl_type_of_loss(loss)->build(loss, graph, &comparison));
    return graph;
}

static xl_step *compile(trial *self, xl_graph *graph) {
    xl_drop_unused_ops(graph);
    const int ops = graph->ops.count;
    for (int i = 0; i < ops && self->settings.unfused; i++)
        graph->ops.items[i]->output->uses++; // an output with a second reader must be stored
    const bool updates = graph->training && self->optimizer;
    if (updates)
        assert_ok(xl_plan_updater(self->optimizer, NULL, graph, &self->updater));
    xl_step *step = xl_compile_step(graph, step_shape(self), self->device);
    self->absorbed_ops += ops - graph->ops.count;
    if (updates)
        xl_open_updater(self->updater, step, self->settings.share, &(xl_host_states){0});
    xl_plan_step(step);
    return step;
}

trial *start_trial(const op_case *row, trial_settings settings) {
    trial *self = XL_NEW(test_arena, trial);
    *self = (trial){.row = row, .settings = settings};
    const xl_backend *backend = settings.backend ? settings.backend : &xl_cpu_backend;
    const xl_device_settings device = {.threads = (int)xl_max(settings.threads, 1),
                                       .sharers = 1,
                                       .reproducible = true,
                                       .any_ranks = settings.any_ranks || row->any_ranks};
    assert_ok(backend->open(test_arena, &device, &self->device));
    self->variables = xl_variables_new(xl_heap_new(test_arena), settings.dtype);
    self->variables->frozen_globs = row->frozen;
    while (row->frozen && row->frozen[self->variables->frozen_glob_count])
        self->variables->frozen_glob_count++;
    if (row->optimizer)
        self->optimizer = (xl_optimizer *)use_component(self, &xl_optimizer_kind, row->optimizer);

    xl_graph *graph = build_graph(self, true);
    xl_lay_out_variables(self->variables);
    self->training = compile(self, graph);
    self->evaluation = compile(self, build_graph(self, false));

    assert_ok(xl_heap_allocate(self->variables->heap, self->device));
    assert_ok(xl_initialise_variables((xl_objects){0}, self->variables, self->device, 0));
    draw_parameters(self, 0);
    assert_ok(xl_link_step(self->training));
    assert_ok(xl_link_step(self->evaluation));
    assert_ok(xl_capture_step(self->training));
    assert_ok(xl_capture_step(self->evaluation));
    return self;
}

// A running mean that started at zero could end there too, with nothing but rounding to compare.
static void draw_statistics(const trial *self, const xl_variable *variable, uint32_t seed) {
    const int64_t batches = 2;
    float *values = XL_NEW_ARRAY(test_arena, float, xl_elements(variable->shape));
    for (int64_t i = 0; i < xl_elements(variable->shape); i++)
        values[i] = 0.5f + uniform(seed, variable->index, i);
    assert_ok(xl_write_variable(variable, self->device,
                                variable->dtype == XL_I64 ? (const void *)&batches : values));
}

void draw_parameters(const trial *self, uint32_t seed) {
    for (int i = 0; i < self->variables->all.count; i++) {
        const xl_variable *variable = self->variables->all.items[i];
        if (variable->is_buffer) {
            draw_statistics(self, variable, seed);
            continue;
        }
        // Constants such as a norm's ones and zeros would hide faults, as would one sign alone.
        const bool bounded =
            variable->initial.low < variable->initial.high && variable->initial.std == 0;
        const double reach = variable->initial.std > 0 ? 2 * variable->initial.std : 1.5;
        const double low = bounded ? variable->initial.low : -reach;
        const double high = bounded ? variable->initial.high : reach;
        float *values = XL_NEW_ARRAY(test_arena, float, xl_elements(variable->shape));
        for (int64_t j = 0; j < xl_elements(variable->shape); j++) {
            values[j] = (float)(low + (high - low) * uniform(seed, i, j));
            if (self->settings.coarse_values)
                values[j] = xl_from_bf16(xl_to_bf16(values[j]));
        }
        assert_ok(xl_write_variable(variable, self->device, values));
    }
}

double run_step(const trial *self, xl_step *step) {
    const int64_t batch = self->row->input[0];
    const int64_t full_rows = xl_divide_up(batch, step->shape.passes);
    xl_ticket *ticket = xl_next_ticket(step);
    int64_t *samples = xl_ticket_samples(step, ticket);
    for (int pass = 0; pass < step->shape.passes; pass++) {
        const int64_t first = xl_min(pass * full_rows, batch);
        const int64_t rows = xl_min(full_rows, batch - first);
        ticket->passes[pass] = (xl_pass){
            .seed = 1, .first_position = first, .rows = rows, .batch_rows = batch, .index = pass};
        for (int64_t i = 0; i < rows; i++)
            samples[pass * step->shape.capacity + i] = batch - 1 - (first + i);
    }
    const xl_report *report = NULL;
    assert_ok(self->optimizer && step == self->training
                  ? xl_launch_update(self->updater, NULL, step->launched)
                  : xl_launch_step(step));
    assert_ok(xl_collect_step(step, &report));
    assert_false(report->non_finite);
    return report->sums[step->lowering.graph->objective.sum];
}

xl_array read_values(const trial *self, const xl_variable *variable) {
    void *stored = xl_alloc(test_arena, variable->values->bytes);
    assert_ok(self->device->backend->copy(self->device, stored, xl_address(variable->values),
                                          variable->values->bytes));
    xl_array values = {variable->dtype, variable->shape, stored};
    assert_ok(xl_reorder(test_arena, variable->name, variable->interleave, false, &values));
    return values;
}

xl_array read_gradient(const trial *self, const xl_variable *variable) {
    xl_lowering *lowering = &self->training->lowering;
    xl_variable gradient = *variable;
    gradient.values =
        xl_floats(lowering, lowering->totals, variable->offset, xl_elements(variable->shape));
    return read_values(self, &gradient);
}

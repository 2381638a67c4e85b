// The attention ops against their definitions, on the CPU and on a GPU.
#include "tests/unit/attention_reference.h"
#include "tests/unit/support.h"
#include "worker/device/cuda_limits.h"
#include "worker/graph/step.h"

// Bounds on the relative L2 error. In bf16 the results, and on the GPU the probabilities, are
// rounded by up to 4e-3.
static const double FP32_BOUND = 3e-6, BF16_BOUND = 1e-2;

// Sizes: batch, queries, keys, head size, then heads and key heads.
static const attention_case cases[] = {
    {"one_of_everything", 1, 1, 2, 1, {1, 1}},
    {"one_query", 2, 1, 9, 8, {4, 2}},
    {"packed", 2, 7, 7, 5, {3, 3}, .packed = true},
    {"packed_causal", 3, 37, 37, 17, {2, 2, .causal = true}, .packed = true},
    {"whole_packs", 2, 128, 128, 32, {2, 2, .causal = true}, .packed = true},
    {"whole_packs_grouped", 2, 48, 48, 64, {4, 2, .causal = true}, .rotates = true},
    {"whole_packs_crossed", 2, 19, 37, 16, {2, 2}},
    {"long_causal", 1, 293, 293, 6, {1, 1, .causal = true}},
    {"wide_heads", 1, 9, 9, 134, {2, 1, .causal = true}, .rotates = true},
    {"more_keys", 2, 5, 531, 3, {2, 1}},
    {"fewer_keys", 2, 70, 3, 9, {2, 2}, .frozen_keys = true},
    {"grouped_rotated", 3, 21, 21, 10, {6, 2, .causal = true}, .rotates = true},
    {"dropout_causal", 3, 35, 35, 8, {2, 2, true, 0.25}, .packed = true},
    {"dropout_grouped", 2, 11, 19, 7, {4, 2, .dropout = 0.5}},
};

static const xl_pass training_pass = {.seed = 5, .step = 3, .first_position = 7};
static const xl_backend *backend;

typedef struct {
    const attention_case *row;
    xl_device *device;
    xl_step *step;
    const xl_variable *variables[ATTENTION_TENSORS]; // the last is the output's gradient
    xl_buffer *output;                               // fp32
} rig;

static void emit_widen(xl_lowering *lowering, const xl_tensor *like, xl_buffer *from,
                       xl_buffer *to) {
    xl_widen_args *args =
        XL_EMIT(lowering, widen, like->dtype, xl_flat_grid(xl_elements(like->shape)), 0);
    xl_bind(lowering, &args->narrow, from);
    xl_bind(lowering, &args->wide, to);
}

static void feed(xl_op *op, xl_lowering *lowering) {
    op->output->buffer = xl_rounded_values(op->inputs[0]);
}

static void collect_gradient(xl_op *op, xl_lowering *lowering) {
    emit_widen(lowering, op->output, op->output->gradient,
               xl_gradient_buffer(lowering, op->inputs[0], NULL));
}

static void collect_output(xl_op *op, xl_lowering *lowering) {
    emit_widen(lowering, op->inputs[0], op->inputs[0]->buffer, op->output->buffer);
}

static void feed_gradient(xl_op *op, xl_lowering *lowering) {
    xl_add_gradient(lowering, op->inputs[0], xl_rounded_values(op->inputs[1]));
}

static xl_tensor *add_input(rig *self, xl_graph *graph, int tensor) {
    static const xl_op_type type = {"input", sizeof(xl_op), .forward = feed,
                                    .backward = collect_gradient};
    static const char *const names[] = {"query", "key", "value", "output"};
    const attention_case *row = self->row;
    if (row->packed && (tensor == KEY || tensor == VALUE))
        return NULL;
    xl_tensor like = {attention_shape(row, tensor), graph->variables->compute_dtype};
    like.shape.size[1] = graph->cache_length ? 1 : like.shape.size[1];
    like.shape.size[2] *= row->packed && tensor == QUERY ? 3 : 1;
    xl_tensor *variable =
        xl_graph_variable(graph, (xl_variable){.name = names[tensor], .shape = like.shape});
    variable->needs_gradient &= tensor != OUTPUT && !(tensor == KEY && row->frozen_keys);
    self->variables[tensor] = variable->variable;
    if (tensor == OUTPUT)
        return variable;
    xl_tensor *x = ((xl_op *)xl_add_op(graph, &type, like, XL_INPUTS(variable)))->output;
    double frequencies[row->head_size];
    for (int64_t i = 0; i < row->head_size; i++)
        frequencies[i] = rotary_frequency(i);
    return row->rotates && tensor != VALUE ? xl_op_rotate(graph, x, row->head_size, frequencies)
                                           : x;
}

static rig build(const attention_case *row, xl_dtype dtype, int threads, bool cached) {
    static const xl_op_type sink = {"output", sizeof(xl_op), .is_sink = true,
                                    .forward = collect_output, .backward = feed_gradient};
    rig self = {row};
    const xl_device_settings settings = {.threads = threads, .sharers = 1, .reproducible = true};
    assert_ok(backend->open(test_arena, &settings, &self.device));
    xl_heap *heap = xl_heap_new(test_arena);
    xl_graph *graph = xl_graph_new(xl_variables_new(heap, dtype), !cached);
    graph->cache_length = cached ? row->key_length + 2 : 0;
    graph->metric_sums = 1;
    xl_tensor *x[ATTENTION_TENSORS];
    for (int tensor = 0; tensor < ATTENTION_TENSORS; tensor++)
        x[tensor] = add_input(&self, graph, tensor);
    xl_tensor *y = xl_op_attention(graph, x[QUERY], x[KEY], x[VALUE], row->settings);
    xl_op *end = xl_add_op(graph, &sink, *y, XL_INPUTS(y, x[OUTPUT]));
    graph->objective_op = end;
    self.output = xl_heap_reserve(heap, XL_DEVICE_MEMORY, xl_elements(y->shape) * sizeof(float));
    end->output->buffer = self.output;

    xl_lay_out_variables(graph->variables);
    self.step = xl_compile_step(graph, (xl_step_shape){1, row->batch}, self.device);
    xl_plan_step(self.step);
    assert_ok(xl_heap_allocate(heap, self.device));
    assert_ok(xl_link_step(self.step));
    assert_ok(xl_capture_step(self.step));
    return self;
}

// What a variable's worth of `tensors` holds, from a position on.
static float *select_tokens(const rig *self, double *const *tensors, int tensor, int64_t position) {
    const xl_shape whole = attention_shape(self->row, tensor);
    const xl_shape part = self->variables[tensor]->shape;
    float *values = XL_NEW_ARRAY(test_arena, float, xl_elements(part));
    for (int64_t i = 0; i < xl_elements(part); i++) {
        const int64_t token = i / part.size[2];
        const int64_t column = i % part.size[2];
        const int64_t source = token / part.size[1] * whole.size[1] + token % part.size[1];
        values[i] = (float)tensors[tensor + column / whole.size[2]]
                                  [(source + position) * whole.size[2] + column % whole.size[2]];
    }
    return values;
}

static void run(const rig *self, attention_tensors all, xl_pass pass) {
    for (int tensor = 0; tensor < ATTENTION_TENSORS; tensor++)
        if (self->variables[tensor])
            assert_ok(
                xl_write_variable(self->variables[tensor], self->device,
                                  select_tokens(self, tensor == OUTPUT ? all.gradients : all.values,
                                                tensor, pass.token_offset)));
    pass.rows = pass.batch_rows = self->row->batch;
    xl_next_ticket(self->step)->passes[0] = pass;
    const xl_report *report = NULL;
    assert_ok(xl_launch_step(self->step));
    assert_ok(xl_collect_step(self->step, &report));
}

// The output, or an input's gradient.
static float *read_result(const rig *self, int tensor) {
    const xl_variable *variable = self->variables[tensor];
    const int64_t count = xl_elements(variable->shape);
    const float *source = tensor == OUTPUT
                              ? xl_address(self->output)
                              : (float *)xl_address(self->step->lowering.totals) + variable->offset;
    float *values = XL_NEW_ARRAY(test_arena, float, count);
    assert_ok(backend->copy(self->device, values, source, count * sizeof(float)));
    return values;
}

static void assert_result(const rig *self, attention_tensors all, int tensor, int64_t position) {
    const float *actual = read_result(self, tensor);
    const float *expected =
        select_tokens(self, tensor == OUTPUT ? all.values : all.gradients, tensor, position);
    double error = 0;
    double norm = 0;
    for (int64_t i = 0; i < xl_elements(self->variables[tensor]->shape); i++) {
        error = hypot(error, actual[i] - expected[i]);
        norm = hypot(norm, expected[i]);
    }
    const bool rounds = self->step->lowering.graph->variables->compute_dtype == XL_BF16;
    if (!(error < norm * (rounds ? BF16_BOUND : FP32_BOUND)))
        fail_msg("%s: the result for %s is off by %g in %s", self->row->name,
                 self->variables[tensor]->name, error / norm, rounds ? "bf16" : "fp32");
}

static void training_follows_the_definition(void **state) {
    for (const attention_case *row = cases; row < cases + XL_COUNT_OF(cases); row++)
        for (xl_dtype dtype = XL_F32; dtype <= XL_BF16; dtype++) {
            const attention_tensors all = attend_by_definition(row, training_pass);
            const rig self = build(row, dtype, 1, false);
            run(&self, all, training_pass);
            run(&self, all, training_pass); // on what the first left in the workspace
            for (int tensor = 0; tensor < ATTENTION_TENSORS; tensor++)
                if (self.variables[tensor] && !(tensor == KEY && row->frozen_keys))
                    assert_result(&self, all, tensor, 0);
        }
}

static void a_cache_gives_what_the_whole_sequence_does(void **state) {
    for (const attention_case *row = cases; row < cases + XL_COUNT_OF(cases); row++) {
        if (!row->settings.causal || row->settings.dropout > 0 || row->key_length > 40)
            continue;
        for (xl_dtype dtype = XL_F32; dtype <= XL_BF16; dtype++) {
            const attention_tensors all = attend_by_definition(row, (xl_pass){0});
            const rig self = build(row, dtype, 1, true);
            for (int64_t token = 0; token < row->query_length + 2; token++) { // and starts again
                const int64_t position = token % row->query_length;
                run(&self, all, (xl_pass){.token_offset = position});
                assert_result(&self, all, OUTPUT, position);
            }
        }
    }
}

static void threads_change_no_bit(void **state) {
    for (const attention_case *row = cases; row < cases + XL_COUNT_OF(cases); row++) {
        const attention_tensors all = attend_by_definition(row, training_pass);
        rig rigs[2];
        for (int i = 0; i < 2; i++) {
            rigs[i] = build(row, XL_F32, 1 + 2 * i, false);
            run(&rigs[i], all, training_pass);
        }
        for (int tensor = 0; tensor < ATTENTION_TENSORS; tensor++)
            if (rigs[0].variables[tensor])
                assert_memory_equal(read_result(&rigs[0], tensor), read_result(&rigs[1], tensor),
                                    xl_elements(rigs[0].variables[tensor]->shape) * sizeof(float));
    }
}

static int64_t fused_samples(int64_t batch, int64_t heads, int64_t length, bool reproducible) {
    const xl_attention_args args = {{batch, heads, heads, length, length, 64}, .backward = true};
    return xl_fused_samples(&args, XL_BF16, reproducible);
}

static void fused_runs_keep_to_the_limits_of_cudnn(void **state) {
    assert_int_equal(fused_samples(32, 12, 1024, true), 32);
    assert_int_equal(fused_samples(3, 3, 197, true), 3);
    assert_int_equal(fused_samples(1, 32, 8192, true), 1);
    assert_int_equal(fused_samples(8, 4, 1, true), 0);
    // The launch's limit.
    assert_int_equal(fused_samples(65535, 2, 16, false), 65535);
    assert_int_equal(fused_samples(65536, 2, 16, false), 32768);
    // The workspace's, in which 17 tokens take as much room as 128.
    assert_int_equal(fused_samples(16384, 8, 17, true), 4096);
    // Runs of 10 or 2 samples would leave the second run's log-sums unaligned.
    assert_int_equal(fused_samples(20, 3, 3999, true), 4);
    assert_int_equal(fused_samples(22, 3, 3999, true), 0);
}

int run_attention_tests(void) {
    backend = &xl_cpu_backend;
    const struct CMUnitTest attention[] = {
        TEST(training_follows_the_definition), TEST(a_cache_gives_what_the_whole_sequence_does),
        TEST(threads_change_no_bit), TEST(fused_runs_keep_to_the_limits_of_cudnn)};
    return cmocka_run_group_tests(attention, NULL, NULL);
}

int run_cuda_attention_tests(void) {
    xl_gpus gpus;
    xl_arena *arena = xl_arena_new();
    const bool loaded = xl_load_cuda(arena, &backend, &gpus) == XL_OK;
    xl_arena_free(arena);
    if (!loaded || !backend) // the group "cuda" says why
        return loaded ? SKIPPED : 1;
    const struct CMUnitTest cuda_attention[] = {TEST(training_follows_the_definition),
                                                TEST(a_cache_gives_what_the_whole_sequence_does)};
    return cmocka_run_group_tests(cuda_attention, NULL, NULL);
}

// Fails for a layer, loss, optimizer or kernel that no case of the op harness uses.
#include "core/registry.h"
#include "tests/unit/random_cases.h"
#include "tests/unit/trial.h"
#include "worker/model/layer.h"
#include "worker/model/loss.h"

static bool names(const trial *run, const xl_component *component) {
    for (int i = 0; i < run->components.count; i++)
        if (run->components.items[i] == component)
            return true;
    return false;
}

static bool calls(const xl_step *step, int kernel) {
    for (int i = 0; i < step->program.calls.count; i++) {
        const xl_call *call = step->program.calls.items[i];
        if (call->kind == XL_CALL_KERNEL && call->id == kernel)
            return true;
    }
    return false;
}

static int report_unless(bool covered, const char *kind, const char *name) {
    if (!covered)
        print_error("the %s %s has no case: add a row to tests/unit/op_cases.c\n", kind, name);
    return !covered;
}

static void every_component_and_kernel_has_a_case(void **state) {
    const trial *runs[op_case_count];
    for (int i = 0; i < op_case_count; i++)
        runs[i] = start_trial(&op_cases[i], (trial_settings){0});
    int missing = 0;
    for (int index = 0; xl_registered(index); index++) {
        const xl_component *component = xl_registered(index);
        const xl_kind *kind = component->kind;
        if (kind != &xl_layer_kind && kind != &xl_loss_kind && kind != &xl_optimizer_kind)
            continue;
        bool covered = false;
        for (int i = 0; i < op_case_count; i++)
            covered |= names(runs[i], component);
        missing += report_unless(covered, kind->name, component->name);
    }
#define KERNEL_NAME(name) #name,
    static const char *const kernels[] = {XL_KERNELS(KERNEL_NAME)};
    // The attention groups check these against their definitions, and the plugin tests the last.
    static const bool covered_elsewhere[XL_KERNEL_COUNT] = {[XL_KERNEL_attention_softmax] = true,
                                                            [XL_KERNEL_attention_softmax_backward] =
                                                                true,
                                                            [XL_KERNEL_split_heads] = true,
                                                            [XL_KERNEL_merge_heads] = true,
                                                            [XL_KERNEL_cache_append] = true,
                                                            [XL_KERNEL_cache_scores] = true,
                                                            [XL_KERNEL_cache_mix] = true,
                                                            [XL_KERNEL_attention_heads] = true,
                                                            [XL_KERNEL_rotate] = true,
                                                            [XL_KERNEL_average_weights] = true,
                                                            [XL_KERNEL_swap_weights] = true,
                                                            [XL_KERNEL_composed_update] = true};
    for (int kernel = 0; kernel < XL_KERNEL_COUNT; kernel++) {
        // LBFGS, which has a case, runs its kernel outside the step.
        bool covered = covered_elsewhere[kernel] || kernel == XL_KERNEL_vector_sum;
        // The two test_fp8.py run these, and the CUDA convolutions the last.
        covered |= strstr(kernels[kernel], "fp8") || kernel == XL_KERNEL_follow_marks ||
                   kernel == XL_KERNEL_resize_rows;
        for (int i = 0; i < op_case_count; i++)
            covered |= calls(runs[i]->training, kernel) || calls(runs[i]->evaluation, kernel);
        missing += report_unless(covered, "kernel", kernels[kernel]);
    }
    assert_int_equal(missing, 0);
}

static void every_layer_is_drawn(void **state) {
    enum { SEEDS = 200 };
    const char *models[SEEDS];
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        models[seed] = random_case(seed)->reordered_layers;
    for (int index = 0; xl_registered(index); index++) {
        const xl_component *component = xl_registered(index);
        // ResNet is too deep for the bounds, and Function is no layer of the product.
        bool drawn =
            component->kind != &xl_layer_kind || strstr("ResNet Function", component->name);
        for (int seed = 0; seed < SEEDS; seed++)
            drawn |= strstr(models[seed], xl_format(test_arena, " %s", component->name)) != NULL;
        if (!drawn)
            fail_msg("no random graph has %s: add a pattern to tests/unit/random_layers.c",
                     component->name);
    }
}

int run_coverage_tests(void) {
    const struct CMUnitTest coverage[] = {TEST(every_component_and_kernel_has_a_case),
                                          TEST(every_layer_is_drawn)};
    return cmocka_run_group_tests(coverage, NULL, NULL);
}

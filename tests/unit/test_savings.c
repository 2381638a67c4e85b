// What recomputation, freezing and padding do to memory and work, which no result shows.
#include "tests/unit/trial.h"

static size_t scratch_bytes(const op_case *row, bool recomputes) {
    return start_trial(row, (trial_settings){.recomputes = recomputes})
        ->variables->heap->scratch->bytes;
}

static void recomputation_keeps_one_block_at_a_time(void **state) {
    // clang-format off
    const op_case row = {"deep", {4, 64},
                         LAYER(GPT2, vocab_size: 19, n_embd: 32, n_layer: 8, n_head: 2),
                         .source = ID_DATASET, .vocabulary = 19};
    // clang-format on
    assert_true(scratch_bytes(&row, true) < scratch_bytes(&row, false) / 3);
}

static int count_calls(const xl_step *step, const char *part_of_scope) {
    int count = 0;
    for (int i = 0; i < step->program.calls.count; i++)
        count += strstr(step->program.calls.items[i]->scope, part_of_scope) != NULL;
    return count;
}

static void recomputation_leaves_out_a_blocks_last_product(void **state) {
    // clang-format off
    const op_case row = {"block", {2, 5},
                         LAYER(GPT2, vocab_size: 19, n_embd: 8, n_layer: 1, n_head: 2, resid_pdrop: 0.1),
                         .source = ID_DATASET, .vocabulary = 19};
    // clang-format on
    const xl_step *keeping = start_trial(&row, (trial_settings){0})->training;
    const xl_step *recomputing = start_trial(&row, (trial_settings){.recomputes = true})->training;
    assert_true(count_calls(recomputing, "attn.c_proj") > count_calls(keeping, "attn.c_proj"));
    assert_int_equal(count_calls(recomputing, "mlp.c_proj"), count_calls(keeping, "mlp.c_proj"));
}

static void frozen_layers_have_no_gradients_and_no_backward_pass(void **state) {
    // clang-format off
    const op_case row = {"frozen", {4, 5, 6},
                         LAYER(Residual, layers: [{_target_: Linear, out_features: 6}, BatchNorm1d])
                         LAYER(TransformerEncoderLayer, nhead: 2, dropout: 0),
                         .frozen = XL_WORDS("input", "case.*")};
    // clang-format on
    const trial *head = start_trial(&(op_case){"head", {4, 5, 6}, "", .source = FLOAT_DATASET},
                                    (trial_settings){0});
    for (int recomputes = 0; recomputes < 2; recomputes++) {
        const trial *run = start_trial(&row, (trial_settings){.recomputes = recomputes});
        assert_int_equal(run->training->lowering.sums->bytes, head->training->lowering.sums->bytes);
        assert_true(count_calls(run->evaluation, "layer case.") > 0);
        assert_int_equal(count_calls(run->training, "layer case."),
                         count_calls(run->evaluation, "layer case."));
    }
}

// The padding is the same in every run, so no comparison of two runs would show it drifting.
static void padding_stays_zero(void **state) {
    // clang-format off
    const op_case row = {"padded", {3, 7},
                         LAYER(GPT2, vocab_size: 1003, n_embd: 8, n_layer: 1, n_head: 2),
                         .optimizer = "AdamW", .source = ID_DATASET, .vocabulary = 1003,
                         .task = "LanguageModeling", .targets = NEXT_TOKENS};
    // clang-format on
    const trial *run = start_trial(&row, (trial_settings){0});
    run_step(run, run->training);
    const xl_variable *table = run->variables->all.items[0];
    assert_int_equal(table->stored_rows, 1024);
    const float *values = xl_address(table->values);
    for (int64_t i = xl_elements(table->shape); i < table->stored_rows * table->shape.size[1]; i++)
        assert_true(values[i] == 0);
}

int run_savings_tests(void) {
    const struct CMUnitTest savings[] = {
        TEST(recomputation_keeps_one_block_at_a_time),
        TEST(recomputation_leaves_out_a_blocks_last_product),
        TEST(frozen_layers_have_no_gradients_and_no_backward_pass),
        TEST(padding_stays_zero),
    };
    return cmocka_run_group_tests(savings, NULL, NULL);
}

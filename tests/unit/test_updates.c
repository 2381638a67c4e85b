// What holds for every optimizer: shares add up to the whole, and the latch stops all change.
#include "tests/unit/trial.h"
#include "worker/graph/state.h"

static bool updates_in_the_step(const op_case *row) {
    return row->optimizer && !strstr(row->optimizer, "LBFGS");
}

static void assert_same_bits(const trial *a, const trial *b, int64_t begin, int64_t end) {
    assert_memory_equal((float *)xl_address(a->variables->values) + begin,
                        (float *)xl_address(b->variables->values) + begin,
                        (end - begin) * sizeof(float));
}

// Each state of a share goes on from the bytes that earlier shares `held`, with the bits of the
// whole.
static void check_state(const xl_heap *part, const xl_heap *whole, size_t *held) {
    assert_int_equal(part->state.count, whole->state.count);
    for (int i = 0; i < whole->state.count; i++) {
        const xl_state *own = part->state.items[i];
        assert_string_equal(own->name, whole->state.items[i]->name);
        assert_true(own->sharded);
        if (!own->values)
            continue;
        assert_int_equal(own->first * sizeof(float), held[i]);
        assert_memory_equal(xl_address(own->values),
                            (char *)xl_address(whole->state.items[i]->values) + held[i],
                            own->values->bytes);
        held[i] += own->values->bytes;
    }
}

static void shares_make_up_the_whole(void **state) {
    enum { SHARES = 3 };
    const trial *initial = start_trial(*state, (trial_settings){0});
    const trial *whole = start_trial(*state, (trial_settings){0});
    run_step(whole, whole->training);
    const xl_heap *heap = whole->variables->heap;
    const int64_t floats = whole->variables->parameter_floats;
    size_t *held = XL_NEW_ARRAY(test_arena, size_t, heap->state.count);
    xl_update_share share = {0};
    for (int i = 1; i <= SHARES; i++) {
        share = (xl_update_share){share.end, xl_nearest_cut(whole->updater, floats * i / SHARES)};
        const trial *part = start_trial(*state, (trial_settings){.share = &share});
        run_step(part, part->training);
        assert_same_bits(part, initial, 0, share.begin);
        assert_same_bits(part, whole, share.begin, share.end);
        assert_same_bits(part, initial, share.end, floats);
        check_state(part->variables->heap, heap, held);
    }
    for (int i = 0; i < heap->state.count; i++)
        assert_int_equal(held[i], xl_elements(heap->state.items[i]->shape) * sizeof(float));
}

static bool has_optimizer(const op_case *row) {
    return row->optimizer;
}

static void the_latch_freezes_weights_and_state(void **state) {
    const trial *stopped = start_trial(*state, (trial_settings){0});
    const trial *latched = start_trial(*state, (trial_settings){0});
    run_step(stopped, stopped->training);
    run_step(latched, latched->training);
    ((xl_control *)xl_address(latched->training->lowering.control))->frozen = 1;
    const xl_report *report = NULL;
    assert_ok(xl_launch_update(latched->updater, NULL, 1));
    assert_ok(xl_collect_step(latched->training, &report));
    assert_true(report->non_finite);
    assert_same_bits(latched, stopped, 0, stopped->variables->parameter_floats);
    const xl_heap *heap = stopped->variables->heap;
    for (int i = 0; i < heap->state.count; i++)
        assert_memory_equal(xl_address(latched->variables->heap->state.items[i]->values),
                            xl_address(heap->state.items[i]->values),
                            heap->state.items[i]->values->bytes);
}

static int count_calls(const char *optimizer) {
    const op_case row = {"", {5, 9}, "BatchNorm1d, LayerNorm", .optimizer = optimizer};
    return start_trial(&row, (trial_settings){0})->training->program.calls.count;
}

static void groups_share_their_optimizers_launch(void **state) {
    const int bare = count_calls(NULL);
    assert_int_equal(count_calls("AdamW"), bare + 1);
    assert_int_equal(count_calls("{_target_: AdamW, params: [{layer_type: LayerNorm, lr: 1}, "
                                 "{params: '*.bias', weight_decay: 0}]}"),
                     bare + 1);
    assert_int_equal(count_calls("{_target_: AdamW, params: [{ndim: 1, _target_: SGD}]}"),
                     bare + 2);
}

int run_updates_tests(void) {
    const struct CMUnitTest launches[] = {TEST(groups_share_their_optimizers_launch)};
    return run_on_cases("shares", shares_make_up_the_whole, updates_in_the_step) +
           run_on_cases("the latch", the_latch_freezes_weights_and_state, has_optimizer) +
           cmocka_run_group_tests(launches, NULL, NULL);
}

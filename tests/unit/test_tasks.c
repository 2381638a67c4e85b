// Checks what tasks make of a model's output, and that a composed loss equals a fused one.
#include "tests/unit/task_trial.h"

static void assert_reading(const char *task_yaml, const xl_samples *training, xl_array output,
                           const char *expected) {
    const xl_object *task = configure(&xl_task_kind, task_yaml);
    json_t *fields = xl_own_json(test_arena, json_object());
    ((const xl_task_type *)task->component)->interpret(task, training, &output, fields);
    char text[512] = "";
    json_dumpb(fields, text, sizeof text - 1, JSON_COMPACT | JSON_REAL_PRECISION(3));
    for (char *at = strchr(text, '"'); at; at = strchr(at, '"'))
        *at = '\'';
    assert_string_equal(text, expected);
}

static const float logits[] = {-1, 2, 2, 0.5f, 3, -4};

static xl_array output_of(xl_shape shape) {
    return (xl_array){XL_F32, shape, logits};
}

static void a_class_is_named_by_the_task_or_else_the_dataset(void **state) {
    const xl_samples named = {.classes = {(const char *[]){"x", "y", "z"}, 3}};
    const xl_array output = output_of(XL_SHAPE(3));
    assert_reading("Classification", NULL, output, "{'class':1,'probability':0.488}");
    assert_reading("Classification", &named, output, "{'class':1,'name':'y','probability':0.488}");
    assert_reading("{_target_: Classification, classes: [yes, no, 7]}", &named, output,
                   "{'class':1,'name':'no','probability':0.488}");
}

static void pixels_get_a_class_map(void **state) {
    assert_reading("Classification", NULL, output_of(XL_SHAPE(2, 1, 3)), "{'class_map':[[1,1,0]]}");
}

static void labels_are_the_positive_logits(void **state) {
    const char *task = "{_target_: Classification, loss: BCEWithLogitsLoss}";
    assert_reading(task, NULL, output_of(XL_SHAPE(1)), "{'labels':[]}");
    assert_reading(task, NULL, output_of(XL_SHAPE(2)),
                   "{'labels':[{'class':1,'probability':0.881}]}");
    assert_reading(task, NULL, output_of(XL_SHAPE(2, 3)), "{'masks':[[0,1,1],[1,1,0]]}");
}

static void regression_keeps_the_shape(void **state) {
    assert_reading("Regression", NULL, output_of(XL_SHAPE(3, 2)),
                   "{'values':[[-1.0,2.0],[2.0,0.5],[3.0,-4.0]]}");
    assert_reading("Regression", NULL, (xl_array){XL_F32, XL_SHAPE(1), &(float){NAN}},
                   "{'values':[null]}");
}

static void the_next_token_follows_the_last_position(void **state) {
    assert_reading("LanguageModeling", NULL, output_of(XL_SHAPE(3, 2)),
                   "{'token':0,'probability':0.999}");
}

static xl_array regression_metrics(const char *task) {
    op_case *row = XL_NEW(test_arena, op_case);
    *row = (op_case){"", {5, 3, 7}, "", .task = task, .targets = NUMBERS};
    const trial *run = start_trial(row, (trial_settings){.spare_rows = 2});
    run_step(run, run->evaluation);
    return read_metrics(run);
}

static void composed_means_equal_fused_ones(void **state) {
    enum { COMPOSED_AVERAGE, COMPOSED_LOSS };
    const xl_array composed = regression_metrics("{_target_: Regression, loss: ComposedSquares}");
    const xl_array fused = regression_metrics("Regression");
    const double loss = xl_array_value(&fused, 0);
    assert_true(loss > 1);
    assert_float_equal(xl_array_value(&composed, COMPOSED_AVERAGE), loss, 1e-5);
    assert_float_equal(xl_array_value(&composed, COMPOSED_LOSS), loss, 1e-5);
}

int run_tasks_tests(void) {
    const struct CMUnitTest tasks[] = {
        TEST(a_class_is_named_by_the_task_or_else_the_dataset),
        TEST(pixels_get_a_class_map),
        TEST(labels_are_the_positive_logits),
        TEST(regression_keeps_the_shape),
        TEST(the_next_token_follows_the_last_position),
        TEST(composed_means_equal_fused_ones),
    };
    return cmocka_run_group_tests(tasks, NULL, NULL);
}

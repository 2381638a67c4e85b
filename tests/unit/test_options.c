// Option tables: types, defaults, ranges and errors.
#include <math.h>

#include "core/options.h"
#include "core/registry.h"
#include "tests/unit/support.h"

typedef struct {
    xl_object object;
    int64_t count, seed;
    double rate, momentum;
    bool flag;
    int precision;
    const char *label;
    xl_integers padding;
    xl_numbers betas;
} sample;

static const xl_option options[] = {
    XL_INTEGER(sample, count, "How many", .range = XL_POSITIVE, .required = true),
    XL_INTEGER(sample, seed, ""),
    XL_NUMBER(sample, rate, "", .range = "(0, 1]", .fallback = "1e-3"),
    XL_NUMBER(sample, momentum, "", .fallback = "0.1", .nullable = true),
    XL_FLAG(sample, flag, "", .fallback = "true"),
    XL_CHOICE(sample, precision, "", .words = XL_WORDS("fp32 32", "bf16 bf16-mixed")),
    XL_TEXT(sample, label, ""),
    XL_INTEGERS(sample, padding, "", .length = 2, .range = "[0, 9]", .words = XL_WORDS("same")),
    XL_NUMBERS(sample, betas, "", .length = 2),
    {0},
};
static const xl_component section = {.name = "Sample", .size = sizeof(sample), .options = options};

static xl_status fill(const char *yaml, xl_object **object) {
    return xl_configure_section(test_arena, &section, parse_yaml(yaml), "sample", object);
}

static const sample *filled(const char *yaml) {
    xl_object *object = NULL;
    assert_ok(fill(yaml, &object));
    return (const sample *)object;
}

static void absent_options_take_their_defaults(void **state) {
    const sample *self = filled("count: 1");
    assert_true(self->rate == 1e-3 && self->momentum == 0.1 && self->flag);
    assert_int_equal(self->seed, XL_UNSET);
    assert_null(self->label);
    assert_int_equal(self->padding.count, 0);
}

static void null_unsets_only_a_nullable_option(void **state) {
    const sample *self = filled("{count: 1, rate: null, momentum: null}");
    assert_true(self->rate == 1e-3);
    assert_true(isnan(self->momentum));
}

static void the_table_decides_the_type(void **state) {
    const sample *self = filled("{count: 60_000, seed: 9223372036854775807, rate: '1', flag: Off, "
                                "precision: bf16-mixed, label: 007, betas: [.5, 1e-1]}");
    assert_int_equal(self->count, 60000);
    assert_int_equal(self->seed, INT64_MAX);
    assert_true(self->rate == 1 && !self->flag);
    assert_int_equal(self->precision, 1);
    assert_string_equal(self->label, "007");
    assert_true(self->betas.items[0] == 0.5 && self->betas.items[1] == 0.1);
    assert_int_equal(filled("count: 1e5")->count, 100000);
    assert_int_equal(filled("count: 010")->count, 10);
}

static void sizes_are_a_list_a_number_or_a_word(void **state) {
    assert_memory_equal(filled("{count: 1, padding: [1, 2]}")->padding.items, ((int64_t[]){1, 2}),
                        16);
    assert_memory_equal(filled("{count: 1, padding: 3}")->padding.items, ((int64_t[]){3, 3}), 16);
    assert_string_equal(filled("{count: 1, padding: same}")->padding.word, "same");
}

static void bad_values_name_their_line_and_remedy(void **state) {
    const char *const examples[][2] = {
        {"rate: 0", "test.yaml:2: sample.rate: 0 is out of range: choose a value in (0, 1]"},
        {"rate: 1.0001", "out of range"},
        {"rate: .nan", "expected a number"},
        {"momentum: 1e999", "expected a number"},
        {"seed: 1.5", "expected a whole number, not '1.5'"},
        {"seed: 0x10", "expected a whole number"},
        {"seed: 9223372036854775808", "expected a whole number"},
        {"seed: [1]", "not a list"},
        {"flag: maybe", "expected true or false"},
        {"precision: bf", "expected one of fp32, bf16"},
        {"padding: [1, 2, 3]", "expected 2 values, not 3"},
        {"padding: [1, -1]", "sample.padding.1: -1 is out of range"},
        {"betas: 0.9", "a list of 2 numbers"},
        {"momentun: 1", "test.yaml:2: sample: Sample has no option 'momentun'; did you mean"},
    };
    xl_object *object = NULL;
    for (int i = 0; i < XL_COUNT_OF(examples); i++)
        assert_refused(fill(xl_format(test_arena, "count: 1\n%s", examples[i][0]), &object),
                       examples[i][1]);
    assert_refused(fill("rate: 1", &object), "Sample needs 'count': How many");
}

static void components_are_found_by_name_or_python_path(void **state) {
    const xl_component *found = NULL;
    assert_ok(xl_find_component(test_arena, NULL, "torch.optim.AdamW", &found));
    assert_string_equal(found->name, "AdamW");
    const xl_kind *optimizer = found->kind;
    assert_refused(xl_find_component(test_arena, optimizer, "Linear", &found),
                   "there is no optimizer 'Linear'");
    assert_refused(xl_find_component(test_arena, NULL, "Lineer", &found), "did you mean 'Linear'");
}

int run_options_tests(void) {
    const struct CMUnitTest option_tables[] = {
        TEST(absent_options_take_their_defaults),
        TEST(null_unsets_only_a_nullable_option),
        TEST(the_table_decides_the_type),
        TEST(sizes_are_a_list_a_number_or_a_word),
        TEST(bad_values_name_their_line_and_remedy),
        TEST(components_are_found_by_name_or_python_path),
    };
    return cmocka_run_group_tests(option_tables, NULL, NULL);
}

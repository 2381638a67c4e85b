// The numbers of a table, and data that is read lazily.
#include <math.h>
#include <stdlib.h>

#include "core/random.h"
#include "tests/unit/support.h"
#include "worker/data/source/lazy.h"

static void assert_as_strtod(const char *text) {
    double value = NAN;
    const double expected = strtod(text, NULL);
    if (!xl_parse_decimal(text, (xl_number_marks){'.'}, &value) || value != expected ||
        signbit(value) != signbit(expected))
        fail_msg("%s was read as %a, not %a", text, value, expected);
}

static void numbers_are_the_nearest_doubles(void **state) {
    static const char *const hard[] = {"-0",
                                       ".5",
                                       "5.",
                                       "9007199254740993",
                                       "1e23",
                                       "4.9e-324",
                                       "18446744073709551616",
                                       "0.000000000000000000000123",
                                       "1e-400"};
    for (int i = 0; i < XL_COUNT_OF(hard); i++)
        assert_as_strtod(hard[i]);
    for (uint32_t i = 0; i < 100000; i++) {
        const xl_random_words words = xl_random_block((xl_draw){0}, i);
        const double value =
            ldexp((int32_t)words.v[0] + words.v[1] * 0x1p-32, (int)(words.v[2] % 160) - 110);
        char text[128];
        snprintf(text, sizeof text, i % 2 ? "%.*E" : "%.*f", (int)(words.v[3] % 22), value);
        assert_as_strtod(text);
        // Next to the middle between two doubles, where rounding twice goes wrong.
        snprintf(text, sizeof text, "%.19Lg", ((long double)value + nextafter(value, 0)) / 2);
        assert_as_strtod(text);
    }
}

static void anything_else_is_no_number(void **state) {
    static const char *const texts[] = {"",      "-",        ".",      "1.2x", "1e",  "e5",
                                        "1.2.3", "0x10",     "inf",    "nan",  "1 2", "12,34",
                                        "0,123", "1234,567", "1,234,", "--1"};
    double value = 0;
    for (int i = 0; i < XL_COUNT_OF(texts); i++)
        if (xl_parse_decimal(texts[i], (xl_number_marks){'.', ','}, &value))
            fail_msg("'%s' was read as %g", texts[i], value);
    assert_true(xl_parse_decimal("-1.234.567,5", (xl_number_marks){',', '.'}, &value));
    assert_true(value == -1234567.5);
}

static void only_a_mark_that_cannot_group_thousands_is_evidence(void **state) {
    assert_int_equal(xl_evident_decimal_mark("1,234"), 0);
    assert_int_equal(xl_evident_decimal_mark("-12.345"), 0);
    assert_int_equal(xl_evident_decimal_mark("0,234"), ',');
    assert_int_equal(xl_evident_decimal_mark("1234.567"), '.');
    assert_int_equal(xl_evident_decimal_mark("1,23"), ',');
}

static void a_lazy_array_has_the_fingerprint_of_the_converted_one(void **state) {
    const xl_shape shape = XL_SHAPE(50, 999);
    int16_t *values = XL_NEW_ARRAY(test_arena, int16_t, xl_elements(shape));
    for (int64_t i = 0; i < xl_elements(shape); i++)
        values[i] = (int16_t)(i % 1009);
    xl_array array = {XL_I16, shape, values};
    const xl_field field = xl_field_of(test_arena, XL_ONLY_INPUT, (xl_piece){{array}});
    xl_decoder decoder;
    xl_samples lazy = {0};
    assert_ok(xl_open_decoder(test_arena, &field, shape.size[0], &decoder));
    assert_ok(xl_read_lazily(test_arena, &decoder, NULL, &lazy));
    assert_ok(xl_array_to_f32(test_arena, &array, "the test"));
    assert_int_equal(xl_samples_fingerprint(&lazy), xl_samples_fingerprint(&(xl_samples){array}));
}

int run_tables_tests(void) {
    const struct CMUnitTest tables[] = {
        TEST(numbers_are_the_nearest_doubles),
        TEST(anything_else_is_no_number),
        TEST(only_a_mark_that_cannot_group_thousands_is_evidence),
        TEST(a_lazy_array_has_the_fingerprint_of_the_converted_one),
    };
    return cmocka_run_group_tests(tables, NULL, NULL);
}

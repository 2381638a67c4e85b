// Helpers that the unit tests share.
#include "tests/unit/support.h"

#include "core/random.h"
#include "core/yaml_io.h"

xl_arena *test_arena;

int open_test_arena(void **state) {
    test_arena = xl_arena_new();
    return 0;
}

int free_test_arena(void **state) {
    xl_arena_free(test_arena);
    return 0;
}

void assert_refused(xl_status status, const char *part_of_message) {
    assert_int_equal(status, XL_BAD_INPUT);
    if (!strstr(xl_error_message(), part_of_message))
        fail_msg("\"%s\" lacks \"%s\"", xl_error_message(), part_of_message);
}

xl_node *parse_yaml(const char *text) {
    xl_node *node = NULL;
    const xl_bytes bytes = {(const uint8_t *)text, strlen(text)};
    assert_ok(xl_parse_yaml(test_arena, bytes, (xl_origin){"test.yaml", 1}, &node));
    return node;
}

xl_object *configure(const xl_kind *kind, const char *yaml) {
    xl_object *object = NULL;
    assert_ok(xl_configure(test_arena, kind, parse_yaml(yaml), kind->name, &object));
    return object;
}

float uniform(uint32_t seed, uint32_t stream, int64_t index) {
    return xl_unit_interval(xl_random_word((xl_draw){seed, stream}, (uint32_t)index));
}

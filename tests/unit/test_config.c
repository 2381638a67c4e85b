// The config tree: reading YAML, overrides and references.
#include <stdlib.h>

#include "core/yaml_io.h"
#include "launcher/compose.h"
#include "tests/unit/support.h"

typedef struct {
    const char *yaml, *override;
    const char *expected; // the tree as `flow` writes it, or a part of the error
} example;

static const char *flow(const xl_node *node) {
    if (node->kind == XL_NULL || node->kind == XL_SCALAR)
        return node->kind == XL_NULL ? "~" : node->text;
    const bool mapping = node->kind == XL_MAPPING;
    const char *text = "";
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        text = xl_format(test_arena, "%s%s%s%s%s", text, i ? " " : "", mapping ? child->key : "",
                         mapping ? "=" : "", flow(child));
    }
    return xl_format(test_arena, mapping ? "{%s}" : "[%s]", text);
}

static xl_status compose(const example *given, xl_node **config) {
    const xl_bytes text = {(const uint8_t *)given->yaml, strlen(given->yaml)};
    XL_TRY(xl_parse_yaml(test_arena, text, (xl_origin){"test.yaml", 1}, config));
    if (given->override)
        XL_TRY(xl_apply_override(test_arena, *config, given->override));
    return xl_interpolate(test_arena, *config);
}

static void assert_examples(const example *examples, int count) {
    for (int i = 0; i < count; i++) {
        xl_node *config = NULL;
        assert_ok(compose(&examples[i], &config));
        assert_string_equal(flow(config), examples[i].expected);
    }
}

static void yaml_becomes_a_tree_of_text(void **state) {
    const example examples[] = {
        {"a: 1e-3\nb: [010, no]\nc: {d: x y}", NULL, "{a=1e-3 b=[010 no] c={d=x y}}"},
        {"a:\nb: null\nc: 'null'", NULL, "{a=~ b=~ c=null}"},
        {"a: &x [1, 2]\nb: *x", NULL, "{a=[1 2] b=[1 2]}"},
        {"a: &x {p: 1}\nb: {<<: *x}", NULL, "{a={p=1} b={p=1}}"},
        {"a: &x {p: 1}\nb: {p: 2, <<: *x}", NULL, "{a={p=1} b={p=2}}"},
        {"a: &x {p: 1}\nb: &y {p: 2}\nc: {<<: [*x, *y]}", NULL, "{a={p=1} b={p=2} c={p=1}}"},
    };
    assert_examples(examples, XL_COUNT_OF(examples));
}

static void overrides_replace_and_add(void **state) {
    const example examples[] = {
        {"a: {b: 1, c: 2}", "a.b=3", "{a={b=3 c=2}}"},
        {"a: 1", "b.c.d=[1, {e: 2}]", "{a=1 b={c={d=[1 {e=2}]}}}"},
        {"a: [{b: 1}, {b: 2}]", "a.1.b=null", "{a=[{b=1} {b=~}]}"},
        {"a: SGD", "a.lr=1", "{a={_target_=SGD lr=1}}"},
        {"a: 1", "a=x=y", "{a=x=y}"},
        {"a: &x {p: 1}\nb: *x", "b.p=2", "{a={p=1} b={p=2}}"},
        {"a: ???\nb: ${a}", "a=2", "{a=2 b=2}"},
    };
    assert_examples(examples, XL_COUNT_OF(examples));
}

static void references_are_resolved(void **state) {
    setenv("EXPLAUNCH_TEST_SET", "${a}", 1);
    unsetenv("EXPLAUNCH_TEST_UNSET");
    const example examples[] = {
        {"a: ${b}\nb: ${c.1}\nc: [1, 2]", NULL, "{a=2 b=2 c=[1 2]}"},
        {"a: {b: [1]}\nc: ${a}\nd: ${c.b[0]}", NULL, "{a={b=[1]} c={b=[1]} d=1}"},
        {"a: 1\nb: {a: 2, c: '${.a}-${..a}'}", NULL, "{a=1 b={a=2 c=2-1}}"},
        {"a: b\nb: 3\nc: ${${a}}", NULL, "{a=b b=3 c=3}"},
        {"a: \\${b}\nc: ${a}", NULL, "{a=${b} c=${b}}"},
        {"a: 1\nb: ${oc.env:EXPLAUNCH_TEST_SET}", NULL, "{a=1 b=${a}}"},
        {"a: 1\nb: ${oc.env:EXPLAUNCH_TEST_UNSET,${a}}", NULL, "{a=1 b=1}"},
        {"a: ${oc.env:EXPLAUNCH_TEST_UNSET,null}", NULL, "{a=~}"},
    };
    assert_examples(examples, XL_COUNT_OF(examples));
}

static void errors_name_their_place(void **state) {
    const example examples[] = {
        {"a: 1\nb: 2\na: 3", NULL, "test.yaml:3: "},
        {"a: 1\nb: *x", NULL, "test.yaml:2: "},
        {"a: 1\nb: &x [*x]", NULL, "test.yaml:2: "},
        {"a: 1\nb: ???", NULL, "test.yaml:2: b: must be given"},
        {"a: 1\nb:\n  c: ${a.x}", NULL, "test.yaml:3: b.c: ${a.x} names nothing"},
        {"a: ${b}\nb: ${a}", NULL, "references lead back"},
        {"a: {b: '${a}'}", NULL, "references lead back"},
        {"a: x${b", NULL, "test.yaml:1: a: a ${ is not closed"},
        {"a: [1]\nb: x${a}", NULL, "test.yaml:2: b: ${a} is not a single value"},
        {"a: ${eval:1}", NULL, "the only ones are oc.env and here"},
        {"a: ${oc.env:EXPLAUNCH_TEST_UNSET}", NULL, "has no EXPLAUNCH_TEST_UNSET"},
        {"a: 1", "a", "override 'a': write key=value"},
        {"a: 1", "a..b=1", "empty part"},
        {"a: [1]", "a.1=2", "no index of a list with 1 item"},
        {"a: {b: 1}\nc: ${a}", "c.b=2", "inside the reference"},
    };
    for (int i = 0; i < XL_COUNT_OF(examples); i++) {
        xl_node *config = NULL;
        assert_refused(compose(&examples[i], &config), examples[i].expected);
    }
}

static void references_that_multiply_are_refused(void **state) {
    const char *aliases = "k0: &k0 [x]\n";
    const char *references = aliases;
    for (int i = 0; i < 40; i++) {
        aliases = xl_format(test_arena, "%sk%d: &k%d [*k%d, *k%d]\n", aliases, i + 1, i + 1, i, i);
        references =
            xl_format(test_arena, "%sk%d: ['${k%d}', '${k%d}']\n", references, i + 1, i, i);
    }
    xl_node *config = NULL;
    assert_refused(compose(&(example){aliases}, &config), "test.yaml:");
    assert_refused(compose(&(example){references}, &config), "test.yaml:");
}

static void a_packed_tree_keeps_its_values_and_origins(void **state) {
    const xl_node *config = parse_yaml("a: [1, null, '']\nb:\n  c: {}\n  d: text");
    xl_bytes packed;
    assert_ok(xl_node_pack(test_arena, config, &packed));
    const xl_node *copy = xl_node_unpack(test_arena, packed);
    assert_string_equal(flow(copy), "{a=[1 ~ ] b={c={} d=text}}");
    const xl_origin origin = xl_node_child(xl_node_child(copy, "b"), "d")->origin;
    assert_string_equal(origin.source, "test.yaml");
    assert_int_equal(origin.line, 4);
}

int run_config_tests(void) {
    const struct CMUnitTest config[] = {
        TEST(yaml_becomes_a_tree_of_text),
        TEST(overrides_replace_and_add),
        TEST(references_are_resolved),
        TEST(errors_name_their_place),
        TEST(references_that_multiply_are_refused),
        TEST(a_packed_tree_keeps_its_values_and_origins),
    };
    return cmocka_run_group_tests(config, NULL, NULL);
}

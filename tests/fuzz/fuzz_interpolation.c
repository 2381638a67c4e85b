// The input is a YAML file with references.
#include "core/describe.h"
#include "core/yaml_io.h"
#include "launcher/compose.h"
#include "tests/fuzz/support.h"

// YAML has no way to spell this byte, so it can only come from the environment.
static const char secret[] = "\xff";

static void check_secret_is_hidden(const xl_node *node) {
    if (node->kind == XL_SCALAR)
        REQUIRE(!strstr(node->disclosed ? node->disclosed : node->text, secret));
    for (int i = 0; i < node->children.count; i++)
        check_secret_is_hidden(node->children.items[i]);
}

// A run's saved config must resolve to the values that it was written from.
static void check_saved_form(xl_arena *arena, const json_t *values) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream && xl_write_yaml(stream, values) == XL_OK && fclose(stream) == 0);
    xl_arena_defer(arena, free, text);
    xl_node *saved = yaml_of(arena, text);
    REQUIRE(xl_interpolate(arena, saved) == XL_OK);
    REQUIRE(json_equal(values, xl_own_json(arena, xl_node_json(saved))));
}

void fuzz(xl_arena *arena, xl_bytes input) {
    setenv("SECRET", secret, 0);
    setenv("EMPTY", "", 0);
    xl_node *config = NULL;
    if (!accepted(xl_parse_yaml(arena, input, (xl_origin){"fuzz.yaml", 1}, &config)) ||
        config->kind != XL_MAPPING)
        return;
    const bool trains = !xl_node_child(config, "inference");
    if (!accepted((trains ? xl_interpolate : xl_interpolate_for_inference)(arena, config)))
        return;
    check_tree(config);
    if (!xl_node_child(config, "record_env"))
        check_secret_is_hidden(config);
    const json_t *values = xl_own_json(arena, xl_node_json(config));
    const char *text = xl_json_text(arena, values); // empty if it holds the secret
    if (*text && strlen(text) < 1 << 14 && !strstr(text, "${oc.env:"))
        check_saved_form(arena, values);
}

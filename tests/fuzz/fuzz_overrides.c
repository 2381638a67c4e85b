// The input is a command line's overrides, with a NUL after each.
#include "launcher/compose.h"
#include "tests/fuzz/support.h"

static const char base[] =
    "{seed: 0, name: ~, task: Classification, lr: '\?\?\?', same: '${model}',"
    " model: {_target_: Sequential, layers: [ReLU, {out: [1, 2]}]},"
    " rate: 'uniform(0, 1)', loop: '${loop}', text: 'a${seed}'}";

static void apply(xl_arena *arena, xl_node *config, const char *text) {
    xl_override override;
    if (!accepted(xl_parse_override(arena, text, &override)))
        return;
    const xl_node *before = xl_node_at(arena, config, override.key);
    if (!accepted(xl_change_value(arena, config, &override)))
        return;
    const xl_node *after = xl_node_at(arena, config, override.key);
    if (override.action == XL_OVERRIDE_DELETE)
        REQUIRE(before && after != before);
    else
        REQUIRE(override.action == XL_OVERRIDE_SET ? after == override.value : after != NULL);
}

void fuzz(xl_arena *arena, xl_bytes input) {
    xl_node *config = yaml_of(arena, base);
    while (input.size > 0)
        apply(arena, config, take_text(arena, &input));
    check_tree(config);
    if (!accepted(xl_fill_open_values(arena, &(xl_point){.draws = true}, config, "")))
        return;
    check_tree(config);

    // Other ranks get the same tree.
    xl_bytes sent;
    xl_bytes again;
    REQUIRE(xl_node_pack(arena, config, &sent) == XL_OK);
    REQUIRE(xl_node_pack(arena, xl_node_unpack(arena, sent), &again) == XL_OK);
    REQUIRE(sent.size == again.size && memcmp(sent.data, again.data, sent.size) == 0);
}

// The input is a config, a file of its group `model`, and overrides, with a NUL after each.
#include "core/describe.h"
#include "core/disclose.h"
#include "launcher/compose.h"
#include "tests/fuzz/support.h"
#include "worker/task/experiment.h"

static void check_point(xl_arena *arena, char *const *arguments, xl_point *point) {
    xl_node *config = NULL;
    if (!accepted(xl_compose_config(arena, arguments, point, &config)) ||
        !accepted(xl_interpolate(arena, config)))
        return;
    check_tree(config);
    xl_node_remove(config, "plugins"); // which would load any library that the input names
    const xl_experiment *experiment = NULL;
    if (!accepted(xl_configure_experiment(arena, config, &experiment)))
        return;
    json_t *identity = xl_own_json(arena, json_object());
    REQUIRE(xl_collect_identity(arena, &experiment->object, "", identity) == XL_OK);
    REQUIRE(*xl_json_text(arena, xl_disclose(arena, &experiment->object)));
}

void fuzz(xl_arena *arena, xl_bytes input) {
    XL_LIST(char *) arguments = {0};
    const char *path = write_file(arena, "config.yaml", bytes_of(take_text(arena, &input)));
    write_file(arena, "model/small.yaml", bytes_of(take_text(arena, &input)));
    XL_PUSH(arena, arguments, (char *)path);
    while (input.size > 0)
        XL_PUSH(arena, arguments, take_text(arena, &input));
    XL_PUSH(arena, arguments, NULL);
    xl_point first = {0};
    xl_point second;
    check_point(arena, arguments.items, &first);
    if (xl_next_grid_point(arena, &first, &second))
        check_point(arena, arguments.items, &second);
    if (first.picks.count > 0)
        check_point(arena, arguments.items, &(xl_point){.draws = true});
}

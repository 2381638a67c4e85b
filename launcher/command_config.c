// `explaunch config` and `explaunch space`.
#include "collectives/world.h"
#include "core/describe.h"
#include "core/log.h"
#include "core/yaml_io.h"
#include "launcher/config_keys.h"
#include "launcher/share_config.h"

enum { MAX_BRANCHES = 2000 };

static xl_status print_yaml(const json_t *config) {
    XL_TRY(xl_write_yaml(stdout, config));
    if (fflush(stdout) != 0 || ferror(stdout))
        return xl_fail_errno(XL_FAILED, "cannot write the config");
    return XL_OK;
}

static xl_status print_composed(const xl_invocation *invocation) {
    xl_node *config = NULL;
    XL_TRY(xl_resolve_command(invocation, &config));
    return print_yaml(xl_own_json(invocation->arena, xl_node_json(config)));
}

static xl_status print_keys(const xl_invocation *invocation) {
    xl_node *config = NULL;
    XL_TRY(xl_compose_command(invocation, &(xl_point){0}, &config));
    xl_log_config_keys(invocation->arena, config);
    return XL_OK;
}

xl_status xl_command_config(const xl_invocation *invocation) {
    xl_arena *arena = invocation->arena;
    XL_LIST(char *) kept = {0};
    xl_status (*print_unchecked)(const xl_invocation *) = NULL;
    for (char *const *argument = invocation->arguments; *argument; argument++)
        if (strcmp(*argument, "--composed") == 0)
            print_unchecked = print_composed;
        else if (strcmp(*argument, "--keys") == 0)
            print_unchecked = print_keys;
        else
            XL_PUSH(arena, kept, *argument);
    XL_PUSH(arena, kept, NULL);
    xl_invocation plain = *invocation;
    plain.arguments = kept.items;
    const bool prints = xl_world()->rank == 0;
    if (print_unchecked)
        return xl_world_agree(prints ? print_unchecked(&plain) : XL_OK);
    const xl_experiment *experiment = NULL;
    XL_TRY(xl_share_experiment(&plain, &experiment));
    json_t *config = xl_own_json(arena, xl_describe(&experiment->object));
    return xl_world_agree(prints ? print_yaml(config) : XL_OK);
}

typedef struct {
    XL_LIST(xl_point) points; // one for each option of each choice, since any may open more
    json_t *listed;
} survey;

static void list_dimension(xl_arena *arena, survey *self, const xl_point *point, int number) {
    const xl_dimension *each = &point->picks.items[number].dimension;
    const char *line = xl_format(arena, "%s: %s", each->path, each->text);
    if (json_object_get(self->listed, line))
        return;
    json_object_set_new_nocheck(self->listed, line, json_true());
    const char *size = each->count ? xl_format(arena, "%lld value%s", (long long)each->count,
                                               each->count == 1 ? "" : "s")
                                   : "continuous";
    xl_log("%-50s  # %s, from %s%s", line, size, each->origin.source,
           each->origin.line ? xl_format(arena, ":%d", each->origin.line) : "");
    for (int i = 1; each->options && i < each->count && self->points.count < MAX_BRANCHES; i++)
        XL_PUSH(arena, self->points, xl_branch_point(arena, point, number, i));
}

static xl_status list_space(const xl_invocation *invocation) {
    xl_arena *arena = invocation->arena;
    survey self = {.listed = xl_own_json(arena, json_object())};
    XL_PUSH(arena, self.points, {0});
    for (int i = 0; i < self.points.count; i++) {
        xl_point point = self.points.items[i];
        xl_node *config = NULL;
        XL_TRY(xl_compose_command(invocation, &point, &config));
        for (int number = 0; number < point.picks.count; number++)
            list_dimension(arena, &self, &point, number);
    }
    if (json_object_size(self.listed) == 0)
        xl_log("No value is open: write choice(a, b), range(a, b), uniform(a, b) or "
               "loguniform(a, b) for one");
    return XL_OK;
}

xl_status xl_command_space(const xl_invocation *invocation) {
    return xl_world_agree(xl_world()->rank == 0 ? list_space(invocation) : XL_OK);
}

// Reading the command line's config, and `explaunch config`.
#include "collectives/world.h"
#include "core/describe.h"
#include "core/yaml_io.h"
#include "launcher/commands.h"
#include "launcher/compose.h"

static xl_status compose_and_pack(const xl_invocation *invocation, xl_bytes *packed) {
    if (!invocation->arguments[0])
        return xl_fail(XL_BAD_INPUT, "name a config file; `explaunch help` shows the commands");
    xl_node *config = NULL;
    XL_TRY(xl_compose_config(invocation->arena, invocation->arguments, &config));
    return xl_node_pack(invocation->arena, config, packed);
}

static xl_status check_same_plugins(xl_arena *arena, const xl_experiment *experiment) {
    const uint64_t mine = experiment->plugins.fingerprint;
    uint64_t *all = NULL;
    XL_TRY(xl_world_gather(arena, &mine, sizeof mine, (void **)&all));
    for (int rank = 1; rank < xl_world()->size; rank++)
        if (all[rank] != all[0])
            return xl_world_fail_together(xl_fail_option(
                experiment, "plugins",
                "rank %d loads other libraries than rank 0: give every host the same files", rank));
    return XL_OK;
}

xl_status xl_share_experiment(const xl_invocation *invocation, const xl_experiment **experiment) {
    xl_arena *arena = invocation->arena;
    xl_bytes packed = {0};
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? compose_and_pack(invocation, &packed) : XL_OK));
    XL_TRY(xl_world_broadcast(arena, &packed));
    XL_TRY(
        xl_world_agree(xl_configure_experiment(arena, xl_node_unpack(arena, packed), experiment)));
    return (*experiment)->plugins.paths.count ? check_same_plugins(arena, *experiment) : XL_OK;
}

xl_status xl_command_config(const xl_invocation *invocation) {
    const xl_experiment *experiment = NULL;
    XL_TRY(xl_share_experiment(invocation, &experiment));
    json_t *config = xl_own_json(invocation->arena, xl_describe(&experiment->object));
    xl_status status = xl_world()->rank == 0 ? xl_write_yaml(stdout, config) : XL_OK;
    if (status == XL_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = xl_fail_errno(XL_FAILED, "cannot write the config");
    return xl_world_agree(status);
}

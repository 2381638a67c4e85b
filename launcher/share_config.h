// Rank 0 composes a config, with its environment, and every rank takes the experiment from that.
#pragma once

#include "launcher/commands.h"
#include "launcher/point.h"

// The composed tree, with its references not yet resolved.
xl_status xl_compose_command(const xl_invocation *invocation, xl_point *point, xl_node **config);
// Opens the batch job's record, and counts the configs that an earlier launch left in it.
xl_status xl_recall_job(const xl_invocation *invocation, bool is_sweep, int *configs);
// The resolved tree of a command that takes no open values.
xl_status xl_resolve_command(const xl_invocation *invocation, xl_node **config);
// A resolved tree, with the secrets that other ranks must keep too.
xl_status xl_pack_config(xl_arena *arena, xl_node *config, xl_bytes *packed);
xl_node *xl_unpack_config(xl_arena *arena, xl_bytes packed);

// Collective. Checks the config on every rank, and sets the log's level from it.
xl_status xl_accept_experiment(xl_arena *arena, const xl_node *config,
                               const xl_experiment **experiment);
// What `print_config` and `logging: debug` ask for.
void xl_log_config(xl_arena *arena, const xl_experiment *experiment);

// Which run is this? The settings and data that decide the result, and nothing else.
#pragma once

#include "worker/task/session.h"

// Collective, and fails if the ranks see different data. Gives a flat object with dotted keys.
xl_status xl_identify_run(const xl_session *session, json_t **identity);
const char *xl_identity_hash(xl_arena *arena, const json_t *identity);
// `value` is NULL for a default.
const char *xl_setting_text(xl_arena *arena, const json_t *value);
// One indented line for each key that differs; empty if none does.
const char *xl_identity_changes(xl_arena *arena, json_t *before, json_t *now);

// The same, apart from max_epochs and max_steps.
const char *xl_changes_besides_limits(xl_arena *arena, json_t *before, json_t *now);
// The same, for only what decides which samples datamodule.split gives to training.
const char *xl_changes_to_split(xl_arena *arena, json_t *before, json_t *now);
// Those changes for a datamodule that has no identity yet. Reads the data.
xl_status xl_read_changes_to_split(xl_arena *arena, const xl_datamodule *data, json_t *before,
                                   const char **changes);

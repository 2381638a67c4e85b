// What may be stored or sent of a config and of a run's identity: nothing from the environment.
#pragma once

#include "core/component.h"

// As xl_describe, with ${oc.env:NAME} in place of each value from the environment. Everything that
// leaves the process takes its settings from here. The arena owns the reference.
json_t *xl_disclose(xl_arena *arena, const xl_object *object);

// Replaces each setting of `identity` that came from the environment with a digest of it. `config`
// is the object that the keys start from.
void xl_conceal_identity(xl_arena *arena, const xl_object *config, json_t *identity);
// A copy with the values back in place, for hashing. The arena owns the reference.
json_t *xl_reveal_identity(xl_arena *arena, const json_t *identity);
// Whether two values of an identity's `key` are the same, concealed or not. Either may be NULL.
bool xl_same_setting(xl_arena *arena, const char *key, const json_t *a, const json_t *b);

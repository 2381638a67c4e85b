// Values taken from the environment. In logs and records, ${oc.env:NAME} stands for each.
#pragma once

#include "core/node.h"

// For the rest of the process. Only the main thread may call it.
void xl_keep_secret(const char *name, const char *value);
// All of them as a mapping from name to value, to send to other ranks.
xl_node *xl_list_secrets(xl_arena *arena);

// `text` with each value replaced. A short one counts only as a whole word, and a short number only
// in quotes, since any other number may have the same digits.
const char *xl_without_secrets(xl_arena *arena, const char *text);
// Whether `text` starts with what stands for one of them.
bool xl_starts_with_secret_name(const char *text);

// The one registry of components, of every kind.
#pragma once

#include "core/component.h"

// The descriptor must outlive the program's use of it.
xl_status xl_register(const xl_component *component);
// `find` is asked for each name of that kind that is not registered. It sets the component, fails
// with the reason why there is none, or does neither. One kind may have such a function.
void xl_register_unlisted(const xl_kind *kind,
                          xl_status (*find)(const char *name, const xl_component **component));
// Kind by kind, each in order of registration; NULL past the end.
const xl_component *xl_registered(int index);
const char *xl_registered_names(xl_arena *arena, const xl_kind *kind);

// A Python path, such as torch.optim.AdamW, names the same thing as its last part.
bool xl_names_component(const char *target, const xl_component *component);
// `kind` may be NULL for any. The error suggests a name.
xl_status xl_find_component(xl_arena *arena, const xl_kind *kind, const char *target,
                            const xl_component **component);

// The option tables as text for people.
#pragma once

#include "core/component.h"

const char *xl_kind_name(const xl_component *component);
// What an option that holds no component takes: "2 numbers in [0, 1)".
const char *xl_value_text(xl_arena *arena, const xl_option *option);
// Prints docs/components.md.
void xl_print_reference(xl_arena *arena);

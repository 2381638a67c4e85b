// Registers the components that ship with the program.
#pragma once

#include "core/status.h"

xl_status xl_register_builtins(void);

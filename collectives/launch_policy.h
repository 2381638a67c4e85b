// Whether mpirun bound this rank by default, or because the user or the site said how.
#pragma once

// Before xl_world_start. With Open MPI 5, only xl_binding_proved_chosen can settle it.
bool xl_binding_may_be_default(void);
// After xl_world_start, for a binding that may have been the default.
bool xl_binding_proved_chosen(void);

// The console and its copy in train.log. Silent on every rank but the one that enables it.
#pragma once

#include <stdio.h>

#include "core/status.h"

void xl_log_enable(void);
// Copies the lines so far, and later ones, to `file`. NULL stops that.
void xl_log_copy_to(FILE *file);

XL_PRINTF(1) void xl_log(const char *format, ...);
// Goes to standard error, whether or not this rank is enabled.
void xl_log_error(const char *message);

// The terminal's width, or 0 when the output ends up in a file or a pipe.
int xl_log_columns(void);
// Shows a line that the next output replaces. Only for terminals; never copied.
void xl_log_transient(const char *line);

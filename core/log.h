// The console and its copy in train.log. Silent on every rank but the one that enables it. Any
// thread may write, and values from the environment are replaced on the way: see secrets.h.
#pragma once

#include <stdio.h>

#include "core/status.h"

typedef enum { XL_LOG_DEBUG, XL_LOG_INFO, XL_LOG_WARNING, XL_LOG_ERROR } xl_log_level;

void xl_log_enable(void);
// The least that the console shows. The copy also gets all that is hidden, down to XL_LOG_INFO.
void xl_log_set_level(xl_log_level least, bool hide_warnings);
// Leaves only errors on the console, whatever the level, until it is called with false.
void xl_log_mute(bool muted);
// Copies the lines so far, and later ones, to `file`. NULL stops that and forgets the lines so far.
void xl_log_copy_to(FILE *file);

XL_PRINTF(1) void xl_debug(const char *format, ...);
XL_PRINTF(1) void xl_log(const char *format, ...);
// Goes to standard error, after "explaunch: warning: ".
XL_PRINTF(1) void xl_warn(const char *format, ...);
// Goes to standard error, whether or not this rank is enabled.
void xl_log_error(const char *message);

// The terminal's width, or 0 when the output ends up in a file or a pipe, or is not shown.
int xl_log_columns(void);
// Shows a line that the next output replaces. Only for terminals; never copied.
void xl_log_transient(const char *line);

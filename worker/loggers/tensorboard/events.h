// Writes the records of a TensorBoard event file. Times are Unix seconds, and `arena` is scratch.
#pragma once

#include <stdio.h>

#include "worker/loggers/logger.h"

// Comes first. Tells a TensorBoard that is watching to forget the folder's earlier files.
void xl_write_event_header(xl_arena *arena, FILE *file, double time);
void xl_write_scalars_event(xl_arena *arena, FILE *file, const xl_row *row);
void xl_write_text_event(xl_arena *arena, FILE *file, double time, const char *tag,
                         const char *markdown);
void xl_write_session_start_event(xl_arena *arena, FILE *file, double time, json_t *parameters);
void xl_write_session_end_event(xl_arena *arena, FILE *file, double time, bool succeeded);

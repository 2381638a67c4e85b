// Reading and writing whole files.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "core/arena.h"

// Plugin API:

typedef struct {
    const uint8_t *data;
    size_t size;
} xl_bytes;

// Internal:

bool xl_starts_with(xl_bytes contents, const char *mark);

bool xl_file_exists(const char *path);
// Joins a relative path to the working directory. The path need not exist.
const char *xl_absolute_path(xl_arena *arena, const char *path);
// Without links, or as it is if it does not exist.
const char *xl_real_path(xl_arena *arena, const char *path);
// Makes or moves a symbolic link in one step. False where the file system has no links.
bool xl_replace_link(const char *link, const char *target);
xl_status xl_make_folders(const char *path);

// Plugin API:

// Read-only, and valid until the arena is freed.
xl_status xl_map_file(xl_arena *arena, const char *path, xl_bytes *contents);
// The same, but a file of up to 256 MiB is copied, so that rewriting it cannot disturb the run.
xl_status xl_load_file(xl_arena *arena, const char *path, xl_bytes *contents);
// For small files, which may be pipes. Adds a NUL after the contents.
xl_status xl_read_file(xl_arena *arena, const char *path, size_t limit, xl_bytes *contents);
xl_status xl_read_gzip(xl_arena *arena, const char *path, xl_bytes *contents);

// Internal:

// fsync, which the watchdog takes for saving. False sets errno.
bool xl_sync_file(int file);
// Has `write` fill a temporary file, then syncs and renames it: `path` is never seen half written.
// Write errors on the stream are detected here.
typedef xl_status xl_file_writer(FILE *file, const void *contents);
xl_status xl_replace_file(const char *path, xl_file_writer *write, const void *contents);

// Finds the pictures in a folder and in those below it.
#pragma once

#include <limits.h>

#include "worker/data/files/catalogue.h"

// The files that a listing leaves out, other than hidden ones. Several threads may share it.
typedef struct {
    bool takes_other_formats; // such as GIF, which are otherwise listed in order to be refused
    int64_t count;
    char first[PATH_MAX]; // in sorted order
} xl_unused_files;

// Whether its content is a JPEG or PNG image.
bool xl_holds_picture(const char *path);
// Also if it is of a format that cannot be decoded.
bool xl_is_named_as_picture(const char *path);
// The names of the folders directly in `root`, sorted.
xl_status xl_list_folders(xl_arena *arena, const char *root, xl_texts *folders,
                          xl_unused_files *unused);
// Fills the group's samples, in torchvision's order.
xl_status xl_list_pictures(const char *folder, xl_group *group, xl_unused_files *unused);
void xl_log_unused_files(const xl_unused_files *unused);

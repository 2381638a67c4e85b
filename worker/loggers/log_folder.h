// Where a logger that writes files puts them.
#pragma once

#include "worker/loggers/logger.h"

// The first member of such a logger's state.
typedef struct {
    xl_logger logger;
    const char *save_dir, *name, *version;
} xl_file_logger;

#define XL_FILE_LOGGER_OPTIONS                                                                  \
    XL_PATH(xl_file_logger, save_dir,                                                           \
            "Writes to SAVE_DIR/NAME/VERSION; to the run's loggers/LABEL if left out"),         \
        XL_TEXT(xl_file_logger, name,                                                           \
                "A folder under save_dir; the experiment's name if left out"),                  \
        XL_TEXT(                                                                                \
            xl_file_logger, version,                                                            \
            "A number N for version_N, or a folder's name; the first free number if left out"), \
        XL_LOGGER_OPTIONS(15)

// The same folder in each launch, and never one that another run writes to.
xl_status xl_claim_log_folder(const xl_file_logger *self, xl_tracking *tracking, const char **path);

// Writes what a run folder holds from the start. Only rank 0 calls it.
#pragma once

#include "worker/run/run_folder.h"
#include "worker/task/session.h"

// What each rank tells rank 0 about itself.
typedef struct {
    char host[256];
    char device[128];
    int threads;
} xl_rank_info;

// run.json, config.yaml, hparams.json, the record of inputs, and the start of train.log.
xl_status xl_write_run_header(const xl_run_folder *folder, const xl_session *session,
                              const xl_rank_info *ranks);

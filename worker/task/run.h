// A run in progress on this rank.
#pragma once

#include "worker/checkpoint/saver.h"
#include "worker/run/recorder.h"
#include "worker/task/requests.h"

struct xl_run {
    xl_session *session;
    const xl_run_folder *folder; // NULL on every rank but 0
    const char *shelf;           // the folder's checkpoints
    bool is_open;                // this launch has marked the folder as running
    xl_recorder *recorder;
    xl_saver *saver;
    xl_requests requests;
    double started;   // the launch, by xl_seconds
    int64_t pause_at; // a step; INT64_MAX for none

    int64_t first_step; // of this launch
    int64_t step;       // updates launched
    bool has_unsaved_work;
    int64_t validated_step; // the latest
    bool ended_early;       // by a callback
};

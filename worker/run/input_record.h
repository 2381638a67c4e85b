// What a run keeps about its data, so that its model can be used without that data.
#pragma once

#include "worker/run/run_folder.h"
#include "worker/task/session.h"

typedef struct {
    xl_shape stored, transformed; // one sample, before and after the transforms
    bool is_image;                // stored as 0..255, which stand for 0..1
    bool is_tokens;
    xl_texts classes;
    json_t *fitted; // to the training data; may be NULL
} xl_input_record;

// The loader whose samples and transforms new inputs follow: `val` if there is one.
const xl_loader *xl_loader_for_new_inputs(const xl_experiment *experiment);
// Where the loader's dataset keeps the name of its tokenizer; NULL if it has no such option.
const char **xl_tokenizer_setting(const xl_loader *loader);

// A new reference, and the names in one.
json_t *xl_classes_json(xl_texts classes);
xl_texts xl_classes_from_json(xl_arena *arena, const json_t *names);

// Of a session that is compiled for training.
xl_status xl_make_input_record(const xl_session *session, xl_input_record *record);
// inputs.json, and a copy of the tokenizer.json if there is one.
xl_status xl_save_input_record(const xl_run_folder *folder, const xl_session *session);
// Also points the experiment's datasets at the run's copy of the tokenizer.
xl_status xl_load_input_record(const xl_run_folder *folder, const xl_experiment *experiment,
                               xl_input_record *record);

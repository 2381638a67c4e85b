// A model with its weights, and the things that can be done with one.
#pragma once

#include "worker/run/input_record.h"

typedef struct {
    const xl_experiment *experiment;
    const xl_weights *weights;
    const char *checkpoint; // how they were chosen: "last", "weights" (the config's) or "file"
    xl_input_record inputs; // zeroed if there is no run to have kept it
    json_t *identity;       // of a run folder that was named, and so may not match the settings
    xl_device *device;
    FILE *results;
} xl_trained_model;

// Lifts the refusals that only serve to keep a new run from a mistake: of a column of ids, and of
// pictures in other formats. A run may have been trained beside those.
void xl_accept_data_as_trained(const xl_datamodule *data);

// A loader called `name` that reads the image folder or the CSV file at `path` as `like` reads its
// own, but with chance turned off.
xl_status xl_loader_of_other_data(xl_arena *arena, const xl_loader *like, const char *name,
                                  const char *path, const xl_loader **result);
// For a loader that was not the run's. Its scores would hide that Normalize has been forgotten.
xl_status xl_check_normalized_alike(const xl_loader *train, const xl_loader *loader);
// Collective. Writes one JSON object: the loader's metrics, and which weights gave them.
xl_status xl_evaluate(const xl_trained_model *model, const xl_loader *loader);

// The rest need one rank only.

// Writes a JSON line for each sample of the files and folders or, unless it is NULL, the .npy or
// .csv file `output`.
xl_status xl_predict(const xl_trained_model *model, xl_texts files, int64_t top_k,
                     const char *output);

typedef struct {
    const char *prompt;
    const char *tokenizer; // NULL for the run's
    int64_t max_new_tokens;
    double temperature, top_p;
    int64_t top_k, seed, context; // each may be XL_UNSET
} xl_generation;

// Writes the prompt and its continuation as they come.
xl_status xl_generate(const xl_trained_model *model, const xl_generation *settings);

// What those share.

// The classes of the run that made the weights, and what it fitted, where those are known. The
// `stored` shape is set too, if it fitted anything to its inputs.
xl_status xl_recall_from_weights(const xl_trained_model *model, xl_input_record *record);
// Whether the model's `num_classes` has yet to be inferred from the training data.
bool xl_lacks_class_count(const xl_trained_model *model);
// The run's record, or one made from the data if there is no run, with what the weights recall. If
// they recall enough, no data is read, and `transformed` has no dimensions.
xl_status xl_expected_inputs(const xl_trained_model *model, xl_input_record *record);
// Launches the step's next ticket, and waits for it.
xl_status xl_run_step(xl_step *step);
xl_status xl_flush_results(FILE *results);

// What a batch job started with, kept so that it goes on with the same configs and folder when it
// is requeued, whatever has become of the config's files. For rank 0, and a no-op outside a job.
#pragma once

#include "core/json.h"
#include "core/node.h"

// `arguments` is the config's path and its overrides. Sets `count` to the configs that an earlier
// launch of this job recorded for them: none, a run's, or one for each trial of a sweep.
xl_status xl_open_job_record(xl_arena *arena, char *const *arguments, bool is_sweep, int *count);
// No URL's user and password are recorded. This puts back those that `current` has.
void xl_recall_job_credentials(const xl_node *current);
xl_node *xl_recorded_config(xl_arena *arena, int number);
// Those that xl_add_job_config was given. The record keeps the reference.
json_t *xl_recorded_values(int number);

// Copies a composed config, with a trial's open values or NULL. Its references must not have been
// resolved, so that they follow each launch's environment and none of that is stored.
void xl_add_job_config(const xl_node *config, json_t *values);
// Writes the record, once the job can go on from `folder` and, unless it is NULL, the `source` that
// trials branch from. Only the first call counts, so a sweep's comes before those of its trials.
void xl_save_job_record(const char *name, const char *folder, const char *source);
// For a job that is finished.
void xl_remove_job_record(void);

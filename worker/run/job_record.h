// What a batch job started with, kept so that it goes on with the same config and run folder when
// it is requeued, whatever has become of the config's files. For rank 0, and a no-op outside a job.
#pragma once

#include "core/node.h"

// `arguments` is the config's path and its overrides. If an earlier launch of this job left a
// record of them, sets `config` to it.
xl_status xl_recall_job_config(xl_arena *arena, char *const *arguments, xl_node **config);
// Otherwise, takes a copy of the composed config. Its references must not have been resolved, so
// that they follow each launch's environment and none of that is stored.
void xl_copy_job_config(const xl_node *config);
// Writes the record, once the run can go on from its folder alone.
void xl_save_job_record(const char *name, const char *folder);
// For a run that is finished.
void xl_remove_job_record(void);

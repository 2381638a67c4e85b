// What the console shows before the first step.
#pragma once

#include "worker/run/run_files.h"

void xl_log_layers(const xl_session *session);
void xl_log_summary(const xl_session *session, const xl_rank_info *ranks, const char *folder);
// The table at the end, from the latest value of each figure.
void xl_log_results(const xl_session *session, const json_t *figures);

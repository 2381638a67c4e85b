// loggers.json: what all loggers of a run need to know of its earlier launches.
#pragma once

#include "worker/run/run_folder.h"

#define XL_LEDGER "loggers.json"

// A new one if the folder has none that can be read. The folder's arena owns it.
json_t *xl_read_ledger(const xl_run_folder *folder);
// Splits the contents of hparams.json. The first call fixes the parameters; a setting that differs
// from them later is a tag from then on.
void xl_sort_settings(json_t *ledger, json_t *settings, json_t *tags);
// The launch keeps `first_row` rows of metrics.jsonl, and their `time` counts from Unix `origin`.
void xl_add_launch(json_t *ledger, int64_t first_row, double origin);

json_t *xl_ledger_parameters(const json_t *ledger);
double xl_ledger_start(const json_t *ledger);
int64_t xl_count_launches(const json_t *ledger);
// How many of the first `rows` rows, as they were after that many launches, are still there.
int64_t xl_surviving_rows(const json_t *ledger, int64_t launches, int64_t rows);
// Rows from before the first launch with a logger get the run's start.
double xl_unix_time_of_row(const json_t *ledger, int64_t row, double time);

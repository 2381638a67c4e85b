// The parts of `explaunch report`.
#pragma once

#include "worker/run/run_folder.h"

typedef struct {
    xl_run_folder folder;
    const char *name; // the shortest end of its path that tells it from the others
    json_t *hparams;
    xl_bytes metrics; // whole lines only
    json_t *results;  // the last row of each phase, merged
} xl_reported_run;
typedef XL_LIST(xl_reported_run) xl_reported_runs;

// Adds the run in the folder `path`, or else those below it. A run is added once.
xl_status xl_add_reported_runs(xl_arena *arena, const char *path, xl_reported_runs *runs);
void xl_name_reported_runs(xl_reported_runs runs);
// An object from each figure's name to its [step, value] points, thinned to a page's resolution.
xl_status xl_read_curves(const xl_reported_run *run, json_t *curves);

typedef struct {
    const char *title;
    xl_texts columns;
    int first_result; // the columns from here on hold numbers
    XL_LIST(xl_texts) rows;
} xl_report_table;
typedef XL_LIST(xl_report_table) xl_report_tables;

// One row for each run and then, if some differ only in their seed, one for each such group.
xl_report_tables xl_compare_runs(xl_arena *arena, xl_reported_runs runs);

void xl_print_tables(xl_arena *arena, xl_report_tables tables);
xl_status xl_write_report_page(xl_arena *arena, const char *path, xl_reported_runs runs,
                               xl_report_tables tables);

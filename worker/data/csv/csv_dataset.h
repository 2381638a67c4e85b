// What prediction needs of CSVDataset.
#pragma once

#include "worker/data/source/source.h"

extern const xl_dataset_type xl_csv_dataset;

// Adds the features of the file at `path` to `input`, reading it with the options of `dataset`.
xl_status xl_collect_new_table(const xl_dataset *dataset, const char *path, xl_collector *collector,
                               xl_field *input);

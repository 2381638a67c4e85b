// What prediction needs of CSVDataset.
#pragma once

#include "worker/data/source/source.h"

extern const xl_dataset_type xl_csv_dataset;

// Reads the features of the file at the piece's path with the options of `dataset`, whose rules for
// missing and unknown values `input` gets. The table lasts as long as the collector's `brief`.
xl_status xl_collect_new_table(const xl_dataset *dataset, xl_collector *collector, xl_field *input,
                               xl_piece *piece, xl_table *table);
xl_texts xl_target_columns(const xl_dataset *dataset);
// A column of numbers is then a feature even if it looks like an id.
void xl_allow_ids(xl_dataset *dataset);

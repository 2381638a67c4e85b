// Datasets that are made of others.
#pragma once

#include "worker/data/dataset.h"

extern const xl_dataset_type xl_stack_dataset;

// The datasets that it is directly made of, in order; none for any other dataset.
xl_objects xl_members_of(const xl_dataset *dataset);
// Whether it, or a dataset within it, passes the test.
bool xl_any_dataset(const xl_dataset *dataset, bool (*holds)(const xl_dataset *));
// All that is applied to the dataset's first sample: for a ConcatDataset whose members differ in
// their transforms, more than its own list.
xl_objects xl_first_transforms(xl_arena *arena, const xl_dataset *dataset);

// Has one rank of each host read the CSV files, and the others map what it made of them.
#pragma once

#include "worker/data/loader.h"

// Both are collective, and leave the loaders that are not made of tables to open as usual.
xl_status xl_share_tables(xl_arena *arena, const xl_datamodule *data);
// `training` is NULL for the training loader.
xl_status xl_share_table(xl_arena *arena, const xl_loader *loader, const xl_samples *training);

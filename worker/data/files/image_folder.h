// What evaluation needs of ImageFolder.
#pragma once

#include "worker/data/dataset.h"

extern const xl_dataset_type xl_image_folder;

// Whether pictures that cannot be decoded, such as GIF files, are counted instead of refused.
void xl_pass_over_other_formats(xl_dataset *dataset, bool passes);

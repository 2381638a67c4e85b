// Compares a model with the settings that its weights came with: a config.json, or a run's.
#pragma once

#include "core/component.h"

// Gives one indented line for each setting that differs and that no tensor's shape would show.
// There are none if the file does not exist, or if the model is not one of that library's.
xl_status xl_compare_source_config(xl_arena *arena, const char *path, const xl_object *model,
                                   const char **differences);
// The same for a run's hparams.json, and for every layer that has the same place and type in both.
xl_status xl_compare_run_settings(xl_arena *arena, const char *path, const xl_object *model,
                                  const char **differences);

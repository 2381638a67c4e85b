// Sends metrics, parameters and tags within MLflow's limits on names, values and requests.
#pragma once

#include "worker/loggers/mlflow/server.h"

xl_status xl_send_mlflow_rows(xl_arena *arena, xl_mlflow *server, const char *run,
                              const xl_row *rows, int count);
// `field` is "params" or "tags", and `settings` is flat.
xl_status xl_send_mlflow_settings(xl_arena *arena, xl_mlflow *server, const char *run,
                                  const char *field, json_t *settings);

// Calls to an MLflow tracking server's REST API.
#pragma once

#include "worker/loggers/http/http.h"

typedef struct {
    const xl_http *http;
    xl_http_client *client;
    const char *root;
    bool has_credentials;
    long status;   // of the latest reply; 0 if none came
    char code[64]; // its error_code
} xl_mlflow;

// NULL if the variable is unset or empty.
const char *xl_mlflow_variable(const char *name);
// Checks a tracking URI, and gives it without any user and password. No message repeats it.
xl_status xl_parse_tracking_uri(xl_arena *arena, const char *uri, const char **bare);
// Reads the environment's credentials and TLS settings, and sends nothing yet.
xl_status xl_open_mlflow(const xl_tracking *tracking, const char *uri, xl_mlflow *server);

// `arena` owns the answer, and takes the reference to `body`. `answer` may be NULL.
xl_status xl_mlflow_get(xl_arena *arena, xl_mlflow *self, const char *call, const char *parameter,
                        const char *value, json_t **answer);
xl_status xl_mlflow_post(xl_arena *arena, xl_mlflow *self, const char *call, json_t *body,
                         json_t **answer);
bool xl_mlflow_said(const xl_mlflow *self, const char *error_code);

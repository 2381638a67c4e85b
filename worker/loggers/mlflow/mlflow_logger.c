// MLFlowLogger: one MLflow run for each run folder, whatever happens between the launches.
#include <string.h>

#include "core/log.h"
#include "core/secrets.h"
#include "worker/loggers/mlflow/batches.h"

typedef struct {
    xl_logger logger;
    const char *experiment_name, *run_name, *tracking_uri, *artifact_location, *run_id, *save_dir;
    json_t *tags;
    bool log_model, synchronous;

    const char *full_uri; // with any credentials, which are kept out of the option
    xl_mlflow server;
    const char *run;
} mlflow_logger;

static xl_status parse_tags(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    if (!node)
        return XL_OK;
    if (node->kind != XL_MAPPING)
        return xl_fail_at(node->origin, path, "must be a mapping, such as {team: vision}");
    json_t *tags = *(json_t **)field = xl_own_json(arena, json_object());
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *tag = node->children.items[i];
        if (tag->kind == XL_SCALAR)
            json_object_set_new(tags, tag->key, json_string(tag->text));
        else if (tag->kind != XL_NULL)
            return xl_fail_at(tag->origin, path, "the tag '%s' must be one value", tag->key);
    }
    return XL_OK;
}

static json_t *describe_tags(const xl_option *option, const void *field) {
    const json_t *tags = *(json_t *const *)field;
    return tags ? json_deep_copy(tags) : json_null();
}

static const xl_option_type tags_option = {"mapping", parse_tags, describe_tags};

static const xl_option options[] = {
    XL_TEXT(mlflow_logger, tracking_uri, "The server's address; MLFLOW_TRACKING_URI if left out"),
    XL_TEXT(mlflow_logger, experiment_name,
            "Created if need be; else MLFLOW_EXPERIMENT_NAME or _ID, else the config's name"),
    XL_TEXT(mlflow_logger, run_name, "The config's name and the run folder's if left out"),
    XL_OPTION(tags_option, json_t *, mlflow_logger, tags, "Set on the run in each launch"),
    XL_TEXT(mlflow_logger, run_id, "An existing run to log to; MLFLOW_RUN_ID if left out"),
    XL_TEXT(mlflow_logger, artifact_location, "Of an experiment that has to be created"),
    XL_TEXT(mlflow_logger, save_dir, "Accepted for Lightning's sake; no effect"),
    XL_FLAG(mlflow_logger, log_model, "Only false: weights are not uploaded", .fallback = "false"),
    XL_NO_EFFECT(mlflow_logger, synchronous),
    XL_LOGGER_OPTIONS(15),
    {0},
};

// Messages may quote the override that gave them.
static void hide_credentials(xl_arena *arena, const char *uri) {
    const char *start = strstr(uri, "//");
    const char *at = start ? strrchr(start, '@') : NULL;
    if (at && at > start + 2)
        xl_keep_secret("MLFLOW_TRACKING_PASSWORD",
                       xl_format(arena, "%.*s", (int)(at - 1 - start), start + 2));
}

static xl_status settle(void *logger, xl_arena *arena) {
    mlflow_logger *self = logger;
    if (self->log_model)
        return xl_fail_option(self, "log_model", XL_NO_MODEL_UPLOAD);
    if (!*xl_or_empty(self->tracking_uri))
        return XL_OK;
    self->full_uri = self->tracking_uri;
    hide_credentials(arena, self->full_uri);
    return xl_blame(xl_parse_tracking_uri(arena, self->full_uri, &self->tracking_uri), self,
                    "tracking_uri");
}

static const char *given_or_variable(const char *given, const char *variable) {
    return given && *given ? given : xl_mlflow_variable(variable);
}

static xl_status check(const void *logger) {
    const mlflow_logger *self = logger;
    const char *uri = given_or_variable(self->full_uri, "MLFLOW_TRACKING_URI");
    if (!uri)
        return xl_fail_option(self, NULL,
                              "MLFlowLogger needs a server: give tracking_uri, or set "
                              "MLFLOW_TRACKING_URI");
    xl_arena *arena = xl_arena_new();
    const xl_status status = xl_parse_tracking_uri(arena, uri, &uri);
    xl_arena_free(arena);
    return status == XL_OK
               ? XL_OK
               : xl_fail_option(self, NULL, "MLFLOW_TRACKING_URI %s", xl_error_message());
}

// An experiment is given by its name or else by its id.
static const char *name_of_experiment(const mlflow_logger *self, const xl_tracking *tracking) {
    const char *name = given_or_variable(self->experiment_name, "MLFLOW_EXPERIMENT_NAME");
    return name || xl_mlflow_variable("MLFLOW_EXPERIMENT_ID") ? name : tracking->name;
}

static xl_status find_experiment(mlflow_logger *self, xl_tracking *tracking, const char **id) {
    xl_arena *arena = tracking->arena;
    const char *name = name_of_experiment(self, tracking);
    *id = xl_mlflow_variable("MLFLOW_EXPERIMENT_ID");
    if (!name)
        return XL_OK;
    json_t *answer = NULL;
    xl_status status = xl_mlflow_get(arena, &self->server, "experiments/get-by-name",
                                     "experiment_name", name, &answer);
    answer = json_object_get(answer, "experiment");
    if (xl_mlflow_said(&self->server, "RESOURCE_DOES_NOT_EXIST"))
        status = xl_mlflow_post(
            arena, &self->server, "experiments/create",
            json_pack("{ss ss*}", "name", name, "artifact_location", self->artifact_location),
            &answer);
    if (xl_mlflow_said(&self->server, "RESOURCE_ALREADY_EXISTS")) { // another job was quicker
        status = xl_mlflow_get(arena, &self->server, "experiments/get-by-name", "experiment_name",
                               name, &answer);
        answer = json_object_get(answer, "experiment");
    }
    XL_TRY(status);
    *id = json_string_value(json_object_get(answer, "experiment_id"));
    return *id ? XL_OK : xl_fail(XL_FAILED, "the MLflow server named no experiment");
}

static const char *id_of(const json_t *run) {
    return json_string_value(json_object_get(json_object_get(run, "info"), "run_id"));
}

// The server may have created a run and the answer been lost, so each run is tagged with our id.
static xl_status create_run(mlflow_logger *self, xl_tracking *tracking) {
    xl_arena *arena = tracking->arena;
    const char *experiment = NULL;
    json_t *answer = NULL;
    XL_TRY(find_experiment(self, tracking, &experiment));
    if (json_object_get(tracking->state, "asked")) {
        XL_TRY(xl_mlflow_post(arena, &self->server, "runs/search",
                              json_pack("{s[s] ss}", "experiment_ids", experiment, "filter",
                                        xl_format(arena, "tags.explaunch_id = '%s'", tracking->id)),
                              &answer));
        self->run = id_of(json_array_get(json_object_get(answer, "runs"), 0));
    }
    if (self->run)
        return XL_OK;
    json_object_set_new(tracking->state, "asked", json_true());
    XL_TRY(xl_save_tracking(tracking));
    const char *name = xl_sendable_option(tracking, "run_name");
    XL_TRY(xl_mlflow_post(arena, &self->server, "runs/create",
                          json_pack("{ss ss sI s[{ss ss}]}", "experiment_id", experiment,
                                    "run_name", name ? name : tracking->title, "start_time",
                                    (json_int_t)(tracking->started * 1000), "tags", "key",
                                    "explaunch_id", "value", tracking->id),
                          &answer));
    self->run = id_of(json_object_get(answer, "run"));
    return self->run ? XL_OK : xl_fail(XL_FAILED, "the MLflow server named no run");
}

static xl_status set_status(mlflow_logger *self, xl_tracking *tracking, const char *status,
                            json_t *end_time) {
    return xl_mlflow_post(
        tracking->arena, &self->server, "runs/update",
        json_pack("{ss ss so*}", "run_id", self->run, "status", status, "end_time", end_time),
        NULL);
}

// The address is no part of the destination, since a server may move with its database.
static xl_status find_run(mlflow_logger *self, xl_tracking *tracking) {
    const char *given = given_or_variable(self->run_id, "MLFLOW_RUN_ID");
    xl_aim_tracking(tracking, given ? given : xl_or_empty(name_of_experiment(self, tracking)));
    self->run = given ? given : json_string_value(json_object_get(tracking->state, "run_id"));
    if (self->run) {
        const xl_status status = set_status(self, tracking, "RUNNING", NULL);
        if (given || !xl_mlflow_said(&self->server, "RESOURCE_DOES_NOT_EXIST"))
            return status;
    }
    self->run = NULL;
    XL_TRY(create_run(self, tracking));
    tracking->rows = 0;
    json_object_del(tracking->state, "has_parameters");
    json_object_set_new(tracking->state, "run_id", json_string(self->run));
    xl_log("The logger %s writes to the MLflow run %s", tracking->label, self->run);
    return XL_OK;
}

static xl_status send_parameters(mlflow_logger *self, xl_tracking *tracking) {
    if (json_object_get(tracking->state, "has_parameters"))
        return XL_OK;
    const xl_status status = xl_send_mlflow_settings(tracking->arena, &self->server, self->run,
                                                     "params", tracking->parameters);
    // A given run may have other values already, which is no reason to keep the metrics from it.
    if (status != XL_OK && !xl_mlflow_said(&self->server, "INVALID_PARAMETER_VALUE"))
        return status;
    if (status != XL_OK)
        xl_warn("the logger %s goes on without some parameters: %s", tracking->label,
                xl_error_message());
    json_object_set_new(tracking->state, "has_parameters", json_true());
    return XL_OK;
}

static xl_status open_run(void *logger, xl_tracking *tracking) {
    mlflow_logger *self = logger;
    XL_TRY(check(self));
    XL_TRY(xl_open_mlflow(tracking, given_or_variable(self->full_uri, "MLFLOW_TRACKING_URI"),
                          &self->server));
    XL_TRY(find_run(self, tracking));
    XL_TRY(send_parameters(self, tracking));
    json_t *tags = xl_own_json(tracking->arena, json_copy(tracking->tags));
    json_object_update(tags, json_object_get(tracking->options, "tags"));
    return xl_send_mlflow_settings(tracking->arena, &self->server, self->run, "tags", tags);
}

static xl_status write_rows(void *logger, xl_tracking *tracking, const xl_row *rows, int count) {
    mlflow_logger *self = logger;
    xl_arena *scratch = xl_arena_new();
    const xl_status status = xl_send_mlflow_rows(scratch, &self->server, self->run, rows, count);
    xl_arena_free(scratch);
    return status;
}

static xl_status close_run(void *logger, xl_tracking *tracking, xl_outcome outcome) {
    static const char *const statuses[] = {
        [XL_RUN_FINISHED] = "FINISHED", [XL_RUN_STOPPED] = "KILLED", [XL_RUN_FAILED] = "FAILED"};
    return set_status(logger, tracking, statuses[outcome],
                      json_integer((json_int_t)(tracking->ended * 1000)));
}

const xl_logger_type xl_mlflow_logger = {
    .component = {&xl_logger_kind, "MLFlowLogger", "MLflowLogger",
                  .help = "Sends parameters and metrics to an MLflow server",
                  .size = sizeof(mlflow_logger), .options = options, .settle = settle},
    .check = check,
    .open = open_run,
    .write = write_rows,
    .close = close_run,
};

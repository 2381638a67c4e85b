// WandbLogger. W&B has no public protocol, so its own Python client does the sending.
#include <stdlib.h>

#include "core/log.h"
#include "worker/loggers/wandb/bridge.h"
#include "worker/task/json_values.h"

typedef struct {
    xl_logger logger;
    const char *project, *entity, *name, *id, *version, *group, *job_type, *notes;
    const char *save_dir, *dir, *python;
    xl_texts tags;
    bool offline, log_model, anonymous;
    int mode;
    double start_up_share;

    xl_bridge bridge;
} wandb_logger;

static const char *const modes[] = {"auto", "online", "offline", "disabled", NULL};
enum { AUTOMATIC, OFFLINE = 2 };

static const xl_option options[] = {
    XL_TEXT(wandb_logger, project, "Else WANDB_PROJECT, else the config's name"),
    XL_TEXT(wandb_logger, entity, "The user or team that owns the project"),
    XL_TEXT(wandb_logger, name, "Else WANDB_NAME, else the config's name and the run folder's"),
    XL_TEXT(wandb_logger, id, "Of the W&B run; else WANDB_RUN_ID, else one for each run folder"),
    XL_TEXT(wandb_logger, version, "The same as id"),
    XL_TEXT(wandb_logger, group, "Gathers runs in W&B's pages"),
    XL_TEXT(wandb_logger, job_type, "Tells a group's runs apart"),
    XL_TEXT(wandb_logger, notes, "Describes the run"),
    XL_TEXTS(wandb_logger, tags, "Labels the run"),
    XL_FLAG(wandb_logger, offline, "Only writes files, for `wandb sync`", .fallback = "false"),
    XL_CHOICE(wandb_logger, mode, "With auto, `offline` or else the client decides", .words = modes,
              .fallback = "auto"),
    XL_PATH(wandb_logger, save_dir, "For the client's files; the run's loggers/LABEL if left out"),
    XL_PATH(wandb_logger, dir, "The same as save_dir"),
    XL_TEXT(wandb_logger, python, "The interpreter that has wandb", .fallback = "python3"),
    XL_NUMBER(wandb_logger, start_up_share,
              "Of one core, the most that importing wandb takes from training on the CPU",
              .range = "(0, 1]", .fallback = "0.01"),
    XL_FLAG(wandb_logger, log_model, "Only false: weights are not uploaded", .fallback = "false"),
    XL_NO_EFFECT(wandb_logger, anonymous),
    XL_LOGGER_OPTIONS(60),
    {0},
};

static xl_status settle(void *logger, xl_arena *arena) {
    const wandb_logger *self = logger;
    if (self->offline && self->mode != AUTOMATIC && self->mode != OFFLINE)
        return xl_fail_option(self, "mode", "is %s, but offline is true: remove one",
                              modes[self->mode]);
    return self->log_model ? xl_fail_option(self, "log_model", XL_NO_MODEL_UPLOAD) : XL_OK;
}

// The first that is neither NULL nor empty.
static const char *first_of(const char *a, const char *b, const char *c) {
    if (a && *a)
        return a;
    return b && *b ? b : c;
}

static const char *chosen_mode(const wandb_logger *self) {
    if (self->offline)
        return modes[OFFLINE];
    return self->mode == AUTOMATIC ? NULL : modes[self->mode];
}

// The arguments of wandb.init. Those that say where the run goes are sent as they are.
static json_t *describe_run(const wandb_logger *self, xl_tracking *tracking) {
    const char *project = first_of(self->project, getenv("WANDB_PROJECT"), tracking->name);
    const char *entity = first_of(self->entity, getenv("WANDB_ENTITY"), NULL);
    const char *id =
        first_of(self->version, self->id, first_of(getenv("WANDB_RUN_ID"), NULL, tracking->id));
    const char *mode = first_of(chosen_mode(self), getenv("WANDB_MODE"), "online");
    xl_aim_tracking(tracking, xl_format(tracking->arena, "%s/%s/%s %s", xl_or_empty(entity),
                                        project, id, mode));
    json_t *run = json_pack(
        "{ss ss* ss ss* ss ss sO}", "project", project, "entity", entity, "id", id, "mode",
        chosen_mode(self), "name",
        first_of(xl_sendable_option(tracking, "name"), getenv("WANDB_NAME"), tracking->title),
        "dir", first_of(self->save_dir, self->dir, tracking->folder), "config",
        tracking->parameters);
    static const char *const texts[] = {"group", "job_type", "notes"};
    for (int i = 0; i < XL_COUNT_OF(texts); i++)
        if (xl_sendable_option(tracking, texts[i]))
            json_object_set(run, texts[i], json_object_get(tracking->options, texts[i]));
    if (self->tags.count > 0)
        json_object_set(run, "tags", json_object_get(tracking->options, "tags"));
    return run;
}

static xl_status open_run(void *logger, xl_tracking *tracking) {
    wandb_logger *self = logger;
    XL_TRY(xl_start_bridge(tracking, self->python,
                           tracking->trains_on_cpu ? self->start_up_share : 1, &self->bridge));
    json_t *reply = NULL;
    XL_TRY(xl_ask_bridge(tracking->arena, &self->bridge,
                         json_pack("{ss so sO}", "call", "open", "run",
                                   describe_run(self, tracking), "launch", tracking->tags),
                         &reply));
    const char *url = json_string_value(json_object_get(reply, "url"));
    if (url)
        xl_log("The logger %s writes to %s", tracking->label, url);
    return XL_OK;
}

static xl_status write_rows(void *logger, xl_tracking *tracking, const xl_row *rows, int count) {
    wandb_logger *self = logger;
    json_t *list = json_array();
    for (const xl_row *row = rows; row < rows + count; row++) {
        json_t *values = json_pack("{sI}", "trainer/global_step", (json_int_t)row->step);
        for (int i = 0; i < row->figures.count; i++)
            json_object_set_new(values, row->figures.items[i].name,
                                xl_json_number(row->figures.items[i].value));
        json_array_append_new(list, values);
    }
    xl_arena *scratch = xl_arena_new();
    json_t *reply = NULL;
    const xl_status status = xl_ask_bridge(
        scratch, &self->bridge, json_pack("{ss so}", "call", "write", "rows", list), &reply);
    xl_arena_free(scratch);
    return status;
}

static xl_status close_run(void *logger, xl_tracking *tracking, xl_outcome outcome) {
    static const int exit_codes[] = {
        [XL_RUN_FINISHED] = XL_OK, [XL_RUN_STOPPED] = XL_STOPPED, [XL_RUN_FAILED] = XL_FAILED};
    wandb_logger *self = logger;
    json_t *reply = NULL;
    return xl_ask_bridge(tracking->arena, &self->bridge,
                         json_pack("{ss si}", "call", "close", "exit_code", exit_codes[outcome]),
                         &reply);
}

const xl_logger_type xl_wandb_logger = {
    .component = {&xl_logger_kind, "WandbLogger",
                  .help = "Sends the config and metrics to Weights & Biases, through its client",
                  .size = sizeof(wandb_logger), .options = options, .settle = settle},
    .keeps_at_close = true, // the client holds rows in memory, and does not say which it has stored
    .open = open_run,
    .write = write_rows,
    .close = close_run,
};

// `explaunch eval`.
#include "collectives/world.h"
#include "launcher/run_command.h"

typedef struct {
    xl_run_command command;
    int split;
} flags;

static const char *const splits[] = {"val", "test", NULL};

static const xl_option options[] = {
    XL_COMMAND_FLAG("--split", xl_choice_option, flags, split, "Which loader of the datamodule",
                    .words = splits, .fallback = "val"),
    XL_CHECKPOINT_FLAG,
    {0},
};

const xl_component xl_eval_flags = {
    .name = "eval",
    .help = "explaunch eval RUN [key=value ...] prints one JSON object of metrics",
    .size = sizeof(flags),
    .options = options};

xl_status xl_command_eval(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    xl_trained_model model;
    XL_TRY(xl_read_run_command(invocation, &xl_eval_flags, XL_NO_FILES, &command));
    XL_TRY(xl_open_trained_model(invocation, command, true, &model));
    const int split = ((const flags *)command)->split;
    const xl_datamodule *data = model.experiment->datamodule;
    const xl_loader *loader = split == 0 ? data->val : data->test;
    if (!loader)
        return xl_world_fail_together(
            xl_fail_option(data, NULL,
                           "has no `%s`: add it, for instance as 'datamodule.%s={dataset: ..., "
                           "batch_size: 64}'",
                           splits[split], splits[split]));
    return xl_evaluate(&model, loader);
}

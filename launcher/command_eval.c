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
    .help = "explaunch eval RUN [DATA] [key=value ...] prints one JSON object of metrics. DATA is "
            "another image folder or CSV file",
    .size = sizeof(flags),
    .options = options};

static bool replaces_data(xl_arena *arena, xl_texts overrides, const char *split) {
    const char *loader = xl_format(arena, "datamodule.%s", split);
    for (int i = 0; i < overrides.count; i++)
        if (strstr(overrides.items[i], loader) && strstr(overrides.items[i], "dataset"))
            return true;
    return false;
}

static xl_status choose_loader(xl_arena *arena, const flags *self, const xl_experiment *experiment,
                               const xl_loader **loader) {
    const xl_datamodule *data = experiment->datamodule;
    const xl_texts files = self->command.files;
    const char *split = splits[self->split];
    *loader = self->split == 0 ? data->val : data->test;
    if (files.count > 1)
        return xl_fail(XL_BAD_INPUT,
                       "eval takes one folder or file, so leave out %s; see `explaunch help eval`",
                       files.items[1]);
    if (files.count)
        return xl_loader_of_other_data(arena,
                                       *loader ? *loader : xl_loader_for_new_inputs(experiment),
                                       split, files.items[0], loader);
    if (!*loader)
        return xl_fail_option(data, NULL,
                              "has no `%s`: name an image folder or a CSV file after the run, or "
                              "add 'datamodule.%s={dataset: ..., "
                              "batch_size: 64}'",
                              split, split);
    return replaces_data(arena, self->command.overrides, split)
               ? xl_check_normalized_alike(data->train, *loader)
               : XL_OK;
}

xl_status xl_command_eval(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    const xl_loader *loader = NULL;
    xl_trained_model model;
    XL_TRY(xl_read_run_command(invocation, &xl_eval_flags, XL_ANY_FILES, &command));
    XL_TRY(xl_open_trained_model(invocation, command, true, &model));
    XL_TRY(xl_world_agree(
        choose_loader(invocation->arena, (const flags *)command, model.experiment, &loader)));
    return xl_evaluate(&model, loader);
}

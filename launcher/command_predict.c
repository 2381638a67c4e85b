// `explaunch predict`. Rank 0 does the work, so the result is the same at any rank count.
#include "collectives/world.h"
#include "launcher/run_command.h"

typedef struct {
    xl_run_command command;
    const char *output;
    int64_t top_k;
} flags;

static const xl_option options[] = {
    XL_COMMAND_FLAG("--output", xl_path_option, flags, output,
                    "Instead of the JSON lines: a .csv file with the predictions beside their rows "
                    "or files, or a .npy file with the model's raw outputs"),
    XL_COMMAND_FLAG("--top-k", xl_integer_option, flags, top_k,
                    "How many of the likeliest classes to give", .range = XL_POSITIVE,
                    .fallback = "1"),
    XL_CHECKPOINT_FLAG,
    {0},
};

const xl_component xl_predict_flags = {
    .name = "predict",
    .help = "explaunch predict RUN FILE ... [key=value ...] prints a JSON line for each sample. A "
            "FILE is a picture, a folder of pictures, a CSV file or an array",
    .size = sizeof(flags),
    .options = options};

xl_status xl_command_predict(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    xl_trained_model model;
    XL_TRY(xl_read_run_command(invocation, &xl_predict_flags, XL_SOME_FILES, &command));
    XL_TRY(xl_open_trained_model(invocation, command, false, &model));
    const flags *self = (const flags *)command;
    return xl_world_agree(xl_world()->rank == 0
                              ? xl_predict(&model, command->files, self->top_k, self->output)
                              : XL_OK);
}

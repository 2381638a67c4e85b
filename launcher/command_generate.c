// `explaunch generate`. One text has no work to share, so rank 0 does it all.
#include "collectives/world.h"
#include "launcher/run_command.h"
#include "worker/data/tokenizer.h"

typedef struct {
    xl_run_command command;
    xl_generation settings;
} flags;

static const xl_option options[] = {
    XL_COMMAND_FLAG("--prompt", xl_text_option, flags, settings.prompt, "The text to continue",
                    .required = true),
    XL_COMMAND_FLAG("--max-new-tokens", xl_integer_option, flags, settings.max_new_tokens,
                    "Stops after this many, if no end-of-text token came first",
                    .range = "[0, 10000000]", .fallback = "200"),
    XL_COMMAND_FLAG("--temperature", xl_number_option, flags, settings.temperature,
                    "Divides the logits; 0 always takes the likeliest token",
                    .range = XL_NOT_NEGATIVE, .fallback = "1"),
    XL_COMMAND_FLAG("--top-k", xl_integer_option, flags, settings.top_k,
                    "Draws among this many likeliest tokens; among all if left out",
                    .range = XL_POSITIVE),
    XL_COMMAND_FLAG("--top-p", xl_number_option, flags, settings.top_p,
                    "Of those, among the fewest whose probabilities add up to this",
                    .range = "(0, 1]", .fallback = "1"),
    XL_COMMAND_FLAG("--seed", xl_integer_option, flags, settings.seed,
                    "Keys the draws; the run's if left out", .range = XL_NOT_NEGATIVE),
    XL_COMMAND_FLAG("--context", xl_integer_option, flags, settings.context,
                    "The latest tokens that the model sees; the trained length if left out, or all "
                    "that pretrained weights take",
                    .range = XL_POSITIVE),
    XL_COMMAND_FLAG("--tokenizer", xl_tokenizer_option, flags, settings.tokenizer,
                    "`bytes` or a tokenizer.json; the run's if left out"),
    XL_CHECKPOINT_FLAG,
    {0},
};

const xl_component xl_generate_flags = {
    .name = "generate",
    .help =
        "explaunch generate RUN --prompt TEXT [key=value ...] prints the prompt and continues it",
    .size = sizeof(flags),
    .options = options};

xl_status xl_command_generate(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    xl_trained_model model;
    XL_TRY(xl_read_run_command(invocation, &xl_generate_flags, XL_NO_FILES, &command));
    XL_TRY(xl_open_trained_model(invocation, command, false, &model));
    const xl_generation *settings = &((const flags *)command)->settings;
    return xl_world_agree(xl_world()->rank == 0 ? xl_generate(&model, settings) : XL_OK);
}

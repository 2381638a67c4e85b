// The option tables of the config's top level and of `trainer`.
#include "worker/task/experiment.h"

#include "core/duration.h"
#include "worker/model/layer.h"
#include "worker/optim/shards.h"
#include "worker/task/dev_run.h"
#include "worker/task/task.h"

const xl_kind xl_task_kind = {"task"};

static const xl_option trainer_options[] = {
    XL_INTEGER(xl_trainer, max_epochs, "Stops after this many passes over the data",
               .range = "[0, 2147483647]"),
    XL_INTEGER(xl_trainer, max_steps, "Stops after this many updates; 0 writes the initial weights",
               .range = "[0, 4294967295]"),
    XL_DURATION(xl_trainer, max_time,
                "Saves and exits with status 75 when this launch has taken so long",
                .neutral = true),
    XL_CHOICE(xl_trainer, accelerator, "auto takes the GPUs if there are any",
              .words = XL_WORDS("auto", "cpu", "cuda gpu"), .fallback = "auto", .neutral = true),
    XL_INTEGER(xl_trainer, devices,
               "Workers to start without mpirun; all visible GPUs, or 1 CPU rank, if left out",
               .range = "[1, 1024]", .neutral = true),
    XL_FLAG(xl_trainer, share_gpu, "Lets several ranks rehearse on one GPU", .fallback = "false",
            .neutral = true),
    XL_CHOICE(xl_trainer, precision, "Of products and activations; weights stay fp32",
              .words = XL_WORDS("fp32 32 32-true", "tf32", "bf16 bf16-mixed", "fp8"),
              .fallback = "fp32"),
    XL_CHOICE(xl_trainer, wire_precision, "Of gradients between ranks; bf16 halves the traffic",
              .words = XL_WORDS("fp32", "bf16"), .fallback = "fp32"),
    XL_INTEGER(xl_trainer, micro_batch_size,
               "Samples in one pass on one rank; gradients add up to the batch",
               .range = XL_POSITIVE),
    XL_FLAG(xl_trainer, recompute,
            "Saves memory: blocks run again in the backward pass instead of keeping activations",
            .fallback = "false", .neutral = true),
    XL_FLAG(xl_trainer, shard_optimizer,
            "Saves memory: each rank updates a share of the weights, and holds only its state",
            .fallback = "false", .neutral = true),
    XL_CHOICE(xl_trainer, reproducible,
              "any_ranks gives the same bits at any rank or thread count; none allows GPU "
              "kernels whose rounding varies",
              .words = XL_WORDS("same_ranks", "none", "any_ranks"), .fallback = "same_ranks"),
    XL_INTEGER(xl_trainer, log_every_n_steps, "Steps between rows of training metrics",
               .range = XL_POSITIVE, .fallback = "50", .neutral = true),
    XL_INTEGER(xl_trainer, val_every_n_steps,
               "Steps between validations; each epoch if left out, and always at the end",
               .range = XL_POSITIVE, .neutral = true),
    XL_INTEGER(xl_trainer, checkpoint_every_n_steps, "Steps between checkpoints",
               .range = XL_POSITIVE, .neutral = true),
    XL_DURATION(xl_trainer, checkpoint_every_n_seconds, "The longest time between checkpoints",
                .fallback = "600", .nullable = true, .neutral = true),
    XL_INTEGER(xl_trainer, keep_checkpoints, "How many of the newest checkpoints stay",
               .range = XL_POSITIVE, .fallback = "2", .neutral = true),
    XL_NUMBER(xl_trainer, timeout, "Seconds without progress before a rank counts as stuck",
              .range = "[1, inf)", .fallback = "600", .neutral = true),
    XL_FLAG(
        xl_trainer, fast_dev_run,
        "Runs one batch of each phase on the CPU in fp32, with no loader threads; saves nothing",
        .fallback = "false", .neutral = true),
    {0},
};

static xl_status settle_trainer(void *section, xl_arena *arena) {
    const xl_trainer *self = section;
    if (self->max_epochs == XL_UNSET && self->max_steps == XL_UNSET)
        return xl_fail_option(self, NULL, "the run has no end: set max_epochs or max_steps");
    if (self->wire_precision == XL_WIRE_BF16 && self->reproducible == XL_REPRODUCIBLE_ANY_RANKS)
        return xl_fail_option(
            self, "wire_precision",
            "bf16 rounds each rank's sum, so the result depends on the ranks, "
            "which trainer.reproducible=any_ranks forbids: leave one of them out");
    return XL_OK;
}

const xl_component xl_trainer_section = {.name = "trainer",
                                         .alias = "Trainer",
                                         .help = "Limits, devices, precision and logging",
                                         .size = sizeof(xl_trainer),
                                         .options = trainer_options,
                                         .settle = settle_trainer};

xl_device_settings xl_settings_of_trainer(const xl_trainer *trainer) {
    return (xl_device_settings){.share_gpu = trainer->share_gpu,
                                .tf32 = trainer->precision == XL_PRECISION_TF32,
                                .reproducible = trainer->reproducible != XL_REPRODUCIBLE_NONE,
                                .any_ranks = trainer->reproducible == XL_REPRODUCIBLE_ANY_RANKS,
                                .fp8 = trainer->precision == XL_PRECISION_FP8,
                                .bf16_wire = trainer->wire_precision == XL_WIRE_BF16};
}

static const xl_option experiment_options[] = {
    XL_PLUGINS(xl_experiment, plugins, "Shared libraries that register more components"),
    XL_TEXT(xl_experiment, name, "Names the folder under runs/; the file's stem if left out",
            .neutral = true),
    XL_INTEGER(xl_experiment, seed, "Keys the initial weights, the order of samples and dropout",
               .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_PATH(xl_experiment, output_dir, "The run folder; runs/NAME/HASH if left out"),
    XL_RESUME(xl_experiment, resume,
              "Continues this experiment's run; false starts afresh; a run or checkpoint is "
              "branched from",
              .fallback = "true"),
    XL_OBJECT(xl_experiment, task, "What is learned", .kind = &xl_task_kind, .required = true),
    XL_OBJECT(xl_experiment, datamodule, "The data", .section = &xl_datamodule_section,
              .required = true),
    XL_OBJECT(xl_experiment, model, "The network", .kind = &xl_layer_kind, .required = true),
    XL_OBJECTS(xl_experiment, init, "Initialisers, applied in order over the layers' own",
               .kind = &xl_initialiser_kind),
    XL_WEIGHTS(xl_experiment, weights, "What the model starts from: a path, or a section"),
    XL_TEXTS(xl_experiment, freeze, "Globs of the names of parameters that are not trained"),
    XL_OBJECT(xl_experiment, optimizer, "How weights are updated", .kind = &xl_optimizer_kind,
              .required = true),
    XL_OBJECT(xl_experiment, lr_scheduler, "How the learning rate changes",
              .kind = &xl_scheduler_kind),
    XL_OBJECT(xl_experiment, clip_grad, "How the gradient is bounded", .kind = &xl_clipper_kind),
    XL_CALLBACKS(xl_experiment, callbacks, "What acts on the run's events, each under a label"),
    XL_LOGGERS(xl_experiment, logger, "Where else the metrics go, each under a label"),
    XL_OBJECT(xl_experiment, trainer, "Limits, devices, precision and logging",
              .section = &xl_trainer_section, .fallback = "{}"),
    XL_OBJECT(xl_experiment, sweep, "How `explaunch sweep` searches the open values",
              .section = &xl_sweep_section, .neutral = true),
    XL_TEXTS(xl_experiment, record_env,
             "Environment variables that are no secrets, whose values may be saved and shown",
             .neutral = true),
    XL_FLAG(xl_experiment, debug, "Turns on trainer.fast_dev_run", .fallback = "false",
            .neutral = true),
    XL_CHOICE(xl_experiment, logging, "The least that the console shows",
              .words = XL_WORDS("debug", "info", "warning warn", "error critical"),
              .fallback = "info", .neutral = true),
    XL_FLAG(xl_experiment, ignore_warnings, "Keeps warnings off the console", .fallback = "false",
            .neutral = true),
    XL_FLAG(xl_experiment, print_config, "Prints the resolved config before training",
            .fallback = "false", .neutral = true),
    {0},
};

static const char *stem_of(xl_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *dot = strrchr(file, '.');
    return dot && dot > file ? xl_format(arena, "%.*s", (int)(dot - file), file) : file;
}

static xl_status settle_experiment(void *section, xl_arena *arena) {
    xl_experiment *self = section;
    if (!self->name)
        self->name = stem_of(arena, self->object.node->origin.source);
    if (strchr(self->name, '/') || self->name[strspn(self->name, ".")] == '\0')
        return xl_fail_option(self, "name", "'%s' cannot name a folder; for a path, use output_dir",
                              self->name);
    xl_settle_dev_run(self);
    XL_TRY(xl_check_optimizer(self->optimizer));
    if (self->trainer->shard_optimizer)
        XL_TRY(xl_check_shards(self->optimizer, self->trainer));
    return self->lr_scheduler ? xl_settle_interval(self->lr_scheduler) : XL_OK;
}

const xl_component xl_experiment_section = {.name = "config",
                                            .help = "The top level of a config file",
                                            .size = sizeof(xl_experiment),
                                            .options = experiment_options,
                                            .settle = settle_experiment};

xl_status xl_configure_experiment(xl_arena *arena, const xl_node *config,
                                  const xl_experiment **experiment) {
    xl_object *object = NULL;
    XL_TRY(xl_configure_section(arena, &xl_experiment_section, config, "", &object));
    *experiment = (const xl_experiment *)object;
    return XL_OK;
}

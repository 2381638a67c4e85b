// The whole config, typed: its top level and its `trainer` section.
#pragma once

#include "worker/callbacks/callback.h"
#include "worker/data/loader.h"
#include "worker/init/initialiser.h"
#include "worker/loggers/logger.h"
#include "worker/optim/clipper.h"
#include "worker/optim/optimizer.h"
#include "worker/optim/scheduler.h"
#include "worker/plugins.h"
#include "worker/run/resume_option.h"
#include "worker/task/sweep_settings.h"
#include "worker/weights/weights_option.h"

enum { XL_ANY_ACCELERATOR, XL_CPU_ACCELERATOR, XL_CUDA_ACCELERATOR };
enum { XL_PRECISION_FP32, XL_PRECISION_TF32, XL_PRECISION_BF16, XL_PRECISION_FP8 };
enum { XL_WIRE_FP32, XL_WIRE_BF16 };
enum { XL_REPRODUCIBLE_SAME_RANKS, XL_REPRODUCIBLE_NONE, XL_REPRODUCIBLE_ANY_RANKS };

typedef struct {
    xl_object object;
    int64_t max_epochs, max_steps;
    double max_time;
    int accelerator;
    int64_t devices;
    bool share_gpu;
    int precision;
    int64_t micro_batch_size;
    bool recompute;
    int reproducible;
    int64_t log_every_n_steps, val_every_n_steps;
    int64_t checkpoint_every_n_steps, keep_checkpoints;
    double checkpoint_every_n_seconds;
    double timeout;
    bool fast_dev_run;
    bool shard_optimizer;
    int wire_precision;
} xl_trainer;

typedef struct {
    xl_object object;
    xl_plugins plugins;
    const char *name;
    int64_t seed;
    const char *output_dir;
    xl_resume resume;
    const xl_object *task;
    const xl_datamodule *datamodule;
    const xl_object *model;
    xl_objects init;
    const xl_weights *weights;
    xl_texts freeze;
    const xl_optimizer *optimizer;
    xl_scheduler *lr_scheduler;
    const xl_object *clip_grad;
    xl_labelled_objects callbacks, logger;
    const xl_trainer *trainer;
    const xl_sweep_settings *sweep;
    xl_texts record_env;
    int logging; // an xl_log_level
    bool debug, ignore_warnings, print_config;
} xl_experiment;

extern const xl_component xl_experiment_section, xl_trainer_section;

// All but the rank's place on its host.
xl_device_settings xl_settings_of_trainer(const xl_trainer *trainer);
xl_status xl_configure_experiment(xl_arena *arena, const xl_node *config,
                                  const xl_experiment **experiment);

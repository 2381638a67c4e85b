// From RUN, a run folder or a config, to the settings and weights that it stands for.
#include <libgen.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "launcher/run_command.h"
#include "worker/run/branch.h"
#include "worker/run/identity.h"
#include "worker/run/kept_weights.h"

// Settings that a user may well change to evaluate a run, although they are part of its identity.
static bool is_for_evaluation(const char *override) {
    override += strspn(override, "+~");
    return xl_has_prefix(override, "datamodule.val") ||
           xl_has_prefix(override, "trainer.precision") ||
           xl_has_prefix(override, "trainer.micro_batch_size");
}

static bool changes_model(xl_texts overrides) {
    for (int i = 0; i < overrides.count; i++)
        if (xl_has_prefix(overrides.items[i] + strspn(overrides.items[i], "+~"), "model"))
            return true;
    return false;
}

static xl_status configure(const xl_invocation *invocation, const char *config, xl_texts overrides,
                           const xl_experiment **experiment) {
    const char **arguments = XL_NEW_ARRAY(invocation->arena, const char *, overrides.count + 2);
    arguments[0] = config;
    for (int i = 0; i < overrides.count; i++)
        arguments[i + 1] = overrides.items[i];
    xl_invocation plain = *invocation;
    plain.arguments = (char *const *)arguments;
    XL_TRY(xl_share_experiment(&plain, experiment));
    xl_accept_data_as_trained((*experiment)->datamodule);
    return XL_OK;
}

// Collective, so that all ranks take the same branch.
static xl_status exists_for_rank_0(const char *path, bool *exists) {
    *exists = xl_world()->rank == 0 && xl_file_exists(path);
    return xl_broadcast_bytes(exists, sizeof *exists);
}

static xl_status identify(const xl_experiment *experiment, xl_device *device, json_t **identity) {
    const xl_datamodule *data = experiment->datamodule;
    XL_TRY(xl_share_scans(device->arena, &data->train->object));
    XL_TRY(xl_share_scans(device->arena, (const xl_object *)data->val));
    xl_session session;
    XL_TRY(xl_world_agree(xl_compile_session(experiment, device, &session)));
    XL_TRY(xl_identify_run(&session, identity));
    return xl_find_branch(&session, *identity, &(xl_checkpoint){0});
}

// The trial that a sweep's best.yaml was written from; empty for any other config.
static const char *trial_of(xl_arena *arena, const xl_experiment *experiment) {
    const char *config = xl_real_path(arena, experiment->object.node->origin.source);
    const char *sweep = dirname(xl_format(arena, "%s", config));
    xl_run_folder trial = {arena, sweep};
    return xl_has_suffix(config, "/best.yaml") && xl_enter_best_trial(&trial) == XL_OK &&
                   trial.path != sweep
               ? trial.path
               : "";
}

// `path` is rank 0's, and may be empty. Takes its run if that has the identity.
static xl_status try_run(const char *path, json_t *identity, xl_run_folder *folder,
                         const char **changes) {
    XL_TRY(xl_world_broadcast_text(folder->arena, &path));
    xl_run_folder run = {.arena = folder->arena, .path = path};
    if (!*path)
        return XL_OK;
    XL_TRY(xl_world_agree(xl_read_run_status(&run)));
    const char *differences = xl_identity_changes(folder->arena, run.identity, identity);
    if (!*differences)
        *folder = run;
    if (changes)
        *changes = differences;
    return XL_OK;
}

// Sets the folder's path if the experiment has a run, finished or not, or else `changes` if its
// output_dir or `latest` holds another. That takes reading its data.
static xl_status find_run(const xl_experiment *experiment, xl_device *device, xl_run_folder *folder,
                          const char **changes) {
    xl_arena *arena = folder->arena;
    const bool leads = xl_world()->rank == 0;
    const char *home = experiment->output_dir ?: xl_folder_of_runs(arena, experiment);
    const char *trial = leads ? trial_of(arena, experiment) : "";
    bool exists = false;
    XL_TRY(exists_for_rank_0(*trial ? trial : home, &exists));
    if (!exists)
        return XL_OK;
    json_t *identity = NULL;
    XL_TRY(identify(experiment, device, &identity));
    XL_TRY(try_run(leads ? xl_nearest_run(arena, experiment, identity) : "", identity, folder,
                   changes));
    if (!folder->finished)
        XL_TRY(try_run(trial, identity, folder, NULL));
    if (folder->path)
        *changes = "";
    return XL_OK;
}

// The user may mean that run or the config's own `weights`, and a guess would go unnoticed.
static xl_status fail_other_run(xl_arena *arena, const char *config,
                                const xl_experiment *experiment, const char *changes) {
    const char *base = experiment->weights
                           ? xl_format(arena,
                                       ", or add --checkpoint %s for the weights that "
                                       "training starts from",
                                       experiment->weights->path)
                           : "";
    if (experiment->output_dir)
        return xl_fail_option(
            experiment, "output_dir",
            "%s holds another experiment: to use it all the same, name the folder "
            "instead of the config%s. The differences:%s",
            experiment->output_dir, base, changes);
    return xl_fail(XL_BAD_INPUT,
                   "%s has no run with these settings and this data: train it first, or name the "
                   "run folder runs/%s/latest instead%s. The differences from that run:%s",
                   config, experiment->name, base, changes);
}

static xl_status find_run_of_config(const xl_invocation *invocation, const xl_run_command *command,
                                    const xl_trained_model *model, xl_run_folder *folder) {
    const char *changes = "";
    XL_TRY(find_run(model->experiment, model->device, folder, &changes));
    xl_texts kept = {0};
    for (int i = 0; i < command->overrides.count; i++)
        if (!is_for_evaluation(command->overrides.items[i]))
            XL_PUSH(invocation->arena, kept, command->overrides.items[i]);
    if (!folder->path && kept.count < command->overrides.count) {
        const xl_experiment *as_trained = NULL;
        XL_TRY(configure(invocation, command->run, kept, &as_trained));
        XL_TRY(find_run(as_trained, model->device, folder, &changes));
    }
    if (*changes)
        return xl_world_fail_together(
            fail_other_run(invocation->arena, command->run, model->experiment, changes));
    return XL_OK;
}

static bool names_file(const xl_run_command *command) {
    return command->checkpoint && !xl_names_kept_weights(command->checkpoint);
}

static xl_status choose_weights(const xl_run_command *command, const xl_run_folder *folder,
                                xl_trained_model *model) {
    xl_arena *arena = folder->arena;
    if (folder->path)
        XL_TRY(xl_load_input_record(folder, model->experiment, &model->inputs));
    if (names_file(command)) {
        model->checkpoint = "file";
        return xl_configure_weights(
            arena, xl_node_scalar(arena, command->checkpoint, (xl_origin){"--checkpoint"}), "",
            &model->weights);
    }
    if (folder->path) {
        xl_weights *weights = NULL;
        model->checkpoint = command->checkpoint;
        XL_TRY(xl_find_kept_weights(folder, &model->checkpoint, &weights));
        weights->may_differ = changes_model(command->overrides);
        weights->may_have_extra = !weights->may_differ;
        model->weights = weights;
        return XL_OK;
    }
    model->checkpoint = "weights";
    model->weights = model->experiment->weights;
    if (command->checkpoint || !model->weights)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no run with these settings and this data%s: train it first, or name "
                       "a run folder such as runs/%s/latest",
                       command->run, model->weights ? "" : ", and no `weights`",
                       model->experiment->name);
    xl_weights *whole = xl_duplicate(arena, model->weights, sizeof *whole);
    whole->must_be_whole = true;
    model->weights = whole;
    return XL_OK;
}

xl_status xl_open_trained_model(const xl_invocation *invocation, const xl_run_command *command,
                                bool uses_all_ranks, xl_trained_model *model) {
    xl_arena *arena = invocation->arena;
    *model = (xl_trained_model){0};
    xl_run_folder folder = {.arena = arena};
    bool is_folder = false;
    XL_TRY(exists_for_rank_0(xl_format(arena, "%s/.", command->run), &is_folder));
    if (is_folder) {
        folder.path = xl_real_path(arena, command->run); // `latest` may move on at any moment
        XL_TRY(xl_world_agree(xl_read_named_run(&folder)));
        model->identity = folder.identity;
    }
    xl_invocation reading = *invocation;
    reading.uses_saved_run = is_folder;
    XL_TRY(configure(&reading, is_folder ? xl_run_file(&folder, "config.yaml") : command->run,
                     command->overrides, &model->experiment));
    XL_TRY(xl_open_device(invocation, model->experiment->trainer, uses_all_ranks, &model->results,
                          &model->device));
    if (!is_folder && !names_file(command))
        XL_TRY(find_run_of_config(invocation, command, model, &folder));
    return xl_world_agree(choose_weights(command, &folder, model));
}

xl_status xl_find_folder(const xl_invocation *invocation, const char *run, xl_texts overrides,
                         const char **folder) {
    xl_arena *arena = invocation->arena;
    bool is_folder = false;
    *folder = run;
    XL_TRY(exists_for_rank_0(xl_format(arena, "%s/.", run), &is_folder));
    if (is_folder && overrides.count > 0)
        return xl_world_fail_together(xl_fail(
            XL_BAD_INPUT, "%s is no file, and an override needs a config instead of the folder %s",
            overrides.items[0], run));
    if (is_folder)
        return XL_OK;
    const xl_experiment *experiment = NULL;
    xl_device *device = NULL;
    xl_run_folder found = {arena};
    const char *changes = "";
    XL_TRY(configure(invocation, run, overrides, &experiment));
    const xl_device_settings settings = {.threads = 1, .sharers = 1};
    XL_TRY(xl_world_agree(xl_cpu_backend.open(arena, &settings, &device)));
    XL_TRY(find_run(experiment, device, &found, &changes));
    *folder = found.path;
    if (!found.path)
        return xl_world_fail_together(
            xl_fail(XL_BAD_INPUT,
                    "%s has no run with these settings and this data: train it first, or name a "
                    "folder such as runs/%s%s%s",
                    run, experiment->name, *changes ? ". The differences from its latest run:" : "",
                    changes));
    return XL_OK;
}

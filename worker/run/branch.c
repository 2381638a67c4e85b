// Finds what `resume: PATH` stands for, so that the same command continues the same branch.
#include "worker/run/branch.h"

#include <libgen.h>

#include "collectives/world.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/shelf.h"
#include "worker/run/identity.h"

static const char branch_key[] = "branched from";

bool xl_is_branch(const json_t *identity) {
    return json_object_get(identity, branch_key) != NULL;
}

const char *xl_folder_of_checkpoint(xl_arena *arena, const xl_checkpoint *checkpoint) {
    return dirname(dirname(xl_format(arena, "%s", checkpoint->path)));
}

// Empty unless `stored` is the identity of a branch.
static const char *origin_of(const json_t *stored) {
    const char *origin = json_string_value(json_object_get(stored, branch_key));
    return origin ? origin : "";
}

// `latest` leads to the branch itself once it exists, which must not be branched from again.
static bool is_this_branch(xl_arena *arena, json_t *stored, json_t *identity) {
    json_t *rest = xl_own_json(arena, json_copy(stored));
    return json_object_del(rest, branch_key) == 0 && !*xl_identity_changes(arena, rest, identity);
}

static bool lies_in_own_place(xl_arena *arena, const xl_experiment *experiment, const char *run) {
    if (experiment->output_dir)
        return strcmp(run, xl_real_path(arena, experiment->output_dir)) == 0;
    return strcmp(dirname(xl_format(arena, "%s", run)),
                  xl_real_path(arena, xl_folder_of_runs(arena, experiment))) == 0;
}

static const char *step_suffix(xl_arena *arena, int64_t step) {
    return xl_format(arena, " at step %lld", (long long)step);
}

static xl_status open_source(xl_arena *arena, const xl_experiment *experiment, json_t *identity,
                             xl_checkpoint *source, const char **origin) {
    const char *path = experiment->resume.source;
    if (!xl_file_exists(path))
        return xl_fail(XL_BAD_INPUT,
                       "there is no %s: give true, false, a run folder or a checkpoint", path);
    xl_run_folder run = {arena, xl_real_path(arena, path)};
    bool damaged = false;
    if (xl_file_exists(xl_run_file(&run, "."))) {
        XL_TRY(xl_read_named_run(&run));
        *origin = origin_of(run.identity);
        if (lies_in_own_place(arena, experiment, run.path) &&
            is_this_branch(arena, run.identity, identity))
            return XL_OK;
        XL_TRY(xl_open_newest_checkpoint(arena, xl_checkpoint_shelf(&run), false, source));
    } else {
        XL_TRY(xl_open_checkpoint(arena, run.path, source, &damaged));
        *origin = origin_of(source->identity);
        if (is_this_branch(arena, source->identity, identity) &&
            xl_has_suffix(*origin, step_suffix(arena, source->step)))
            return XL_OK;
    }
    if (!source->path)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no checkpoint: to start from its model alone, give it as `weights`",
                       path);
    *origin = xl_format(arena, "%s%s", xl_identity_hash(arena, source->identity),
                        step_suffix(arena, source->step));
    return XL_OK;
}

static bool has_begun(const xl_session *session, json_t *identity, const char *origin) {
    xl_arena *arena = session->arena;
    json_t *branch = xl_own_json(arena, json_copy(identity));
    json_object_set_new(branch, branch_key, json_string(origin));
    xl_run_folder run = {arena, xl_nearest_run(arena, session->experiment, branch)};
    return *run.path && xl_read_run_status(&run) == XL_OK &&
           !*xl_changes_besides_limits(arena, run.identity, branch);
}

// A branch that has begun stays usable, whatever it was carved from.
static xl_status check_same_split(const xl_session *session, json_t *identity,
                                  const xl_checkpoint *source, const char *origin) {
    const xl_datamodule *data = session->experiment->datamodule;
    const char *changes = xl_changes_to_split(session->arena, source->identity, identity);
    if (!data->split || !*changes || has_begun(session, identity, origin))
        return XL_OK;
    return xl_fail_option(data->split, NULL,
                          "would carve other samples than for %s, and so could score some that it "
                          "has learned: give `val` and `test` datasets of their own or, if all the "
                          "data is new, give the source as `weights`. The differences:%s",
                          source->path, changes);
}

static xl_status find_origin(const xl_session *session, json_t *identity, xl_checkpoint *source,
                             const char **origin) {
    const xl_experiment *experiment = session->experiment;
    if (!experiment->resume.source) {
        // A branch's saved config names only its own folder.
        xl_run_folder own = {session->arena, experiment->output_dir};
        if (own.path && experiment->resume.continues && xl_read_run_status(&own) == XL_OK)
            *origin = origin_of(own.identity);
        return XL_OK;
    }
    XL_TRY(xl_blame(open_source(session->arena, experiment, identity, source, origin), experiment,
                    "resume"));
    if (!source->path)
        return XL_OK;
    // With no step left, the source's weights would pass for the result of the new settings.
    if (source->step >= session->length.steps)
        return xl_fail_option(experiment, "resume",
                              "%s is at step %lld, and this run ends at step %lld: steps count on "
                              "from the checkpoint, so raise max_steps or max_epochs",
                              source->path, (long long)source->step,
                              (long long)session->length.steps);
    XL_TRY(check_same_split(session, identity, source, *origin));
    const xl_entries entries = xl_checkpoint_entries(session->arena, session->variables);
    return xl_blame(xl_check_entries(session->arena, entries, source->tensors, source->path),
                    experiment, "resume");
}

xl_status xl_find_branch(const xl_session *session, json_t *identity, xl_checkpoint *source) {
    *source = (xl_checkpoint){0};
    const char *origin = "";
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? find_origin(session, identity, source, &origin)
                                                : XL_OK));
    XL_TRY(xl_world_broadcast_text(session->arena, &origin));
    if (*origin)
        json_object_set_new(identity, branch_key, json_string(origin));
    return XL_OK;
}

// Which sweep is this? Its hash covers the first trial's files, and other trials' are checked.
#include <inttypes.h>

#include "collectives/bulk.h"
#include "collectives/groups.h"
#include "collectives/world.h"
#include "core/describe.h"
#include "launcher/sweep/sweep.h"
#include "worker/run/branch.h"
#include "worker/run/identity.h"
#include "worker/run/run_folder.h"

typedef xl_status trial_visitor(xl_sweep *sweep, int trial, const xl_session *session,
                                json_t *identity);

static xl_status visit_in_group(xl_arena *arena, xl_sweep *sweep, int trial, trial_visitor *visit) {
    const xl_experiment *experiment = NULL;
    xl_device *device = NULL;
    xl_session *session = XL_NEW(arena, xl_session);
    json_t *identity = NULL;
    XL_TRY(xl_world_agree(xl_configure_trial(arena, sweep, trial, NULL, &experiment)));
    XL_TRY(xl_reopen_device(arena, experiment->trainer, sweep->placed, &device));
    XL_TRY(xl_share_scans(device->arena, &experiment->datamodule->object));
    XL_TRY(xl_world_agree(xl_compile_session(experiment, device, session)));
    XL_TRY(xl_identify_run(session, &identity));
    XL_TRY(xl_find_branch(session, identity, &(xl_checkpoint){0}));
    return xl_world_agree(visit(sweep, trial, session, identity));
}

// Collective. Reads the trial's data.
static xl_status visit_trial(xl_sweep *sweep, int trial, trial_visitor *visit) {
    XL_TRY(xl_enter_group((int)sweep->settings->ranks_per_trial));
    xl_arena *arena = xl_arena_new();
    const xl_status status = xl_leave_group(visit_in_group(arena, sweep, trial, visit));
    if (status == XL_OK || xl_world_failed_together())
        xl_arena_free(arena);
    return status;
}

static xl_status hash_sweep(xl_sweep *sweep, int trial, const xl_session *session,
                            json_t *identity) {
    const xl_sweep_settings *settings = sweep->settings;
    XL_TRY(xl_open_monitor(settings, settings->monitor, settings->mode,
                           session->val.step ? session->val.graph : NULL, &sweep->monitor));
    json_object_set_new(identity, "sweep",
                        json_sprintf("%016" PRIx64 " %s %g %d %" PRId64, sweep->fingerprint,
                                     sweep->monitor.key, sweep->monitor.sign, sweep->rounds,
                                     xl_parts_in_round(sweep, 0)));
    sweep->hash = xl_identity_hash(sweep->arena, identity);
    return XL_OK;
}

xl_status xl_identify_sweep(xl_sweep *sweep) {
    return visit_trial(sweep, 0, hash_sweep);
}

static xl_status compare_with_run(xl_sweep *sweep, int trial, const xl_session *session,
                                  json_t *identity) {
    xl_run_folder run = {session->arena, xl_trial_folder(session->arena, sweep, trial)};
    if (xl_read_run_status(&run) != XL_OK)
        return XL_OK;
    const char *changes = xl_changes_besides_limits(session->arena, run.identity, identity);
    if (*changes)
        return xl_fail(XL_BAD_INPUT,
                       "%s was trained on other files than it would be now: restore them, or set "
                       "resume=false for a new sweep. The differences:%s",
                       run.path, changes);
    return XL_OK;
}

// A described config's paths are absolute.
static void list_paths(json_t *value, json_t *paths) {
    if (json_is_string(value) && *json_string_value(value) == '/')
        json_array_append(paths, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        list_paths(json_array_get(value, i), paths);
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (value, key, child)
        list_paths(child, paths);
}

static xl_status note_paths(const xl_sweep *sweep, int trial, json_t *seen) {
    xl_arena *arena = xl_arena_new();
    const xl_experiment *experiment = NULL;
    const xl_status status = xl_configure_trial(arena, sweep, trial, NULL, &experiment);
    json_t *paths = xl_own_json(arena, json_array());
    if (status == XL_OK)
        list_paths(xl_own_json(arena, xl_describe(&experiment->object)), paths);
    json_object_set_new_nocheck(seen, xl_json_text(arena, paths), json_true());
    xl_arena_free(arena);
    return status;
}

xl_status xl_check_trial_files(xl_sweep *sweep) {
    json_t *seen = xl_own_json(sweep->arena, json_object());
    XL_TRY(xl_world_agree(note_paths(sweep, 0, seen)));
    for (int trial = 1; trial < sweep->trials.count; trial++) {
        if (!xl_trial_has_result(&sweep->results[trial]))
            continue;
        const size_t known = json_object_size(seen);
        XL_TRY(xl_world_agree(note_paths(sweep, trial, seen)));
        bool is_new = json_object_size(seen) > known;
        XL_TRY(xl_broadcast_bytes(&is_new, sizeof is_new));
        if (is_new)
            XL_TRY(visit_trial(sweep, trial, compare_with_run));
    }
    return XL_OK;
}

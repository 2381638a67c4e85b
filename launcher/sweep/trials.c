// Lists a sweep's trials. They follow from the config alone, so every launch finds the same ones.
#include <xxhash.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/describe.h"
#include "launcher/compose.h"
#include "launcher/share_config.h"
#include "launcher/sweep/sweep.h"
#include "worker/run/job_record.h"

// A random search gives up on a small space after this many repeats in a row, for each trial so
// far.
enum { REPEATS_FOR_EACH_TRIAL = 12 };

static const char *values_text(xl_arena *arena, json_t *values) {
    const char *text = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (values, key, value) {
        const char *written = json_is_string(value) ? json_string_value(value) : NULL;
        if (json_is_real(value))
            written = xl_format(arena, "%s", xl_number_text(json_real_value(value)).text);
        text = xl_format(arena, "%s%s%s=%s", text, *text ? " " : "", key,
                         written ? written : xl_json_text(arena, value));
    }
    return text;
}

const char *xl_trial_values(xl_arena *arena, const xl_sweep *sweep, int trial) {
    return values_text(arena,
                       xl_own_json(arena, json_loads(sweep->trials.items[trial].values, 0, NULL)));
}

static xl_status compose(xl_arena *arena, const xl_sweep *sweep, xl_point *point,
                         xl_node **config) {
    xl_invocation invocation = *sweep->invocation;
    invocation.arena = arena;
    XL_TRY(xl_compose_command(&invocation, point, config));
    const xl_node *section = xl_node_child(*config, "sweep");
    if (!section || section->kind == XL_NULL)
        xl_node_set(arena, *config, "sweep", xl_node_new(arena, XL_MAPPING, (*config)->origin));
    return XL_OK;
}

static bool draws(const xl_sweep_settings *settings) {
    return settings->method != XL_GRID_SEARCH && settings->trials != XL_UNSET;
}

static xl_status check_picks(const xl_sweep_settings *settings, const xl_point *point) {
    for (int i = 0; i < point->picks.count; i++) {
        const xl_dimension *each = &point->picks.items[i].dimension;
        if (xl_has_prefix(each->path, "sweep.") || strcmp(each->path, "output_dir") == 0)
            return xl_fail_at(each->origin, each->path, "cannot be searched: give it one value");
        if (!each->count && !draws(settings))
            return xl_fail_at(each->origin, each->path,
                              "a grid cannot cover %s: use choice or range, or set sweep.trials "
                              "with the method random or halving",
                              each->text);
    }
    return XL_OK;
}

static xl_status add_trial(xl_arena *scratch, xl_sweep *sweep, xl_node *config, json_t *values) {
    XL_TRY(xl_interpolate(scratch, config));
    const xl_experiment *experiment = NULL;
    if (xl_configure_experiment(scratch, config, &experiment) != XL_OK)
        return xl_fail(XL_BAD_INPUT, "%s (in the trial with %s)", xl_error_message(),
                       values_text(scratch, values));
    json_t *identity = xl_own_json(scratch, json_pack("{sO}", "values", values));
    XL_TRY(xl_collect_identity(scratch, &experiment->object, "", identity));
    const char *text = xl_json_text(scratch, identity);
    sweep->fingerprint = XXH3_64bits_withSeed(text, strlen(text), sweep->fingerprint);
    xl_trial trial = {.values = xl_json_text(sweep->arena, values)};
    XL_TRY(xl_pack_config(scratch, config, &trial.config));
    trial.config.data = xl_duplicate(sweep->arena, trial.config.data, trial.config.size);
    XL_PUSH(sweep->arena, sweep->trials, trial);
    return XL_OK;
}

typedef struct {
    const xl_sweep_settings *settings;
    xl_point next;
    bool has_next;
    json_t *seen;
    int repeats; // since the last new point
} planner;

static xl_status visit_point(xl_arena *scratch, xl_sweep *sweep, planner *self) {
    xl_point point = self->next;
    xl_node *config = NULL;
    XL_TRY(compose(scratch, sweep, &point, &config));
    XL_TRY(check_picks(self->settings, &point));
    json_t *values = xl_own_json(scratch, xl_point_values(&point));
    const char *key = xl_json_text(scratch, values);
    self->repeats = json_object_get(self->seen, key) ? self->repeats + 1 : 0;
    json_object_set_new_nocheck(self->seen, key, json_true());
    if (point.draws)
        self->next.draw++;
    else
        self->has_next = xl_next_grid_point(sweep->arena, &point, &self->next);
    if (self->repeats > REPEATS_FOR_EACH_TRIAL * (sweep->trials.count + 8))
        self->has_next = false;
    if (self->repeats)
        return XL_OK;
    xl_add_job_config(config, values);
    return add_trial(scratch, sweep, config, values);
}

static xl_status read_settings(const xl_sweep *sweep, const xl_sweep_settings **settings) {
    xl_point point = {0};
    xl_node *config = NULL;
    XL_TRY(compose(sweep->arena, sweep, &point, &config));
    XL_TRY(xl_interpolate(sweep->arena, config));
    XL_TRY(xl_configure_section(sweep->arena, &xl_sweep_section, xl_node_child(config, "sweep"),
                                "sweep", (xl_object **)settings));
    if (point.picks.count == 0)
        return xl_fail_at(config->origin, "",
                          "no value is open: write choice(a, b), range(a, b), uniform(a, b) or "
                          "loguniform(a, b) for one, as in 'optimizer.lr=loguniform(1e-4, 1e-2)'");
    double size = 1;
    for (int i = 0; i < point.picks.count; i++)
        size *= (double)point.picks.items[i].dimension.count;
    if (size > XL_MAX_TRIALS && (*settings)->trials == XL_UNSET)
        return xl_fail_option(*settings, NULL,
                              "the grid has %.0f points, past the limit of %d: set sweep.trials",
                              size, XL_MAX_TRIALS);
    return XL_OK;
}

static xl_status compose_trials(xl_sweep *sweep) {
    planner self = {.has_next = true, .seen = xl_own_json(sweep->arena, json_object())};
    XL_TRY(read_settings(sweep, &self.settings));
    self.next = (xl_point){.draws = draws(self.settings), .seed = self.settings->seed};
    const int64_t wanted = self.settings->trials;
    while (self.has_next && sweep->trials.count < (wanted == XL_UNSET ? XL_MAX_TRIALS : wanted)) {
        xl_arena *scratch = xl_arena_new();
        const xl_status status = visit_point(scratch, sweep, &self);
        xl_arena_free(scratch);
        XL_TRY(status);
    }
    sweep->has_more = self.has_next && !self.next.draws;
    if (sweep->has_more && wanted == XL_UNSET)
        return xl_fail_option(self.settings, NULL,
                              "the grid is past the limit of %d points: set sweep.trials",
                              XL_MAX_TRIALS);
    return XL_OK;
}

static xl_status list_trials(xl_sweep *sweep) {
    int recorded = 0;
    XL_TRY(xl_recall_job(sweep->invocation, true, &recorded));
    for (int i = 0; i < recorded; i++) {
        xl_arena *scratch = xl_arena_new();
        const xl_status status =
            add_trial(scratch, sweep, xl_recorded_config(scratch, i), xl_recorded_values(i));
        xl_arena_free(scratch);
        XL_TRY(status);
    }
    return recorded ? XL_OK : compose_trials(sweep);
}

static xl_status share_trials(xl_sweep *sweep) {
    int count = sweep->trials.count;
    XL_TRY(xl_broadcast_bytes(&count, sizeof count));
    for (int i = 0; i < count; i++) {
        if (xl_world()->rank > 0)
            XL_PUSH(sweep->arena, sweep->trials, {.values = ""});
        xl_trial *trial = &sweep->trials.items[i];
        XL_TRY(xl_world_broadcast(sweep->arena, &trial->config));
        XL_TRY(xl_world_broadcast_text(sweep->arena, &trial->values));
    }
    return XL_OK;
}

xl_status xl_plan_trials(xl_sweep *sweep) {
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? list_trials(sweep) : XL_OK));
    XL_TRY(share_trials(sweep));
    const xl_node *config = xl_unpack_config(sweep->arena, sweep->trials.items[0].config);
    XL_TRY(xl_accept_experiment(sweep->arena, config, &sweep->first));
    sweep->settings = sweep->first->sweep;
    sweep->rounds = 1;
    for (int64_t left = sweep->trials.count;
         sweep->settings->method == XL_HALVING_SEARCH && left >= sweep->settings->reduction_factor;
         left /= sweep->settings->reduction_factor)
        sweep->rounds++;
    return XL_OK;
}

xl_status xl_configure_trial(xl_arena *arena, const xl_sweep *sweep, int trial, const char *folder,
                             const xl_experiment **experiment) {
    xl_node *config = xl_unpack_config(arena, sweep->trials.items[trial].config);
    xl_node_remove(config, "sweep");
    xl_node_remove(config, "output_dir");
    if (folder)
        xl_node_set(arena, config, "output_dir", xl_node_scalar(arena, folder, config->origin));
    if (!sweep->first->resume.source) // false has already given the sweep a new folder
        xl_node_remove(config, "resume");
    return xl_configure_experiment(arena, config, experiment);
}

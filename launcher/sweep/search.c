// Each round, groups take the next trial that is free until none is left, and then pool the
// results. Only the results decide what the next round trains, so who trained what does not matter.
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectives/bulk.h"
#include "collectives/groups.h"
#include "collectives/world.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/secrets.h"
#include "launcher/sweep/sweep.h"
#include "worker/task/diverged.h"
#include "worker/task/signals.h"
#include "worker/task/train.h"

enum { NO_TRIAL = -1 };

typedef struct {
    const xl_sweep *sweep;
    int number;
    XL_LIST(int) waiting;     // the trials that it has yet to train
    int position;             // among those, of the first that may be free
    bool has_trained;         // this group, in this launch
    xl_trial_result *changes; // this group's; zeroed for other trials
} sweep_round;

typedef struct {
    const xl_sweep *sweep;
    int rounds;
} standings;

// Further is better than lower, and the earlier trial wins a tie.
static int compare_trials(const void *a, const void *b, void *context) {
    const standings *self = context;
    const int numbers[] = {*(const int *)a, *(const int *)b};
    int rounds[2];
    double scores[2];
    for (int i = 0; i < 2; i++) {
        const xl_trial_result *result = &self->sweep->results[numbers[i]];
        rounds[i] = (int)xl_min(result->rounds, self->rounds);
        scores[i] = rounds[i] > 0 ? self->sweep->monitor.sign * result->scores[rounds[i] - 1] : 0;
    }
    if (rounds[0] != rounds[1])
        return rounds[1] - rounds[0];
    return scores[0] != scores[1] ? (scores[0] > scores[1]) * 2 - 1 : numbers[0] - numbers[1];
}

int *xl_rank_trials(xl_arena *arena, const xl_sweep *sweep, int rounds) {
    int *order = XL_NEW_ARRAY(arena, int, sweep->trials.count);
    for (int i = 0; i < sweep->trials.count; i++)
        order[i] = i;
    qsort_r(order, sweep->trials.count, sizeof *order, compare_trials, &(standings){sweep, rounds});
    return order;
}

int64_t xl_parts_in_round(const xl_sweep *sweep, int round) {
    int64_t parts = 1;
    for (int later = round + 1; later < sweep->rounds; later++)
        parts *= sweep->settings->reduction_factor;
    return parts;
}

// The last value that the run recorded; NaN if that is not finite.
static double read_score(xl_arena *arena, const xl_sweep *sweep, int trial) {
    FILE *file =
        fopen(xl_format(arena, "%s/metrics.jsonl", xl_trial_folder(arena, sweep, trial)), "re");
    double score = NAN;
    for (json_t *row = NULL; file && (row = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(row))
        if (json_object_get(row, sweep->monitor.key))
            score = xl_monitored_value(&sweep->monitor, row);
    if (file)
        fclose(file);
    return score;
}

static xl_status train(xl_arena *arena, const sweep_round *self, int trial) {
    const xl_sweep *sweep = self->sweep;
    const xl_experiment *experiment = NULL;
    xl_device *device = NULL;
    XL_TRY(xl_world_agree(xl_configure_trial(arena, sweep, trial,
                                             xl_trial_folder(arena, sweep, trial), &experiment)));
    XL_TRY(xl_reopen_device(arena, experiment->trainer, sweep->placed, &device));
    return xl_train_part(experiment, device, sweep->invocation->started,
                         xl_parts_in_round(sweep, self->number));
}

static xl_trial_state state_after(xl_status status) {
    if (status == XL_FAILED)
        return strstr(xl_error_message(), XL_DIVERGED_ADVICE) ? XL_TRIAL_DIVERGED : XL_TRIAL_FAILED;
    if (status == XL_BAD_INPUT)
        return XL_TRIAL_REFUSED;
    return status == XL_STOPPED ? XL_TRIAL_STOPPED : XL_TRIAL_SOUND;
}

static void end_trial(xl_trial_result *result, xl_arena *arena, xl_trial_state state) {
    result->state = state;
    snprintf(result->message, sizeof result->message, "%s",
             xl_without_secrets(arena, xl_error_message()));
}

// On the group's first rank.
static void note_result(xl_arena *arena, const sweep_round *self, int trial, xl_status status) {
    const xl_sweep *sweep = self->sweep;
    xl_trial_result *result = &self->changes[trial];
    *result = sweep->results[trial];
    const double score = status == XL_OK ? read_score(arena, sweep, trial) : NAN;
    if (isfinite(score)) {
        result->scores[result->rounds++] = score;
    } else if (status == XL_OK) {
        xl_set_error("%s is not finite", sweep->monitor.key);
        end_trial(result, arena, XL_TRIAL_DIVERGED);
    } else {
        end_trial(result, arena, state_after(status));
    }
    if (result->state <= XL_TRIAL_DIVERGED &&
        xl_save_trial_result(arena, sweep, trial, result) != XL_OK)
        end_trial(result, arena, XL_TRIAL_FAILED);
    const char *values = xl_trial_values(arena, sweep, trial);
    if (result->state == XL_TRIAL_SOUND)
        xl_log("Trial %d: %s %.6g with %s", trial, sweep->monitor.key, score, values);
    else if (result->state == XL_TRIAL_DIVERGED)
        xl_log("Trial %d diverged with %s", trial, values);
    else if (result->state == XL_TRIAL_REFUSED)
        xl_warn("trial %d is left out, with %s: %s", trial, values, result->message);
}

// A failure that the group did not have together is returned, and ends the job.
static xl_status run_trial(sweep_round *self, int trial, bool *stopped) {
    const xl_experiment *first = self->sweep->first;
    xl_arena *arena = xl_arena_new();
    xl_log_copy_to(NULL);
    if (first->logging == XL_LOG_INFO) // each trial has its train.log
        xl_log_set_level(XL_LOG_WARNING, first->ignore_warnings);
    const xl_status status = train(arena, self, trial);
    xl_log_set_level((xl_log_level)first->logging, first->ignore_warnings);
    if (status != XL_OK && !xl_world_failed_together())
        return status;
    xl_recover_group();
    if (xl_world()->rank == 0)
        note_result(arena, self, trial, status);
    xl_arena_free(arena);
    self->has_trained = true;
    *stopped = status == XL_STOPPED;
    return XL_OK;
}

// Making a folder succeeds for one group alone, on a network file system too.
static const char *claim_path(xl_arena *arena, const xl_sweep *sweep, int trial) {
    return xl_format(arena, "%s/.claim%d", sweep->folder, trial);
}

// Trials heed all of this themselves, but one may be too short to notice.
static const char *reason_to_stop(xl_arena *arena, const sweep_round *self) {
    const xl_sweep *sweep = self->sweep;
    if (xl_stop_signal())
        return xl_format(arena, "got %s", xl_stop_signal());
    if (self->has_trained &&
        xl_seconds() >= sweep->invocation->started + sweep->first->trainer->max_time)
        return "trainer.max_time is reached";
    return NULL;
}

// On the group's first rank. A claim on NO_TRIAL tells the other groups to stop.
static xl_status claim_trial(xl_arena *arena, sweep_round *self, int *trial) {
    const xl_sweep *sweep = self->sweep;
    if (xl_file_exists(claim_path(arena, sweep, NO_TRIAL)))
        return XL_OK;
    while (self->position < self->waiting.count) {
        const int candidate = self->waiting.items[self->position++];
        if (mkdir(claim_path(arena, sweep, candidate), 0777) == 0) {
            *trial = candidate;
            return XL_OK;
        }
        if (errno != EEXIST)
            return xl_fail_errno(XL_FAILED, "cannot write to %s, which all hosts must share",
                                 sweep->folder);
    }
    return XL_OK;
}

static xl_status take_trial(xl_arena *arena, sweep_round *self, int *trial, bool *stopped) {
    XL_TRY(claim_trial(arena, self, trial));
    const char *reason = *trial == NO_TRIAL ? NULL : reason_to_stop(arena, self);
    if (reason) {
        self->changes[*trial] = self->sweep->results[*trial];
        xl_set_error("Stopped before its next step: %s", reason);
        end_trial(&self->changes[*trial], arena, XL_TRIAL_STOPPED);
        *trial = NO_TRIAL;
        *stopped = true;
    }
    return XL_OK;
}

static xl_status work_in_group(xl_arena *arena, sweep_round *self) {
    const bool leads = xl_world()->rank == 0;
    bool stopped = false;
    if (leads)
        xl_log_enable();
    for (int trial = 0; trial != NO_TRIAL && !stopped;) {
        trial = NO_TRIAL;
        XL_TRY(xl_world_agree(leads ? take_trial(arena, self, &trial, &stopped) : XL_OK));
        XL_TRY(xl_broadcast_bytes(&trial, sizeof trial));
        if (trial != NO_TRIAL)
            XL_TRY(run_trial(self, trial, &stopped));
    }
    if (stopped && leads)
        mkdir(claim_path(arena, self->sweep, NO_TRIAL), 0777);
    return XL_OK;
}

static xl_status clear_claims(xl_arena *arena, const xl_sweep *sweep) {
    for (int trial = NO_TRIAL; xl_world()->rank == 0 && trial < sweep->trials.count; trial++)
        if (rmdir(claim_path(arena, sweep, trial)) != 0 && errno != ENOENT)
            return xl_fail_errno(XL_FAILED, "cannot write to %s", sweep->folder);
    return XL_OK;
}

static xl_status check_round_complete(const xl_sweep *sweep) {
    for (xl_trial_state state = XL_TRIAL_FAILED; state <= XL_TRIAL_STOPPED; state++)
        for (int trial = 0; trial < sweep->trials.count; trial++) {
            const char *message = sweep->results[trial].message;
            const char *end = strstr(message, ". The checkpoint"); // says how a lone run continues
            if (sweep->results[trial].state == state)
                return xl_world_fail_together(
                    xl_fail(state == XL_TRIAL_FAILED ? XL_FAILED : XL_STOPPED, "Trial %d: %.*s",
                            trial, end ? (int)(end - message) : (int)strlen(message), message));
        }
    return XL_OK;
}

static xl_status play_round(xl_sweep *sweep, sweep_round *self) {
    xl_arena *arena = sweep->arena;
    const int count = sweep->trials.count;
    self->changes = XL_NEW_ARRAY(arena, xl_trial_result, count);
    XL_TRY(xl_world_agree(clear_claims(arena, sweep)));
    XL_TRY(xl_enter_group((int)sweep->settings->ranks_per_trial));
    xl_log_mute(false);
    XL_TRY(xl_leave_group(work_in_group(arena, self)));
    xl_log_mute(xl_world()->rank > 0);
    XL_TRY(xl_world_combine(self->changes, count * sizeof *self->changes));
    for (int trial = 0; trial < count; trial++)
        if (xl_trial_has_result(&self->changes[trial]))
            sweep->results[trial] = self->changes[trial];
    XL_TRY(xl_world_agree(clear_claims(arena, sweep)));
    return check_round_complete(sweep);
}

xl_status xl_search(xl_sweep *sweep) {
    sweep_round self = {sweep};
    int64_t places = sweep->trials.count;
    for (int number = 0; number < sweep->rounds; number++) {
        self = (sweep_round){sweep, number, .has_trained = self.has_trained};
        const int *order = xl_rank_trials(sweep->arena, sweep, number);
        for (int place = 0; place < places; place++) {
            const xl_trial_result *result = &sweep->results[order[place]];
            if (result->rounds == number && result->state == XL_TRIAL_SOUND)
                XL_PUSH(sweep->arena, self.waiting, order[place]);
        }
        if (sweep->rounds > 1 && self.waiting.count)
            xl_log("Round %d of %d: %d trial%s to train", number + 1, sweep->rounds,
                   self.waiting.count, self.waiting.count == 1 ? "" : "s");
        if (self.waiting.count)
            XL_TRY(play_round(sweep, &self));
        places /= sweep->settings->reduction_factor;
    }
    return XL_OK;
}

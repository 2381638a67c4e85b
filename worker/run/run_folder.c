// A folder belongs to the experiment whose identity its run.json holds.
#include "worker/run/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/activity.h"
#include "core/log.h"
#include "worker/loggers/ledger.h"
#include "worker/run/identity.h"

const char *xl_run_file(const xl_run_folder *folder, const char *name) {
    return xl_format(folder->arena, "%s/%s", folder->path, name);
}

xl_status xl_set_run_status(const xl_run_folder *folder, const char *status) {
    json_t *record = json_pack("{si ss sI sO}", "format", XL_RUN_FORMAT, "status", status, "steps",
                               (json_int_t)folder->steps, "identity", folder->identity);
    return xl_save_json(xl_run_file(folder, "run.json"), xl_own_json(folder->arena, record));
}

xl_status xl_read_run_status(xl_run_folder *folder) {
    const char *path = xl_run_file(folder, "run.json");
    json_error_t error;
    json_t *record = xl_own_json(folder->arena, json_load_file(path, 0, &error));
    int format = 0;
    if (!record ||
        json_unpack_ex(record, &error, 0, "{si ss so}", "format", &format, "status",
                       &folder->status, "identity", &folder->identity) != 0 ||
        !json_is_object(folder->identity))
        return xl_fail(XL_BAD_INPUT, "%s is damaged (%s): restore it, or set resume=false", path,
                       error.text);
    if (format > XL_RUN_FORMAT)
        return xl_fail(XL_BAD_INPUT, "%s has format %d, from a newer explaunch: upgrade this one",
                       path, format);
    folder->steps = json_integer_value(json_object_get(record, "steps"));
    folder->finished = strcmp(folder->status, "finished") == 0 &&
                       xl_file_exists(xl_run_file(folder, "model.safetensors"));
    return XL_OK;
}

static void close_lock(void *descriptor) {
    close(*(const int *)descriptor);
}

// The kernel drops the lock when the job dies. A file system without locks goes unguarded.
xl_status xl_lock_folder(const xl_run_folder *folder) {
    const int file = open(xl_run_file(folder, ".lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot write to %s", folder->path);
    xl_arena_defer(folder->arena, close_lock, xl_duplicate(folder->arena, &file, sizeof file));
    enum { TRIES = 30, PAUSE_MICROSECONDS = 100000 }; // ranks outlive their mpirun by up to 2 s
    for (int tries = 1; flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == TRIES)
            return xl_fail(XL_BAD_INPUT,
                           "another job is running in %s: wait for it, or set resume=false",
                           folder->path);
        xl_note_progress();
        usleep(PAUSE_MICROSECONDS);
    }
    return XL_OK;
}

static const char *first_run_file(const xl_run_folder *folder) {
    static const char *const names[] = {
        "run.json",          "config.yaml",       "hparams.json",   "metrics.jsonl", "train.log",
        "model.safetensors", "inputs.json",       "tokenizer.json", "checkpoints",   "best",
        XL_BEST_WEIGHTS,     XL_AVERAGED_WEIGHTS, XL_LEDGER};
    for (int i = 0; i < XL_COUNT_OF(names); i++)
        if (xl_file_exists(xl_run_file(folder, names[i])))
            return names[i];
    return NULL;
}

static xl_status check_extension(const xl_session *session, int64_t steps, const char *changes,
                                 xl_run_folder *folder) {
    if (steps > session->length.steps)
        return xl_fail(XL_BAD_INPUT,
                       "%s holds this experiment with a higher limit: give that, or choose another "
                       "output_dir. The differences:%s",
                       folder->path, changes);
    if (steps < session->length.steps && xl_schedule_follows_length(session->schedule, steps))
        return xl_fail(
            XL_BAD_INPUT,
            "the run in %s cannot be extended, since its schedule took its length from the "
            "old limit: to go on from its last checkpoint with the longer schedule, in a "
            "new folder, add resume=%s",
            folder->path, folder->path);
    folder->finished &= steps == session->length.steps;
    folder->extended = steps < session->length.steps;
    return XL_OK;
}

static xl_status check_owner(const xl_session *session, xl_run_folder *folder) {
    const char *present = first_run_file(folder);
    if (!present)
        return XL_OK;
    if (strcmp(present, "run.json") != 0)
        return xl_fail(XL_BAD_INPUT,
                       "%s is not a run folder, and its %s would be overwritten: "
                       "choose another output_dir",
                       folder->path, present);
    xl_run_folder stored = *folder;
    XL_TRY(xl_read_run_status(&stored));
    folder->finished = stored.finished;
    const char *changes = xl_identity_changes(folder->arena, stored.identity, folder->identity);
    if (!*changes)
        return XL_OK;
    if (!*xl_changes_besides_limits(folder->arena, stored.identity, folder->identity))
        return check_extension(session, stored.steps, changes, folder);
    return xl_fail(XL_BAD_INPUT,
                   "%s holds another experiment: choose another output_dir, or "
                   "set it to null. The differences:%s",
                   folder->path, changes);
}

// What the folder's siblings have before their number. A path that ends in `.` lacks that name.
static const char *sibling_prefix(const xl_run_folder *folder) {
    xl_arena *arena = folder->arena;
    const char *name = basename(xl_format(arena, "%s", folder->path));
    const char *base = name[strspn(name, ".")] ? folder->path : xl_real_path(arena, folder->path);
    int length = (int)strlen(base);
    while (length > 1 && base[length - 1] == '/')
        length--;
    return xl_format(arena, "%.*s-", length, base);
}

// Makes PATH-2, PATH-3 or the first such folder that does not exist.
xl_status xl_create_sibling_folder(xl_run_folder *folder) {
    const char *prefix = sibling_prefix(folder);
    for (int number = 2;; number++) {
        folder->path = xl_format(folder->arena, "%s%d", prefix, number);
        if (mkdir(folder->path, 0777) == 0)
            return XL_OK;
        if (errno != EEXIST)
            return xl_fail_errno(XL_BAD_INPUT, "cannot create the folder %s", folder->path);
    }
}

// The link is a convenience, and some file systems have none, so failures pass.
static void become_latest(const xl_run_folder *folder, const char *parent) {
    xl_arena *arena = folder->arena;
    const char *link = xl_format(arena, "%s/latest", parent);
    xl_run_folder previous = {arena, link};
    if (xl_read_run_status(&previous) == XL_OK) {
        const char *changes = xl_identity_changes(arena, previous.identity, folder->identity);
        if (*changes)
            xl_log("This run differs from the previous one:%s", changes);
    }
    xl_replace_link(link, strrchr(folder->path, '/') + 1);
}

static bool holds_another_experiment(const xl_run_folder *folder) {
    xl_run_folder stored = *folder;
    return xl_read_run_status(&stored) == XL_OK &&
           *xl_identity_changes(folder->arena, stored.identity, folder->identity);
}

// The usual folder may have been extended to a higher limit, or be the source of this branch.
static void pass_other_experiments(xl_run_folder *folder) {
    const char *prefix = sibling_prefix(folder);
    for (int number = 2; holds_another_experiment(folder); number++)
        folder->path = xl_format(folder->arena, "%s%d", prefix, number);
}

static xl_status claim(const xl_session *session, const char *source, xl_run_folder *folder) {
    const xl_experiment *experiment = session->experiment;
    if (!experiment->output_dir ||
        (source && strcmp(source, xl_real_path(folder->arena, folder->path)) == 0))
        pass_other_experiments(folder);
    XL_TRY(xl_make_folders(folder->path));
    if (!experiment->resume.continues && first_run_file(folder))
        XL_TRY(xl_create_sibling_folder(folder));
    XL_TRY(check_owner(session, folder));
    if (folder->finished)
        return XL_OK;
    XL_TRY(xl_lock_folder(folder));
    return check_owner(session, folder); // another job may have come and gone before the lock
}

const char *xl_folder_of_runs(xl_arena *arena, const xl_experiment *experiment) {
    return xl_absolute_path(arena, xl_format(arena, "runs/%s", experiment->name));
}

static xl_run_folder usual_folder(xl_arena *arena, const xl_experiment *experiment,
                                  json_t *identity) {
    xl_run_folder folder = {.arena = arena, .path = experiment->output_dir, .identity = identity};
    if (!folder.path)
        folder.path = xl_format(arena, "%s/%s", xl_folder_of_runs(arena, experiment),
                                xl_identity_hash(arena, identity));
    return folder;
}

xl_status xl_enter_best_trial(xl_run_folder *folder) {
    const char *path = xl_run_file(folder, "sweep.json");
    if (!xl_file_exists(path) || xl_file_exists(xl_run_file(folder, "run.json")))
        return XL_OK;
    const json_t *record = xl_own_json(folder->arena, json_load_file(path, 0, NULL));
    const json_t *best = json_object_get(record, "best");
    const json_t *trial =
        json_array_get(json_object_get(record, "trials"), (size_t)json_integer_value(best));
    const char *name = json_string_value(json_object_get(trial, "folder"));
    if (!json_is_integer(best) || !name)
        return xl_fail(XL_BAD_INPUT,
                       "%s names no best trial: finish the sweep, or name a trial's folder, such "
                       "as %s",
                       path, xl_run_file(folder, "trial-000"));
    folder->path = xl_run_file(folder, name);
    return XL_OK;
}

xl_status xl_read_named_run(xl_run_folder *folder) {
    XL_TRY(xl_enter_best_trial(folder));
    if (xl_file_exists(xl_run_file(folder, "run.json")))
        return xl_read_run_status(folder);
    const char *latest = xl_run_file(folder, "latest");
    return xl_fail(XL_BAD_INPUT,
                   "%s is not a run folder: name one such as %s, or a config whose `weights` is "
                   "the model",
                   folder->path, xl_file_exists(latest) ? latest : "runs/NAME/latest");
}

static bool is_finished_twin(const xl_run_folder *usual, const char *path) {
    xl_run_folder other = {.arena = usual->arena, .path = path};
    return xl_read_run_status(&other) == XL_OK && other.finished &&
           !*xl_identity_changes(usual->arena, other.identity, usual->identity);
}

static const char *last_finished_sibling(const xl_run_folder *usual) {
    xl_arena *arena = usual->arena;
    const char *prefix = sibling_prefix(usual);
    const char *name = strrchr(prefix, '/') + 1;
    DIR *parent = opendir(dirname(xl_format(arena, "%s", prefix)));
    if (!parent)
        return NULL;
    const char *last = NULL;
    long highest = 1;
    for (const struct dirent *entry = readdir(parent); entry; entry = readdir(parent)) {
        if (!xl_has_prefix(entry->d_name, name))
            continue;
        const long number = strtol(entry->d_name + strlen(name), NULL, 10);
        const char *path = xl_format(arena, "%s%ld", prefix, number);
        if (number > highest && is_finished_twin(usual, path)) {
            highest = number;
            last = path;
        }
    }
    closedir(parent);
    return last;
}

const char *xl_nearest_run(xl_arena *arena, const xl_experiment *experiment, json_t *identity) {
    const xl_run_folder usual = usual_folder(arena, experiment, identity);
    const char *latest = experiment->output_dir
                             ? NULL
                             : xl_real_path(arena, xl_format(arena, "%s/latest",
                                                             xl_folder_of_runs(arena, experiment)));
    if (latest && is_finished_twin(&usual, latest))
        return latest;
    // A saved config names its own folder, and must stand for that alone.
    const char *sibling =
        latest || !experiment->resume.continues ? last_finished_sibling(&usual) : NULL;
    if (sibling)
        return sibling;
    if (xl_file_exists(xl_run_file(&usual, "run.json")))
        return usual.path;
    return latest && xl_file_exists(xl_format(arena, "%s/run.json", latest)) ? latest : "";
}

xl_status xl_preview_run_folder(const xl_session *session, json_t *identity,
                                xl_run_folder *folder) {
    const xl_experiment *experiment = session->experiment;
    *folder = usual_folder(session->arena, experiment, identity);
    if (!experiment->output_dir)
        pass_other_experiments(folder);
    const bool takes_it = experiment->resume.continues && !experiment->resume.source;
    return takes_it ? xl_blame(check_owner(session, folder), experiment, "output_dir") : XL_OK;
}

xl_status xl_claim_run_folder(const xl_session *session, json_t *identity, const char *source,
                              xl_run_folder *folder) {
    xl_arena *arena = session->arena;
    const xl_experiment *experiment = session->experiment;
    *folder = usual_folder(arena, experiment, identity);
    folder->steps = session->length.steps;
    XL_TRY(xl_blame(claim(session, source, folder), experiment, "output_dir"));
    if (!experiment->output_dir && !folder->finished)
        become_latest(folder, xl_folder_of_runs(arena, experiment));
    return XL_OK;
}

// The resolved config, the hyperparameters and the log.
#include "worker/run/run_files.h"

#include "collectives/world.h"
#include "core/describe.h"
#include "core/disclose.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/yaml_io.h"
#include "worker/run/input_record.h"

static void append_unique(json_t *list, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0)
            return;
    json_array_append_new(list, json_string(text));
}

static json_t *hyperparameters(const xl_session *session, json_t *config,
                               const xl_rank_info *ranks) {
    xl_arena *arena = session->arena;
    json_t *hosts = json_array();
    json_t *devices = json_array();
    for (int rank = 0; rank < xl_world()->size; rank++) {
        append_unique(hosts, ranks[rank].host);
        json_array_append_new(devices, json_string(ranks[rank].device));
    }
    const json_int_t parameters = xl_count_parameters(session->variables);
    const json_int_t trained = xl_count_trained_parameters(session->variables);
    json_t *flat = xl_own_json(arena, json_object());
    xl_flatten(arena, "", config, flat);
    json_object_update_new(
        flat, json_pack("{sI sI sI si si so so ss ss}", "model/params_total", parameters,
                        "model/params_trainable", trained, "model/params_not_trainable",
                        parameters - trained, "world_size", xl_world()->size, "threads",
                        ranks[0].threads, "hosts", hosts, "devices", devices, "versions/explaunch",
                        XL_VERSION, "versions/mpi", xl_mpi_version(arena)));
    const char *library = NULL;
    json_t *version = NULL;
    json_object_foreach (session->device->versions, library, version)
        json_object_set(flat, xl_format(arena, "versions/%s", library), version);
    return flat;
}

static void close_log(void *file) {
    xl_log_copy_to(NULL);
    fclose(file);
}

xl_status xl_write_run_header(const xl_run_folder *folder, const xl_session *session,
                              const xl_rank_info *ranks) {
    // Running the saved config must come back to this folder.
    json_t *config = xl_disclose(folder->arena, &session->experiment->object);
    json_object_set_new(config, "output_dir",
                        json_string_nocheck(xl_without_secrets(folder->arena, folder->path)));
    json_object_set_new(config, "resume", json_true());
    XL_TRY(xl_set_run_status(folder, "running"));
    XL_TRY(xl_replace_file(xl_run_file(folder, "config.yaml"), xl_write_yaml, config));
    XL_TRY(
        xl_save_json(xl_run_file(folder, "hparams.json"), hyperparameters(session, config, ranks)));
    XL_TRY(xl_save_input_record(folder, session));
    const char *log_path = xl_run_file(folder, "train.log");
    FILE *log = fopen(log_path, "ae");
    if (!log)
        return xl_fail_errno(XL_FAILED, "cannot write %s", log_path);
    xl_arena_defer(folder->arena, close_log, log);
    xl_log_copy_to(log);
    return XL_OK;
}

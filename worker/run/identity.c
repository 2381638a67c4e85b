// Computes and compares the identities of runs.
#include "worker/run/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "collectives/world.h"
#include "core/describe.h"
#include "core/disclose.h"
#include "worker/callbacks/events.h"

static json_t *fingerprint_json(uint64_t fingerprint) {
    return json_sprintf("%016" PRIx64, fingerprint);
}

// Files enter by content, never by path, so that a run can be staged anywhere.
static xl_status add_fingerprint(xl_arena *arena, const void *owner, const char *key, uint64_t mine,
                                 json_t *identity) {
    void *gathered = NULL;
    XL_TRY(xl_world_gather(arena, &mine, sizeof mine, &gathered));
    const uint64_t *all = gathered;
    for (int rank = 1; rank < xl_world()->size; rank++)
        if (all[rank] != all[0])
            return xl_world_fail_together(xl_fail_option(
                owner, NULL, "rank %d reads other data than rank 0: give every host the same files",
                rank));
    json_object_set_new(identity, key, fingerprint_json(mine));
    return XL_OK;
}

static xl_status add_data(xl_arena *arena, const xl_phase *phase, json_t *identity) {
    const uint64_t fingerprint = xl_samples_fingerprint(&phase->batch.samples);
    return add_fingerprint(arena, phase->batch.dataset, xl_format(arena, "%s data", phase->name),
                           fingerprint, identity);
}

// Some settings give up independence from the rank count, which then identifies the run too.
static bool depends_on_rank_count(const xl_session *session) {
    return session->train.graph->has_rank_statistics ||
           !session->experiment->datamodule->train->batch_size_in_total;
}

xl_status xl_identify_run(const xl_session *session, json_t **identity) {
    *identity = xl_own_json(session->arena, json_object());
    XL_TRY(xl_collect_identity(session->arena, &session->experiment->object, "", *identity));
    xl_conceal_identity(session->arena, &session->experiment->object, *identity);
    if (depends_on_rank_count(session))
        json_object_set_new(*identity, "world_size", json_integer(xl_world()->size));
    const int64_t period = session->experiment->trainer->val_every_n_steps;
    if (period != XL_UNSET && (xl_schedule_watches_validation(session->schedule) ||
                               xl_callbacks_follow_validation(session)))
        json_object_set_new(*identity, "trainer.val_every_n_steps", json_integer(period));

    if (session->weights.source)
        XL_TRY(add_fingerprint(session->arena, session->weights.source, "weights",
                               xl_weights_fingerprint(&session->weights), *identity));
    XL_TRY(add_data(session->arena, &session->train, *identity));
    return session->val.step ? add_data(session->arena, &session->val, *identity) : XL_OK;
}

const char *xl_identity_hash(xl_arena *arena, const json_t *identity) {
    char *text = json_dumps(xl_reveal_identity(arena, identity),
                            JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(17));
    const uint64_t hash = text ? XXH3_64bits(text, strlen(text)) : 0;
    free(text);
    return xl_format(arena, "%010" PRIx64, hash >> 24);
}

const char *xl_setting_text(xl_arena *arena, const json_t *value) {
    enum { MAX_ITEMS_SHOWN = 8 }; // a hash stands for the rest
    if (json_is_real(value))
        return xl_format(arena, "%s", xl_number_text(json_real_value(value)).text);
    if (!json_is_array(value))
        return value ? xl_json_text(arena, value) : "the default";
    const char *items = "";
    for (size_t i = 0; i < json_array_size(value) && i < MAX_ITEMS_SHOWN; i++)
        items = xl_format(arena, "%s%s%s", items, i ? "," : "",
                          xl_setting_text(arena, json_array_get(value, i)));
    return json_array_size(value) <= MAX_ITEMS_SHOWN
               ? xl_format(arena, "[%s]", items)
               : xl_format(
                     arena, "[%s,... #%s]", items,
                     xl_identity_hash(arena, xl_own_json(arena, json_pack("{sO}", "list", value))));
}

const char *xl_identity_changes(xl_arena *arena, json_t *before, json_t *now) {
    json_t *both = xl_own_json(arena, json_copy(before));
    json_object_update(both, now);
    const char *lines = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (both, key, value)
        if (!xl_same_setting(arena, key, json_object_get(before, key), json_object_get(now, key)))
            lines = xl_format(arena, "%s\n  %s: was %s, now %s", lines, key,
                              xl_setting_text(arena, json_object_get(before, key)),
                              xl_setting_text(arena, json_object_get(now, key)));
    return lines;
}

static json_t *split_settings(xl_arena *arena, json_t *identity) {
    json_t *settings = xl_own_json(arena, json_object());
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (identity, key, value)
        if (strcmp(key, "train data") == 0 || xl_has_prefix(key, "datamodule.split"))
            json_object_set(settings, key, value);
    return settings;
}

const char *xl_changes_to_split(xl_arena *arena, json_t *before, json_t *now) {
    return xl_identity_changes(arena, split_settings(arena, before), split_settings(arena, now));
}

xl_status xl_read_changes_to_split(xl_arena *arena, const xl_datamodule *data, json_t *before,
                                   const char **changes) {
    const xl_object *split = &data->split->object;
    json_t *now = xl_own_json(arena, json_object());
    xl_samples samples = {0};
    XL_TRY(xl_open_loader_data(data->train, arena, &samples));
    json_object_set_new(now, "train data", fingerprint_json(xl_samples_fingerprint(&samples)));
    XL_TRY(xl_collect_identity(arena, split, split->path, now));
    *changes = xl_changes_to_split(arena, before, now);
    return XL_OK;
}

static json_t *without_limits(xl_arena *arena, json_t *identity) {
    json_t *copy = xl_own_json(arena, json_copy(identity));
    json_object_del(copy, "trainer.max_epochs");
    json_object_del(copy, "trainer.max_steps");
    return copy;
}

const char *xl_changes_besides_limits(xl_arena *arena, json_t *before, json_t *now) {
    return xl_identity_changes(arena, without_limits(arena, before), without_limits(arena, now));
}

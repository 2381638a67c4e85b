// Calls one handler of every callback, and has the ranks agree on what comes of it.
#include "worker/callbacks/events.h"

#include "collectives/world.h"

#define HANDLER(name) offsetof(xl_callback_type, name)

static xl_event_handler *handler_of(xl_labelled callback, size_t handler) {
    return *(xl_event_handler *const *)((const char *)xl_callback_type_of(callback) + handler);
}

static bool is_watched(const xl_session *session, size_t handler) {
    const xl_labelled_objects callbacks = session->experiment->callbacks;
    for (int i = 0; i < callbacks.count; i++)
        if (handler_of(callbacks.items[i], handler))
            return true;
    return false;
}

xl_status xl_attach_callbacks(xl_session *session) {
    const xl_labelled_objects callbacks = session->experiment->callbacks;
    for (int i = 0; i < callbacks.count; i++) {
        const xl_labelled callback = callbacks.items[i];
        const xl_callback_type *type = xl_callback_type_of(callback);
        if (type->attach)
            XL_TRY(type->attach(callback.object, session));
        const char *key =
            xl_format(session->arena, "callbacks/%s/%s", callback.label, type->component.name);
        if (type->save && type->restore)
            XL_PUSH(session->arena, session->host_states,
                    {key, callback.object, type->save, type->restore});
    }
    return XL_OK;
}

bool xl_callbacks_watch_epochs(const xl_session *session) {
    return is_watched(session, HANDLER(epoch));
}

bool xl_callbacks_follow_validation(const xl_session *session) {
    const xl_labelled_objects callbacks = session->experiment->callbacks;
    for (int i = 0; i < callbacks.count; i++) {
        const xl_callback_type *type = xl_callback_type_of(callbacks.items[i]);
        if (type->changes_result && type->validation)
            return true;
    }
    return false;
}

static bool heeds_stop(size_t handler) {
    return handler == HANDLER(epoch) || handler == HANDLER(validation);
}

// Either mistake of a plugin's would go unnoticed.
static xl_status check_stop(xl_labelled callback, size_t handler) {
    const char *name = callback.object->component->name;
    if (!heeds_stop(handler))
        return xl_fail_option(callback.object, NULL,
                              "%s sets `stop` where it cannot end the run: set it in `epoch` or "
                              "`validation`",
                              name);
    if (!xl_callback_type_of(callback)->changes_result)
        return xl_fail_option(callback.object, NULL,
                              "%s ends the run, which would then pass for the result of other "
                              "settings: give its descriptor `.changes_result = true`",
                              name);
    return XL_OK;
}

static xl_status announce(xl_run *run, size_t handler, xl_event *event) {
    const xl_labelled_objects callbacks = run->session->experiment->callbacks;
    for (int i = 0; i < callbacks.count; i++) {
        xl_event_handler *handle = handler_of(callbacks.items[i], handler);
        if (!handle)
            continue;
        event->epoch = xl_epoch_at(run->session->length, event->step);
        event->label = callbacks.items[i].label;
        event->folder = run->folder ? run->folder->path : NULL;
        event->run = run;
        const bool stopped = event->stop;
        XL_TRY(handle(callbacks.items[i].object, event));
        if (event->stop && !stopped)
            XL_TRY(check_stop(callbacks.items[i], handler));
    }
    return XL_OK;
}

xl_status xl_announce_launch(xl_run *run) {
    return announce(run, HANDLER(launched), &(xl_event){run->step});
}

xl_status xl_announce_batch(xl_run *run, int64_t step) {
    return announce(run, HANDLER(batch), &(xl_event){step});
}

xl_status xl_announce_row(xl_run *run, int64_t step, json_t *row) {
    return announce(run, HANDLER(row), &(xl_event){step, .figures = row});
}

static xl_status announce_together(xl_run *run, size_t handler, json_t *figures) {
    if (!is_watched(run->session, handler))
        return XL_OK;
    xl_event event = {run->step, .figures = figures};
    XL_TRY(xl_world_agree(announce(run, handler, &event)));
    if (!heeds_stop(handler))
        return XL_OK;
    xl_arena *arena = xl_arena_new();
    void *stops = NULL;
    const xl_status status = xl_world_gather(arena, &event.stop, sizeof event.stop, &stops);
    run->ended_early |= status == XL_OK && memchr(stops, true, xl_world()->size);
    xl_arena_free(arena);
    return status;
}

xl_status xl_announce_start(xl_run *run) {
    return announce_together(run, HANDLER(start), NULL);
}

xl_status xl_announce_epoch(xl_run *run) {
    return announce_together(run, HANDLER(epoch), NULL);
}

xl_status xl_announce_validation(xl_run *run, json_t *figures) {
    return announce_together(run, HANDLER(validation), figures);
}

xl_status xl_announce_checkpoint(xl_run *run) {
    return announce_together(run, HANDLER(checkpoint), NULL);
}

xl_status xl_announce_end(xl_run *run) {
    return announce_together(run, HANDLER(end), NULL);
}

xl_status xl_swap_evaluated_weights(xl_run *run) {
    return announce_together(run, HANDLER(swap), NULL);
}

// The `callbacks` option.
#include "worker/callbacks/callback.h"

#include "core/describe.h"

const xl_kind xl_callback_kind = {"callback"};

static xl_status identify(xl_arena *arena, const void *field, const char *path, json_t *identity) {
    const xl_labelled_objects *callbacks = field;
    for (int i = 0; i < callbacks->count; i++) {
        const xl_labelled callback = callbacks->items[i];
        if (xl_callback_type_of(callback)->changes_result)
            XL_TRY(xl_collect_identity(arena, callback.object,
                                       xl_join_path(arena, path, callback.label), identity));
    }
    return XL_OK;
}

const xl_option_type xl_callbacks_option = {"mapping of components", xl_parse_labelled,
                                            xl_describe_labelled, identify};

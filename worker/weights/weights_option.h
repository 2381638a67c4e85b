// The config's `weights`: a path, or a section that also says how names are matched.
#pragma once

#include <string.h>

#include "core/options.h"

typedef struct {
    const char *from, *to;
} xl_rename;
typedef XL_LIST(xl_rename) xl_renames;

typedef struct {
    xl_object object;
    const char *path;
    xl_texts skip;
    xl_renames rename;
    bool strict;
    bool may_have_extra; // a run's file also holds any variables of its task
    bool may_differ;     // the command line changes the settings of a run's model on purpose
    bool must_be_whole;  // nothing will be trained, so no tensor may start afresh
    bool averaged;       // of a checkpoint, the averaged weights
    const char *link; // the `latest` link that `path` went through before it was resolved, if any
} xl_weights;

extern const xl_component xl_weights_section;
extern const xl_option_type xl_weights_option;

// Neutral, since the tensors that end up loaded identify a run, and not how they were found.
#define XL_WEIGHTS(...)                                                               \
    XL_OPTION(xl_weights_option, void *, __VA_ARGS__, .section = &xl_weights_section, \
              .neutral = true)

// `node` is a path or the section's mapping.
xl_status xl_configure_weights(xl_arena *arena, const xl_node *node, const char *path,
                               const xl_weights **weights);

static inline bool xl_has_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

// A glob that matches nothing would train what the user meant to keep, so it is refused.
#include "worker/weights/freeze.h"

#include <fnmatch.h>

static const xl_variable *find_parameter(const xl_variables *variables, const char *glob,
                                         bool by_alias) {
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        const char *name = by_alias ? variable->alias : variable->name;
        if (name && !variable->is_buffer && fnmatch(glob, name, 0) == 0)
            return variable;
    }
    return NULL;
}

static const char *remedy(const xl_variables *variables, const char *glob) {
    xl_arena *arena = variables->heap->arena;
    const xl_variable *tied = find_parameter(variables, glob, true);
    if (tied)
        return xl_format(arena, "%s is tied to %s, so name that", tied->alias, tied->name);
    const char *const guesses[] = {xl_format(arena, "%s.*", glob), xl_format(arena, "*.%s", glob)};
    for (int i = 0; i < XL_COUNT_OF(guesses); i++)
        if (find_parameter(variables, guesses[i], false))
            return xl_format(arena, "did you mean '%s'?", guesses[i]);
    return xl_format(arena, "correct or remove it; the names run from %s to %s",
                     variables->all.items[0]->name,
                     variables->all.items[variables->all.count - 1]->name);
}

xl_status xl_check_parameter_glob(const void *owner, const char *option, const char *glob,
                                  const xl_variables *variables) {
    if (find_parameter(variables, glob, false))
        return XL_OK;
    return xl_fail_option(owner, option, "'%s' matches no parameter: %s", glob,
                          remedy(variables, glob));
}

xl_status xl_check_freeze(const xl_experiment *experiment, const xl_variables *variables) {
    for (int i = 0; i < experiment->freeze.count; i++)
        XL_TRY(
            xl_check_parameter_glob(experiment, "freeze", experiment->freeze.items[i], variables));
    if (xl_count_trained_parameters(variables) == 0)
        return xl_fail_option(experiment, "freeze",
                              "covers every parameter, so nothing is left to train: narrow it");
    return XL_OK;
}

bool xl_selects_parameter(xl_texts globs, xl_integers ranks, const xl_variable *variable) {
    bool by_name = globs.count == 0;
    bool by_rank = ranks.count == 0;
    for (int i = 0; i < globs.count; i++)
        by_name |= fnmatch(globs.items[i], variable->name, 0) == 0;
    for (int i = 0; i < ranks.count; i++)
        by_rank |= ranks.items[i] == variable->shape.rank;
    return by_name && by_rank && !variable->is_buffer;
}

// Matches parameters against the filters of groups.
#include "worker/optim/groups.h"

#include <fnmatch.h>

#include "worker/weights/freeze.h"

// A Python path names the same class.
static bool is_of_type(const xl_variable *variable, const char *glob) {
    const char *dot = strrchr(glob, '.');
    return variable->layer_type && fnmatch(dot ? dot + 1 : glob, variable->layer_type, 0) == 0;
}

static bool matches(const xl_parameter_group *group, const xl_variable *variable) {
    bool by_type = group->layer_type.count == 0;
    for (int i = 0; i < group->layer_type.count; i++)
        by_type |= is_of_type(variable, group->layer_type.items[i]);
    return by_type && xl_selects_parameter(group->params, group->ndim, variable);
}

int xl_group_of(const xl_optimizer *optimizer, const xl_variable *variable) {
    for (int group = 1; group < xl_count_groups(optimizer); group++)
        if (matches(xl_listed_group(optimizer, group), variable))
            return group;
    return 0;
}

// The first trained parameter that matches; failing that, a frozen one, or NULL.
static const xl_variable *find_match(const xl_parameter_group *filter,
                                     const xl_variables *variables) {
    const xl_variable *found = NULL;
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        if (!matches(filter, variable))
            continue;
        if (!variable->frozen)
            return variable;
        found = variable;
    }
    return found;
}

static const char *list_layer_types(const xl_variables *variables) {
    xl_arena *arena = variables->heap->arena;
    const char *list = "";
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        if (!variable->layer_type || variable->is_buffer)
            continue;
        const char *entry = xl_format(arena, " %s,", variable->layer_type);
        if (!strstr(list, entry))
            list = xl_format(arena, "%s%s", list, entry);
    }
    return list;
}

static xl_status check_trained(const xl_parameter_group *group, const char *option,
                               const char *what, const xl_variable *match) {
    if (!match || !match->frozen)
        return XL_OK;
    return xl_fail_option(group, option,
                          "%s matches only frozen parameters, such as %s: remove it, or narrow "
                          "`freeze`",
                          what, match->name);
}

// Each entry by itself, so that a misspelt one does not hide behind the others.
static xl_status check_entries(const xl_parameter_group *group, const xl_variables *variables) {
    xl_arena *arena = variables->heap->arena;
    for (int i = 0; i < group->params.count; i++) {
        const char **glob = &group->params.items[i];
        XL_TRY(xl_check_parameter_glob(group, "params", *glob, variables));
        XL_TRY(check_trained(group, "params", xl_format(arena, "'%s'", *glob),
                             find_match(&(xl_parameter_group){.params = {glob, 1}}, variables)));
    }
    for (int i = 0; i < group->layer_type.count; i++) {
        const char **glob = &group->layer_type.items[i];
        const xl_variable *match =
            find_match(&(xl_parameter_group){.layer_type = {glob, 1}}, variables);
        if (!match)
            return xl_fail_option(group, "layer_type",
                                  "'%s' matches no parameter: choose from%s or remove it", *glob,
                                  list_layer_types(variables));
        XL_TRY(check_trained(group, "layer_type", xl_format(arena, "'%s'", *glob), match));
    }
    return XL_OK;
}

static xl_status check_group(const xl_optimizer *optimizer, int index,
                             const xl_variables *variables) {
    const xl_parameter_group *group = xl_listed_group(optimizer, index);
    XL_TRY(check_entries(group, variables));
    const xl_variable *match = find_match(group, variables);
    if (!match)
        return xl_fail_option(group, NULL,
                              "no parameter passes all of this group's filters: correct them, or "
                              "remove the group");
    XL_TRY(check_trained(group, NULL, "this group", match));
    for (int i = 0; i < variables->all.count; i++)
        if (xl_is_trained(variables->all.items[i]) &&
            xl_group_of(optimizer, variables->all.items[i]) == index)
            return XL_OK;
    return xl_fail_option(group, NULL,
                          "earlier groups take all that this one matches, such as %s: move it up, "
                          "or remove it",
                          match->name);
}

xl_status xl_check_groups(const xl_optimizer *optimizer, const xl_variables *variables) {
    for (int group = 1; group < xl_count_groups(optimizer); group++)
        XL_TRY(check_group(optimizer, group, variables));
    return XL_OK;
}

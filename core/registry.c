// Finds components by kind and name.
#include "core/registry.h"

#include <string.h>

#include "core/text.h"

enum { CAPACITY = 1024 };

static const xl_component *components[CAPACITY];
static int count;
static const xl_kind *unlisted_kind;
static xl_status (*find_unlisted)(const char *name, const xl_component **component);

// Names are unique across kinds, since `help` takes a name alone.
static xl_status check_free(const char *name) {
    for (int i = 0; name && i < count; i++)
        if (xl_names_component(name, components[i]))
            return xl_fail(
                XL_BAD_INPUT, "the name %s is already taken by the %s %s; choose another", name,
                components[i]->kind ? components[i]->kind->name : "section", components[i]->name);
    return XL_OK;
}

xl_status xl_register(const xl_component *component) {
    XL_TRY(check_free(component->name));
    XL_TRY(check_free(component->alias));
    if (count == CAPACITY)
        return xl_fail(XL_BAD_INPUT, "more than %d components are registered", CAPACITY);
    int place = count;
    for (int i = 0; i < count; i++)
        if (components[i]->kind == component->kind)
            place = i + 1;
    memmove(components + place + 1, components + place, (count - place) * sizeof *components);
    components[place] = component;
    count++;
    return XL_OK;
}

void xl_register_unlisted(const xl_kind *kind,
                          xl_status (*find)(const char *name, const xl_component **component)) {
    unlisted_kind = kind;
    find_unlisted = find;
}

const xl_component *xl_registered(int index) {
    return index < count ? components[index] : NULL;
}

const char *xl_registered_names(xl_arena *arena, const xl_kind *kind) {
    const char *names = "";
    for (int i = 0; i < count; i++)
        if (components[i]->kind == kind)
            names = xl_format(arena, "%s%s%s", names, *names ? ", " : "", components[i]->name);
    return names;
}

static const char *class_name(const char *target) {
    const char *dot = strrchr(target, '.');
    return dot ? dot + 1 : target;
}

bool xl_names_component(const char *target, const xl_component *component) {
    const char *name = class_name(target);
    return strcmp(name, component->name) == 0 ||
           (component->alias && strcmp(name, component->alias) == 0);
}

xl_status xl_find_component(xl_arena *arena, const xl_kind *kind, const char *target,
                            const xl_component **component) {
    xl_suggestion suggestion = {.written = class_name(target)};
    for (int i = 0; i < count; i++) {
        if (kind && components[i]->kind != kind)
            continue;
        *component = components[i];
        if (xl_names_component(target, components[i]))
            return XL_OK;
        xl_consider(&suggestion, components[i]->name);
    }
    *component = NULL;
    if (find_unlisted && (!kind || kind == unlisted_kind))
        XL_TRY(find_unlisted(class_name(target), component));
    if (*component)
        return XL_OK;
    const char *remedy = "`explaunch help` lists them";
    if (suggestion.nearest)
        remedy = xl_format(arena, "did you mean '%s'?", suggestion.nearest);
    else if (kind)
        remedy = xl_format(arena, "choose from %s", xl_registered_names(arena, kind));
    return xl_fail(XL_BAD_INPUT, "there is no %s '%s'; %s", kind ? kind->name : "component", target,
                   remedy);
}

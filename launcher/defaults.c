// Lists are walked last to first, as Hydra does, so that an `override` is known before the group
// that it changes is reached. The files are then merged first to last.
#include "launcher/defaults.h"

#include <string.h>

#include "core/log.h"
#include "core/text.h"
#include "launcher/compose.h"
#include "launcher/defaults_entry.h"

enum { MAX_FILES = 1000, MAX_NESTING = 32 };

typedef struct {
    xl_node *content;
    const char *package;
    bool clears; // what the package held before
} part;
typedef XL_LIST(part) parts;
typedef XL_LIST(xl_defaults_entry) entries;

// Replaces or deletes a group's name, from the command line or from an `override` item.
typedef struct {
    const char *key;
    const xl_node *name; // of a deletion: NULL, or what the name must be
    xl_origin origin;
    xl_override *override; // NULL for an item
    bool deletes, used;
} choice;

typedef struct {
    xl_arena *arena;
    const char *folder; // of the primary file: empty, or ends with a slash
    xl_point *point;
    XL_LIST(choice) choices;
    xl_node *chosen; // each group's name so far, by key
    int budget, files, nesting;
} composer;

static const xl_defaults_base top = {"", ""};

static const char *folder_of(xl_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return xl_format(arena, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
}

bool xl_names_group(xl_arena *arena, const char *config_path, const xl_override *override) {
    const char *key = override->key;
    const char *folder =
        xl_format(arena, "%s%.*s", folder_of(arena, config_path), (int)strcspn(key, "@"), key);
    return (!override->value || override->value->kind != XL_MAPPING) &&
           xl_group_options(arena, folder).count > 0;
}

static const char *path_of(const composer *self, const char *group, const char *name) {
    const char *extension = strrchr(name, '.');
    return xl_format(self->arena, "%s%s%s%s%s", self->folder, group, *group ? "/" : "", name,
                     extension && strcmp(extension, ".yaml") == 0 ? "" : ".yaml");
}

static const char *remedy(const composer *self, const char *group, const char *name) {
    const xl_texts options =
        xl_group_options(self->arena, xl_format(self->arena, "%s./%s", self->folder, group));
    xl_suggestion suggestion = {.written = name};
    const char *list = "";
    for (int i = 0; i < options.count && strlen(list) < XL_MAX_MESSAGE; i++) {
        xl_consider(&suggestion, options.items[i]);
        list = xl_format(self->arena, "%s%s%s", list, i ? ", " : "", options.items[i]);
    }
    if (suggestion.nearest)
        return xl_format(self->arena, "did you mean '%s'?", suggestion.nearest);
    return *list ? xl_format(self->arena, "choose from %s", list)
                 : "groups are folders of .yaml files beside the config on the command line";
}

static xl_status expand_file(composer *self, const xl_config_file *file, xl_defaults_base base,
                             entries appended, parts *result);

static xl_status include(composer *self, const xl_defaults_entry *entry, const xl_node *name,
                         parts *result) {
    if (name->kind != XL_SCALAR)
        return xl_fail_at(name->origin, "", "the group '%s' takes a file's name, or a list of them",
                          entry->group);
    if (xl_is_missing_value(name))
        return xl_fail_at(name->origin, "defaults", "add %s=NAME to the command; %s",
                          entry->key ? entry->key : entry->group,
                          remedy(self, entry->group, name->text));
    const char *path = path_of(self, entry->group, name->text);
    if (!xl_file_exists(path))
        return entry->is_optional ? XL_OK
                                  : xl_fail_at(name->origin, "", "there is no %s; %s", path,
                                               remedy(self, entry->group, name->text));
    if (++self->files > MAX_FILES || ++self->nesting > MAX_NESTING)
        return xl_fail_at(name->origin, "defaults",
                          "past the limit of %d files or %d levels: does %s include itself?",
                          MAX_FILES, MAX_NESTING, path);
    xl_config_file file;
    XL_TRY(xl_read_config_file(self->arena, path, &self->budget, &file));
    if (file.has_late_header && !file.package)
        xl_warn("%s: `# @package` is ignored, as Hydra ignores it: move it to line 1", path);
    xl_defaults_base base = {entry->group, entry->package};
    if (file.package && !entry->package_given && strcmp(file.package, "_group_") != 0)
        base.package = xl_package_from_top(file.package);
    XL_TRY(expand_file(self, &file, base, (entries){0}, result));
    self->nesting--;
    return XL_OK;
}

// Gives the entry its final name. The first choice for a key wins.
static void apply_choices(const composer *self, xl_defaults_entry *entry) {
    bool replaced = false;
    bool deleted = false;
    for (int i = 0; entry->key && i < self->choices.count; i++) {
        choice *each = &self->choices.items[i];
        if (each->deletes || strcmp(each->key, entry->key) != 0)
            continue;
        entry->name = replaced ? entry->name : each->name;
        each->used = replaced = true;
    }
    for (int i = 0; entry->key && i < self->choices.count; i++) {
        choice *each = &self->choices.items[i];
        if (each->deletes && strcmp(each->key, entry->key) == 0 &&
            (!each->name || (each->name->kind == XL_SCALAR && entry->name->kind == XL_SCALAR &&
                             strcmp(each->name->text, entry->name->text) == 0)))
            each->used = deleted = true;
    }
    if (deleted)
        entry->name = xl_node_new(self->arena, XL_NULL, entry->origin);
}

static xl_status note_choice(const composer *self, const xl_defaults_entry *entry) {
    const xl_node *other = xl_node_child(self->chosen, entry->key);
    if (other)
        return xl_fail_at(other->origin, "",
                          "%s already chooses from '%s': to change that, write `- override %s: "
                          "NAME` in a file, or %s=NAME in the command",
                          entry->origin.source, entry->key, entry->key, entry->key);
    xl_node_set(self->arena, self->chosen, entry->key,
                xl_node_scalar(self->arena, entry->name->text, entry->origin));
    return XL_OK;
}

static xl_status expand_entry(composer *self, const xl_defaults_entry *entry, parts *result) {
    const xl_node *name = entry->name;
    if (name->kind == XL_NULL)
        return XL_OK;
    if (name->kind == XL_SCALAR && entry->key)
        XL_TRY(note_choice(self, entry));
    if (name->kind != XL_SEQUENCE)
        return include(self, entry, name, result);
    for (int i = name->children.count - 1; i >= 0; i--)
        XL_TRY(include(self, entry, name->children.items[i], result));
    return XL_OK;
}

static xl_status pick_name(const composer *self, xl_defaults_entry *entry) {
    if (!entry->key || !xl_is_open(entry->name))
        return XL_OK;
    xl_node *name = xl_node_scalar(self->arena, entry->name->text, entry->name->origin);
    entry->name = name;
    return xl_fill_open_values(self->arena, self->point, name, entry->key);
}

static bool has_reference(const xl_defaults_entry *entry) {
    return entry->name->kind == XL_SCALAR && strstr(entry->name->text, "${");
}

// References in a name are to the names that other groups have.
static xl_status resolve_name(const composer *self, xl_defaults_entry *entry) {
    xl_node *names = xl_node_new(self->arena, XL_MAPPING, entry->origin);
    int budget = XL_MAX_CONFIG_NODES;
    XL_TRY(xl_node_assign(self->arena, names, self->chosen, &budget));
    xl_node *name = xl_node_scalar(self->arena, entry->name->text, entry->name->origin);
    xl_node_set(self->arena, names, "defaults", name);
    entry->name = name;
    return xl_interpolate(self->arena, names);
}

static xl_status read_list(composer *self, const xl_node *list, xl_defaults_base base,
                           entries *result) {
    if (list && list->kind != XL_SEQUENCE && list->kind != XL_NULL)
        return xl_fail_at(list->origin, "defaults", "expected a list, as in `- optimizer: sgd`");
    bool has_self = false;
    for (int i = 0; list && i < list->children.count; i++) {
        xl_defaults_entry entry;
        XL_TRY(xl_read_defaults_entry(self->arena, list->children.items[i], base, &entry));
        if (entry.is_self && has_self)
            return xl_fail_at(entry.origin, "defaults", "_self_ is repeated: keep one of them");
        if (result->count + self->choices.count > MAX_FILES)
            return xl_fail_at(entry.origin, "defaults", "past the limit of %d items", MAX_FILES);
        has_self |= entry.is_self;
        if (entry.is_override)
            XL_PUSH(self->arena, self->choices, {entry.key, entry.name, entry.origin});
        else
            XL_PUSH(self->arena, *result, entry);
    }
    if (!has_self)
        XL_PUSH(self->arena, *result, {.is_self = true});
    return XL_OK;
}

// `result` grows from the last part to the first.
static xl_status expand_file(composer *self, const xl_config_file *file, xl_defaults_base base,
                             entries appended, parts *result) {
    entries list = {0};
    XL_TRY(read_list(self, file->defaults, base, &list));
    for (int i = 0; i < appended.count; i++)
        XL_PUSH(self->arena, list, appended.items[i]);
    parts *own = XL_NEW_ARRAY(self->arena, parts, list.count);
    for (int i = list.count - 1; i >= 0; i--) {
        xl_defaults_entry *entry = &list.items[i];
        if (entry->is_self) {
            XL_PUSH(self->arena, own[i], {file->content, base.package});
            continue;
        }
        apply_choices(self, entry);
        XL_TRY(pick_name(self, entry));
        if (!has_reference(entry))
            XL_TRY(expand_entry(self, entry, &own[i]));
        if (entry->clears)
            XL_PUSH(self->arena, own[i], {.package = entry->package, .clears = true});
    }
    for (int i = list.count - 1; i >= 0; i--) {
        if (!list.items[i].is_self && has_reference(&list.items[i])) {
            XL_TRY(resolve_name(self, &list.items[i]));
            XL_TRY(expand_entry(self, &list.items[i], &own[i]));
        }
        for (int j = 0; j < own[i].count; j++)
            XL_PUSH(self->arena, *result, own[i].items[j]);
    }
    return XL_OK;
}

// Such a key cannot be that of a value.
static bool is_nested(const choice *each) {
    return strpbrk(each->key, "/@");
}

static bool is_file_of_group(const composer *self, const xl_defaults_entry *entry) {
    return entry->name->kind == XL_SCALAR &&
           xl_file_exists(path_of(self, entry->group, entry->name->text));
}

// A choice that no list had a place for sets a value, unless it names one of the group's files:
// that file then takes the place of whatever the config has there.
static void settle_choices(const composer *self, entries *appended) {
    for (int i = self->choices.count - 1; i >= 0; i--) {
        const choice *each = &self->choices.items[i];
        if (!each->override)
            continue;
        // `group=null` also removes what other files have set there.
        each->override->chose_file =
            each->used && (each->deletes || each->name->kind != XL_NULL || is_nested(each));
        if (each->used || each->deletes || is_nested(each))
            continue;
        xl_defaults_entry entry = xl_group_entry(self->arena, each->key, each->name, top);
        entry.clears = true;
        bool known = false;
        for (int j = 0; j < appended->count; j++)
            known |= strcmp(appended->items[j].key, entry.key) == 0;
        if (!known && is_file_of_group(self, &entry))
            XL_PUSH(self->arena, *appended, entry);
    }
}

static xl_status check_used(const composer *self) {
    for (int i = 0; i < self->choices.count; i++) {
        const choice *each = &self->choices.items[i];
        if (!each->used && (!each->override || is_nested(each)))
            return xl_fail_at(each->origin, "", "no earlier item of a `defaults` list %s '%s'%s",
                              each->deletes ? "matches" : "chooses from", each->key,
                              each->override ? "" : ": leave out `override`");
    }
    return XL_OK;
}

static xl_status merge_parts(xl_arena *arena, parts all, xl_node *config) {
    for (int i = all.count - 1; i >= 0; i--) {
        const part *each = &all.items[i];
        if (each->clears) {
            xl_remove_at(arena, config, each->package);
            continue;
        }
        if (each->content->kind == XL_NULL)
            each->content->kind = XL_MAPPING;
        XL_TRY(xl_merge_at(arena, config, each->package, each->content));
    }
    return XL_OK;
}

// Later overrides win, so they come first among the choices.
static void take_overrides(composer *self, const char *path, xl_overrides overrides,
                           entries *appended) {
    for (int i = overrides.count - 1; i >= 0; i--) {
        xl_override *each = &overrides.items[i];
        if (each->action != XL_OVERRIDE_ADD && xl_names_group(self->arena, path, each))
            XL_PUSH(
                self->arena, self->choices,
                {each->key, each->value, each->origin, each, each->action == XL_OVERRIDE_DELETE});
    }
    for (int i = 0; i < overrides.count; i++) {
        xl_override *each = &overrides.items[i];
        each->chose_file =
            each->action == XL_OVERRIDE_ADD && xl_names_group(self->arena, path, each);
        if (each->chose_file)
            XL_PUSH(self->arena, *appended,
                    xl_group_entry(self->arena, each->key, each->value, top));
    }
}

xl_status xl_merge_defaults(xl_arena *arena, const char *path, xl_overrides overrides,
                            xl_point *point, xl_node **config) {
    composer start = {arena, folder_of(arena, path), point, .budget = XL_MAX_CONFIG_NODES};
    xl_config_file file;
    XL_TRY(xl_read_config_file(arena, path, &start.budget, &file));
    if (file.content->kind != XL_MAPPING)
        return xl_fail_at((xl_origin){path, 1}, "",
                          "expected `key: value` settings; see `explaunch help config`");
    const xl_defaults_base base = {"", file.package ? xl_package_from_top(file.package) : ""};
    entries appended = {0};
    take_overrides(&start, path, overrides, &appended);
    composer self = start;
    parts all = {0};
    // Settling the choices may add files, whose lists may have a say in the others.
    for (int known = -1; known < appended.count;) {
        known = appended.count;
        self = (composer){arena, start.folder, point, .budget = start.budget,
                          .chosen = xl_node_new(arena, XL_MAPPING, file.content->origin)};
        for (int i = 0; i < start.choices.count; i++)
            XL_PUSH(arena, self.choices, start.choices.items[i]);
        all = (parts){0};
        XL_TRY(expand_file(&self, &file, base, appended, &all));
        settle_choices(&self, &appended);
    }
    XL_TRY(check_used(&self));
    *config = xl_node_new(arena, XL_MAPPING, file.content->origin);
    return merge_parts(arena, all, *config);
}

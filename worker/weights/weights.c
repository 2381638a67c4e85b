// Matches saved tensors with a model's variables by name, and reports all that do not fit at once.
#include "worker/weights/weights.h"

#include <fnmatch.h>

#include "collectives/world.h"
#include "core/log.h"
#include "worker/weights/weight_files.h"

typedef struct {
    xl_arena *arena;
    const xl_weights *source;
    xl_variables *variables;
    xl_named_arrays saved;
    json_t *unclaimed; // from a renamed tensor's name to its index in `saved`
    bool *skip_used;
    xl_texts skipped, missing, extra, misshapen;
} matcher;

static bool is_skipped(const matcher *self, const char *name) {
    bool skipped = false;
    for (int i = 0; i < self->source->skip.count; i++)
        if (fnmatch(self->source->skip.items[i], name, 0) == 0)
            skipped = self->skip_used[i] = true;
    return skipped;
}

static bool is_ignored(const matcher *self, const char *name) {
    for (const char *const *glob = self->variables->ignored_globs; glob && *glob; glob++)
        if (fnmatch(*glob, name, 0) == 0)
            return true;
    return false;
}

static xl_status index_saved(matcher *self) {
    const xl_renames *renames = &self->source->rename;
    bool *used = XL_NEW_ARRAY(self->arena, bool, renames->count);
    for (int i = 0; i < self->saved.count; i++) {
        const char *name = self->saved.items[i].name;
        int rule = 0;
        while (rule < renames->count && !xl_has_prefix(name, renames->items[rule].from))
            rule++;
        if (rule < renames->count) {
            used[rule] = true;
            name = xl_format(self->arena, "%s%s", renames->items[rule].to,
                             name + strlen(renames->items[rule].from));
        }
        const json_t *earlier = json_object_get(self->unclaimed, name);
        if (earlier)
            return xl_fail_option(self->source, "rename",
                                  "%s and %s in %s would both be %s: give each a name of its own",
                                  self->saved.items[json_integer_value(earlier)].name,
                                  self->saved.items[i].name, self->source->path, name);
        json_object_set_new_nocheck(self->unclaimed, name, json_integer(i));
    }
    for (int rule = 0; rule < renames->count && self->saved.count; rule++)
        if (!used[rule])
            return xl_fail_option(self->source, "rename",
                                  "'%s' renames nothing in %s, whose names are like %s: correct or "
                                  "remove it",
                                  renames->items[rule].from, self->source->path,
                                  self->saved.items[0].name);
    return XL_OK;
}

// Takes the saved tensor for one of a variable's names, if any, and notes whether it is skipped.
static const xl_named_array *claim(const matcher *self, const char *name, bool *skipped) {
    const char *prefix = self->variables->optional_prefix;
    *skipped = is_skipped(self, name);
    if (!json_object_get(self->unclaimed, name) && prefix && xl_has_prefix(name, prefix))
        name += strlen(prefix);
    const json_t *index = json_object_get(self->unclaimed, name);
    if (!index)
        return NULL;
    const xl_named_array *saved = &self->saved.items[json_integer_value(index)];
    json_object_del(self->unclaimed, name);
    *skipped |= is_skipped(self, saved->name);
    return saved;
}

static bool is_float(xl_dtype dtype) {
    return dtype == XL_F32 || dtype == XL_BF16 || dtype == XL_F16 || dtype == XL_F64;
}

static bool fits(matcher *self, const xl_variable *variable, const xl_named_array *saved) {
    const xl_array *array = &saved->array;
    if (!xl_same_shape(array->shape, variable->shape))
        XL_PUSH(self->arena, self->misshapen,
                xl_format(self->arena, "%s is %s in the file, but %s in the model", variable->name,
                          xl_shape_text(array->shape).text, xl_shape_text(variable->shape).text));
    else if (is_float(variable->dtype) ? !is_float(array->dtype) : array->dtype != variable->dtype)
        XL_PUSH(self->arena, self->misshapen,
                xl_format(self->arena, "%s is %s in the file, but %s in the model", variable->name,
                          xl_dtype_name(array->dtype), xl_dtype_name(variable->dtype)));
    else
        return true;
    return false;
}

static void match_variable(matcher *self, xl_variable *variable, xl_weights_plan *plan) {
    bool skipped = false;
    bool twin_skipped = false;
    const xl_named_array *saved = claim(self, variable->name, &skipped);
    const xl_named_array *twin =
        variable->alias ? claim(self, variable->alias, &twin_skipped) : NULL;
    if (twin_skipped)
        twin = NULL;
    const xl_weight_match match = {variable, saved ? saved : twin, saved ? twin : NULL};
    if (skipped) {
        XL_PUSH(self->arena, self->skipped, variable->name);
    } else if (!match.saved) {
        if (fnmatch("*num_batches_tracked", variable->name, 0) != 0) // PyTorch does without, too
            XL_PUSH(self->arena, self->missing, variable->name);
    } else if (fits(self, variable, match.saved)) {
        variable->loaded = true;
        XL_PUSH(self->arena, plan->matches, match);
    }
}

static void list_extra(matcher *self) {
    const char *name = NULL;
    json_t *index = NULL;
    json_object_foreach (self->unclaimed, name, index) {
        const char *original = self->saved.items[json_integer_value(index)].name;
        if (is_skipped(self, name) || is_skipped(self, original) || is_ignored(self, name))
            continue;
        XL_PUSH(self->arena, self->extra,
                strcmp(name, original) == 0
                    ? name
                    : xl_format(self->arena, "%s (renamed from %s)", name, original));
    }
}

static const char *lines_of(xl_arena *arena, const char *label, xl_texts names) {
    size_t size = 1;
    for (int i = 0; i < names.count; i++)
        size += strlen(label) + strlen(names.items[i]);
    char *lines = xl_alloc(arena, size);
    char *end = lines;
    for (int i = 0; i < names.count; i++)
        end = stpcpy(stpcpy(end, label), names.items[i]);
    return lines;
}

// NULL unless the last layer alone is misshapen, as when a model is tuned to other classes.
static const char *glob_of_new_head(const matcher *self) {
    if (self->missing.count || self->extra.count)
        return NULL;
    const char *name = self->variables->all.items[self->variables->all.count - 1]->name;
    const char *dot = strrchr(name, '.');
    for (int i = 0; dot && i < self->misshapen.count; i++)
        if (strncmp(self->misshapen.items[i], name, dot + 1 - name) != 0)
            return NULL;
    return dot ? xl_format(self->arena, "%.*s.*", (int)(dot - name), name) : NULL;
}

static const char *remedy_for_mismatch(const matcher *self) {
    if (!*self->source->object.path) // they are not from the config
        return "Give the model the settings that these weights were trained with";
    const char *head = glob_of_new_head(self);
    if (head)
        return xl_format(
            self->arena,
            "To train a new last layer, set 'weights.skip=%s'; or else correct the model", head);
    return "Correct the model, or use weights.rename for other names, weights.skip for tensors to "
           "train afresh, or weights.strict=false to allow missing and extra ones";
}

static xl_status fail_mismatch(const matcher *self, int fitting) {
    xl_arena *arena = self->arena;
    const char *lines = xl_format(arena, "%s%s%s", lines_of(arena, "\n  missing: ", self->missing),
                                  lines_of(arena, "\n  extra: ", self->extra),
                                  lines_of(arena, "\n  misshapen: ", self->misshapen));
    if (strlen(lines) > XL_MAX_MESSAGE / 2) { // a message would cut the list short
        if (xl_world()->rank == 0)
            fprintf(stderr, "These tensors do not fit:%s\n", lines);
        lines = ". They are listed above";
    }
    return xl_fail_option(
        self->source, NULL,
        "%s does not fit the model%s: %d missing from the file, %d extra, %d misshapen. %s%s",
        self->source->path, fitting ? "" : ", and nothing would be loaded", self->missing.count,
        self->extra.count, self->misshapen.count, remedy_for_mismatch(self), lines);
}

static xl_status judge(const matcher *self, int fitting) {
    const xl_weights *source = self->source;
    const bool differs = self->missing.count || self->extra.count;
    if (self->misshapen.count || (differs && (source->strict || !fitting)))
        return fail_mismatch(self, fitting);
    if (!fitting)
        return xl_fail_option(source, "skip",
                              "leaves nothing to load from %s: narrow it, or remove `weights`",
                              source->path);
    for (int i = 0; i < source->skip.count; i++)
        if (!self->skip_used[i])
            return xl_fail_option(source, "skip",
                                  "'%s' matches no tensor of the file or the model, whose names "
                                  "are like %s: correct or remove it",
                                  source->skip.items[i], self->variables->all.items[0]->name);
    const xl_texts fresh = self->skipped.count ? self->skipped : self->missing;
    if (source->must_be_whole && fresh.count)
        return xl_fail_option(source, NULL,
                              "this config has no run, and %d tensor(s) such as %s would be "
                              "untrained: train it first, name a run folder, or give --checkpoint "
                              "PATH with every tensor",
                              self->skipped.count + self->missing.count, fresh.items[0]);
    return XL_OK;
}

static void add_notes(xl_arena *arena, const char *label, xl_texts names, xl_weights_plan *plan) {
    for (int i = 0; i < names.count; i++)
        XL_PUSH(arena, plan->notes, xl_format(arena, "  %s: %s", label, names.items[i]));
}

xl_status xl_plan_weights(const xl_weights *source, const xl_object *model, xl_variables *variables,
                          xl_weights_plan *plan) {
    xl_arena *arena = variables->heap->arena;
    *plan = (xl_weights_plan){.source = source};
    matcher self = {.arena = arena,
                    .source = source,
                    .variables = variables,
                    .unclaimed = xl_own_json(arena, json_object()),
                    .skip_used = XL_NEW_ARRAY(arena, bool, source->skip.count)};
    XL_TRY(xl_blame(xl_open_weight_files(arena, source, model, &self.saved, &plan->notes), source,
                    NULL));
    XL_TRY(index_saved(&self));
    for (int i = 0; i < variables->all.count; i++)
        match_variable(&self, variables->all.items[i], plan);
    if (!source->may_have_extra)
        list_extra(&self);
    XL_TRY(judge(&self, plan->matches.count));
    add_notes(arena, "skipped, so it starts afresh", self.skipped, plan);
    add_notes(arena, "missing, so it starts afresh", self.missing, plan);
    add_notes(arena, "extra, so it is not used", self.extra, plan);
    return XL_OK;
}

void xl_log_weights(const xl_weights_plan *plan) {
    if (plan->source)
        xl_log("Loaded %d tensors from %s", plan->matches.count, plan->source->path);
    for (int i = 0; i < plan->notes.count; i++)
        xl_log("%s", plan->notes.items[i]);
}

// A faulty setting is removed, unless the table below has a stand-in for it.
#include "worker/check/stand_ins.h"

#include "core/yaml_io.h"
#include "worker/task/experiment.h"

typedef struct {
    const char *path;
    const char *text; // NULL removes it
    int lost;
    const char *dependants[2]; // that would now be blamed for what is no fault of theirs
} stand_in;

// A longer path comes before its start.
static const stand_in table[] = {
    {"datamodule.val", NULL, 0, {"lr_scheduler", "callbacks"}},
    {"datamodule.test"},
    {"datamodule", "{train: {dataset: FakeData}}", XL_LOST_DATA | XL_LOST_MODEL},
    {"task", "Classification", XL_LOST_MODEL},
    {"model", "Identity", XL_LOST_MODEL},
    {"optimizer", "SGD", 0, {"lr_scheduler"}},
    {"trainer", "{max_steps: 1}", XL_LOST_SIZES},
    {"freeze", NULL, XL_LOST_SIZES},
};

static bool is_within(const char *path, const char *outer) {
    const size_t length = strlen(outer);
    return strncmp(path, outer, length) == 0 && (path[length] == '\0' || path[length] == '.');
}

static xl_status replace(xl_stand_ins *self, const char *path) {
    stand_in chosen = {xl_format(self->arena, "%.*s", (int)strcspn(path, "."), path)};
    for (int i = XL_COUNT_OF(table) - 1; i >= 0; i--)
        if (is_within(path, table[i].path))
            chosen = table[i];
    for (int i = 0; i < self->replaced.count; i++)
        if (is_within(chosen.path, self->replaced.items[i]))
            return XL_OK;
    XL_PUSH(self->arena, self->replaced, chosen.path);
    self->lost |= chosen.lost;
    xl_node *value = xl_node_new(self->arena, XL_NULL, self->config->origin);
    if (chosen.text)
        XL_TRY(xl_parse_yaml_text(self->arena, chosen.text, "stand-in", &value));
    const char *dot = strchr(chosen.path, '.');
    xl_node_set(self->arena, dot ? xl_node_child(self->config, "datamodule") : self->config,
                dot ? dot + 1 : chosen.path, value);
    for (int i = 0; i < XL_COUNT_OF(chosen.dependants) && chosen.dependants[i]; i++)
        XL_PUSH(self->arena, self->dependants, chosen.dependants[i]);
    return XL_OK;
}

static bool drop_unknown_keys(xl_node *config) {
    const int count = config->children.count;
    config->children.count = 0;
    for (int i = 0; i < count; i++)
        XL_FOR_OPTIONS (option, &xl_experiment_section)
            if (strcmp(option->name, config->children.items[i]->key) == 0) {
                config->children.items[config->children.count++] = config->children.items[i];
                break;
            }
    return config->children.count < count;
}

xl_status xl_replace_faults(xl_stand_ins *self, const xl_problems *problems, bool *changed) {
    const int before = self->replaced.count;
    for (int i = 0; i < problems->found.count; i++)
        if (*problems->found.items[i].path)
            XL_TRY(replace(self, problems->found.items[i].path));
    XL_FOR_OPTIONS (option, &xl_experiment_section) {
        const xl_node *given = xl_node_child(self->config, option->name);
        if (option->required && (!given || given->kind == XL_NULL))
            XL_TRY(replace(self, option->name));
    }
    *changed = drop_unknown_keys(self->config) || self->replaced.count > before;
    return XL_OK;
}

void xl_drop_dependants(xl_stand_ins *self) {
    for (; self->dependants.count > 0; self->dependants.count--)
        xl_node_remove(self->config, self->dependants.items[self->dependants.count - 1]);
}

// Finds a watched metric among a graph's, so that a misspelt one fails before training.
#include "worker/task/monitor.h"

#include "worker/task/json_values.h"

static double built_in_sign(const char *metric) {
    static const struct {
        const char *name;
        double sign;
    } known[] = {{"loss", 1},  {"perplexity", 1},  {"mse", 1},
                 {"mae", 1},   {"relative_l2", 1}, {"accuracy", -1},
                 {"top5", -1}, {"macro_f1", -1},   {"r2", -1}};
    for (int i = 0; i < XL_COUNT_OF(known); i++)
        if (strcmp(metric, known[i].name) == 0)
            return known[i].sign;
    return 0;
}

static xl_status find_metric(const void *owner, const char *key, const xl_graph *val,
                             const char **metric) {
    const char *choices = "";
    xl_suggestion suggestion = {key};
    for (int i = 0; i < val->metrics.count; i++) {
        *metric = val->metrics.items[i].name;
        const char *candidate = xl_format(val->arena, "val/%s", *metric);
        if (strcmp(key, candidate) == 0)
            return XL_OK;
        xl_consider(&suggestion, candidate);
        choices = xl_format(val->arena, "%s%s%s", choices, i ? ", " : "", candidate);
    }
    return xl_fail_option(
        owner, "monitor", "there is no validation metric '%s'%s; the task has %s", key,
        suggestion.nearest ? xl_format(val->arena, " (did you mean %s?)", suggestion.nearest) : "",
        choices);
}

xl_status xl_open_monitor(const void *owner, const char *key, int mode, const xl_graph *val,
                          xl_monitor *monitor) {
    if (!val)
        return xl_fail_option(owner, "monitor",
                              "%s needs validation data: add datamodule.val or datamodule.split",
                              key);
    const char *metric = NULL;
    XL_TRY(find_metric(owner, key, val, &metric));
    const double given_sign = mode == XL_MINIMISE ? 1 : -1;
    *monitor = (xl_monitor){key, mode == XL_INFER_MODE ? built_in_sign(metric) : given_sign};
    if (monitor->sign == 0)
        return xl_fail_option(owner, "mode",
                              "%s could be better lower or higher: set mode to min or max", key);
    return XL_OK;
}

double xl_monitored_value(const xl_monitor *monitor, const json_t *row) {
    return xl_number_in_json(json_object_get(row, monitor->key));
}

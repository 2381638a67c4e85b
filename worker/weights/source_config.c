// The file's values go through the model's own option table, so that spellings do not matter.
#include "worker/weights/source_config.h"

#include <string.h>
#include <strings.h>

#include "core/describe.h"
#include "core/text.h"
#include "core/yaml_io.h"

static bool is_unseen_in_shapes(const char *name) {
    static const char *const names[] = {
        "n_head",     "num_attention_heads", "num_key_value_heads", "head_dim",
        "rope_theta", "rope_scaling",        "layer_norm_epsilon",  "rms_norm_eps",
        "hidden_act", "activation_function"};
    for (int i = 0; i < XL_COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static bool has_text(const json_t *object, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcasecmp(value, text) == 0;
}

// transformers 5 keeps both settings in `rope_parameters`, and old versions call rope_type `type`.
static void spell_rope_as_options(json_t *config) {
    if (json_is_object(json_object_get(config, "rope_parameters")))
        json_object_set(config, "rope_scaling", json_object_get(config, "rope_parameters"));
    json_t *scaling = json_object_get(config, "rope_scaling");
    if (json_object_get(scaling, "rope_theta"))
        json_object_set(config, "rope_theta", json_object_get(scaling, "rope_theta"));
    if (json_object_get(scaling, "type"))
        json_object_set(scaling, "rope_type", json_object_get(scaling, "type"));
    json_object_del(scaling, "rope_theta");
    json_object_del(scaling, "type");
    if (!json_object_get(scaling, "rope_type") || has_text(scaling, "rope_type", "default"))
        json_object_set_new(config, "rope_scaling", json_null());
}

static const char *text_of(xl_arena *arena, const json_t *value) {
    return json_is_real(value) ? xl_format(arena, "%s", xl_number_text(json_real_value(value)).text)
                               : xl_json_text(arena, value);
}

// NULL if the option does not take that value.
static json_t *as_option_value(xl_arena *arena, const xl_object *model, const xl_option *option,
                               const json_t *value) {
    xl_node *node = NULL;
    void *field = xl_alloc(arena, model->component->size);
    if (xl_parse_yaml_text(arena, xl_json_text(arena, value), "config.json", &node) != XL_OK ||
        option->type->parse(arena, option, json_is_null(value) ? NULL : node, "", field) != XL_OK)
        return NULL;
    return xl_own_json(arena, option->type->describe(option, field));
}

static const char *option_differences(xl_arena *arena, const json_t *config,
                                      const xl_object *model) {
    const char *lines = "";
    XL_FOR_OPTIONS (option, model->component) {
        const json_t *theirs = json_object_get(config, option->name);
        if (!theirs || !is_unseen_in_shapes(option->name) ||
            (json_is_null(theirs) && !option->section))
            continue;
        const json_t *ours = xl_own_json(
            arena, option->type->describe(option, (const char *)model + option->offset));
        if (!json_equal(ours, as_option_value(arena, model, option, theirs)))
            lines =
                xl_format(arena, "%s\n  %s.%s is %s, but the weights were made with %s", lines,
                          model->path, option->name, text_of(arena, ours), text_of(arena, theirs));
    }
    return lines;
}

// Other families, and some switches, use the same tensor names with other arithmetic.
static const char *unsupported_setting(const json_t *config, const xl_object *model) {
    if (!has_text(config, "model_type", model->component->name) &&
        !has_text(config, "model_type", "mistral"))
        return "model_type";
    if (json_is_integer(json_object_get(config, "sliding_window")))
        return "sliding_window";
    if (json_is_false(json_object_get(config, "scale_attn_weights")))
        return "scale_attn_weights";
    if (json_is_true(json_object_get(config, "scale_attn_by_inverse_layer_idx")))
        return "scale_attn_by_inverse_layer_idx";
    return NULL;
}

xl_status xl_compare_source_config(xl_arena *arena, const char *path, const xl_object *model,
                                   const char **differences) {
    *differences = "";
    bool comparable = false;
    XL_FOR_OPTIONS (option, model->component)
        comparable |= is_unseen_in_shapes(option->name);
    if (!comparable || !xl_file_exists(path))
        return XL_OK;
    json_error_t error;
    json_t *config = xl_own_json(arena, json_load_file(path, 0, &error));
    if (!config)
        return xl_fail(XL_BAD_INPUT, "%s:%d: %s: correct the file, or download it again", path,
                       error.line, error.text);
    if (!json_object_get(config, "model_type"))
        return XL_OK;
    spell_rope_as_options(config);
    *differences = option_differences(arena, config, model);
    const char *setting = unsupported_setting(config, model);
    if (setting)
        *differences = xl_format(arena, "%s\n  %s cannot compute what %s %s asks for", *differences,
                                 model->component->name, setting,
                                 text_of(arena, json_object_get(config, setting)));
    return XL_OK;
}

// Options of the layers and models that Hugging Face's files do not describe.
static bool is_unseen_in_layer(const char *name) {
    static const char *const names[] = {
        "num_heads",  "nhead",       "num_groups",     "eps",        "layer_norm_eps",
        "activation", "approximate", "negative_slope", "norm_first", "is_causal"};
    for (int i = 0; i < XL_COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return is_unseen_in_shapes(name);
}

static bool differs_unseen(xl_arena *arena, const char *key, const json_t *ours,
                           const json_t *theirs) {
    // This section is one null key if left out, and otherwise a key for each of its options.
    const char *section = strstr(key, ".rope_scaling");
    const char *dot = section ? section : strrchr(key, '.');
    const char *target = xl_format(arena, "%.*s._target_", (int)(dot - key), key);
    const json_t *saved = json_object_get(theirs, key);
    return (section || (saved && is_unseen_in_layer(dot + 1))) &&
           json_equal(json_object_get(ours, target), json_object_get(theirs, target)) &&
           !json_equal(json_object_get(ours, key), saved);
}

xl_status xl_compare_run_settings(xl_arena *arena, const char *path, const xl_object *model,
                                  const char **differences) {
    json_error_t error;
    const json_t *theirs = xl_own_json(arena, json_load_file(path, 0, &error));
    if (!theirs)
        return xl_fail(XL_BAD_INPUT, "%s is damaged (%s): restore or remove it", path, error.text);
    json_t *ours = xl_own_json(arena, json_object());
    xl_flatten(arena, model->path, xl_own_json(arena, xl_describe(model)), ours);
    *differences = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (ours, key, value) {
        const json_t *saved = json_object_get(theirs, key);
        if (differs_unseen(arena, key, ours, theirs))
            *differences = xl_format(arena, "%s\n  %s is %s, but the weights were made with %s",
                                     *differences, key, text_of(arena, value),
                                     saved ? text_of(arena, saved) : "another rope_scaling");
    }
    return XL_OK;
}

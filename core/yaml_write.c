// Emits typed values as YAML that this program and other YAML readers take the same way.
#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "core/json.h"
#include "core/secrets.h"
#include "core/text.h"
#include "core/yaml_hint.h"
#include "core/yaml_io.h"

static bool emit_scalar(yaml_emitter_t *emitter, const char *text, bool quoted) {
    quoted |= xl_starts_search(text) && !strchr(text, ')'); // or it is read as one cut short
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
                                        quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                               : YAML_ANY_SCALAR_STYLE) &&
           yaml_emitter_emit(emitter, &event);
}

static bool looks_typed(const char *text) {
    static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (int i = 0; i < XL_COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return !isalpha((unsigned char)text[0]) && text[0] != '/';
}

// Escapes what would be read back as an interpolation, and the backslashes just before it. What
// stands for a value from the environment is meant to be read so.
static const char *escaped(xl_arena *arena, const char *text) {
    char *result = xl_alloc(arena, 2 * strlen(text) + 1);
    const char *after_slashes = text;
    for (char *end = result; *text; text++) {
        if (after_slashes <= text)
            after_slashes = text + strspn(text, "\\");
        if (strncmp(after_slashes, "${", 2) == 0 && !xl_starts_with_secret_name(text))
            *end++ = '\\';
        *end++ = *text;
    }
    return result;
}

// YAML 1.1 readers take 1e-08 for text, and 1.0e-08 for a number.
static const char *real_text(xl_arena *arena, double value) {
    const xl_short_text number = xl_number_text(value);
    const int mantissa = (int)strcspn(number.text, "e");
    return xl_format(arena, "%.*s%s%s", mantissa, number.text, strchr(number.text, '.') ? "" : ".0",
                     number.text + mantissa);
}

static bool emit_value(xl_arena *arena, yaml_emitter_t *emitter, json_t *value);

static bool emit_mapping(xl_arena *arena, yaml_emitter_t *emitter, json_t *mapping) {
    yaml_event_t event;
    bool ok = yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_ANY_MAPPING_STYLE) &&
              yaml_emitter_emit(emitter, &event);
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (mapping, key, child)
        ok = ok && emit_scalar(emitter, key, false) && emit_value(arena, emitter, child);
    return ok && yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_sequence(xl_arena *arena, yaml_emitter_t *emitter, json_t *sequence) {
    const yaml_sequence_style_t style = json_is_object(json_array_get(sequence, 0))
                                            ? YAML_BLOCK_SEQUENCE_STYLE
                                            : YAML_FLOW_SEQUENCE_STYLE;
    yaml_event_t event;
    bool ok = yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style) &&
              yaml_emitter_emit(emitter, &event);
    for (size_t i = 0; i < json_array_size(sequence); i++)
        ok = ok && emit_value(arena, emitter, json_array_get(sequence, i));
    return ok && yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_value(xl_arena *arena, yaml_emitter_t *emitter, json_t *value) {
    if (json_is_object(value))
        return emit_mapping(arena, emitter, value);
    if (json_is_array(value))
        return emit_sequence(arena, emitter, value);
    const char *text = json_string_value(value);
    if (text)
        return emit_scalar(emitter, escaped(arena, text), looks_typed(text));
    return emit_scalar(emitter,
                       json_is_real(value) ? real_text(arena, json_real_value(value))
                                           : xl_json_text(arena, value),
                       false);
}

xl_status xl_write_yaml(FILE *file, const void *value) {
    yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter))
        return xl_fail(XL_FAILED, "cannot start the YAML emitter");
    yaml_emitter_set_output_file(&emitter, file);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    xl_arena *arena = xl_arena_new();
    yaml_event_t event;
    const bool ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                    yaml_emitter_emit(&emitter, &event) &&
                    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
                    yaml_emitter_emit(&emitter, &event) &&
                    emit_value(arena, &emitter, (json_t *)value) &&
                    yaml_document_end_event_initialize(&event, 1) &&
                    yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
    xl_arena_free(arena);
    yaml_emitter_delete(&emitter);
    return ok || ferror(file) ? XL_OK : xl_fail(XL_FAILED, "cannot write the config as YAML");
}

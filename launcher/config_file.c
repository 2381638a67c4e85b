// Reads a config file with its header, and lists a group's files.
#include "launcher/config_file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "core/yaml_io.h"

// The header is ASCII, so this reads it in every encoding that libyaml takes.
static char *ascii_part(xl_arena *arena, xl_bytes text) {
    char *ascii = xl_alloc(arena, text.size + 1);
    char *end = ascii;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] > 0 && text.data[i] < 128)
            *end++ = (char)text.data[i];
    return ascii;
}

// As in Hydra, the header ends at the first line that is neither empty nor `# @...`.
static void read_header(xl_arena *arena, char *text, xl_config_file *file) {
    bool ended = false;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        char key[16];
        char value[256];
        const int words = sscanf(line, " # @%15s %255s", key, value);
        const bool names_package = words == 2 && strcmp(key, "package") == 0;
        if (names_package && !ended)
            file->package = xl_format(arena, "%s", value);
        file->has_late_header |= names_package && ended;
        ended |= words < 1 && line[strspn(line, " \t")];
    }
}

static const char *real_folder_of(xl_arena *arena, const char *path) {
    return xl_real_path(arena, dirname(xl_format(arena, "%s", path)));
}

// Replaces each ${here:PATH} at once, since a requeued job no longer knows a value's file.
static void anchor_paths(xl_arena *arena, xl_node *node) {
    for (int i = 0; i < node->children.count; i++)
        anchor_paths(arena, node->children.items[i]);
    static const char opening[] = "${here:";
    if (node->kind != XL_SCALAR || strncmp(node->text, opening, strlen(opening)) != 0)
        return;
    const char *path = node->text + strlen(opening);
    const int length = (int)strcspn(path, "{}");
    if (strcmp(path + length, "}") != 0)
        return;
    char *whole =
        xl_format(arena, "%s/%.*s", real_folder_of(arena, node->origin.source), length, path);
    // A link keeps its name and folder, which tell the format and hold files such as config.json.
    const char *folder = real_folder_of(arena, whole);
    node->text = xl_format(arena, "%s/%s", folder, basename(whole));
}

static xl_status parse(xl_arena *arena, xl_arena *scratch, const char *path, xl_config_file *file) {
    xl_bytes text;
    XL_TRY(xl_read_file(scratch, path, XL_MAX_CONFIG_BYTES, &text));
    *file = (xl_config_file){0};
    read_header(arena, ascii_part(scratch, text), file);
    return xl_parse_yaml(arena, text, (xl_origin){path, 1}, &file->content);
}

xl_status xl_read_config_file(xl_arena *arena, const char *path, int *budget,
                              xl_config_file *file) {
    xl_arena *scratch = xl_arena_new();
    const xl_status status = parse(arena, scratch, path, file);
    xl_arena_free(scratch);
    XL_TRY(status);
    XL_TRY(xl_count_values(file->content, "", budget));
    anchor_paths(arena, file->content);
    file->defaults = xl_node_child(file->content, "defaults");
    xl_node_remove(file->content, "defaults");
    return XL_OK;
}

static int is_option(const struct dirent *entry) {
    return fnmatch("*.yaml", entry->d_name, FNM_PERIOD) == 0;
}

xl_texts xl_group_options(xl_arena *arena, const char *folder) {
    xl_texts names = {0};
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_option, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        XL_PUSH(arena, names, xl_format(arena, "%.*s", (int)(strrchr(name, '.') - name), name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

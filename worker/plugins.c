// Loads plugins, checks what they describe, and registers it.
#include "worker/plugins.h"
#include "worker/data/sampling/sampler.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <xxhash.h>

#include "core/plugin_entry.h"
#include "core/registry.h"
#include "worker/init/initialiser.h"
#include "worker/loggers/logger.h"
#include "worker/model/layer.h"
#include "worker/model/loss.h"
#include "worker/optim/clipper.h"
#include "worker/optim/optimizer.h"
#include "worker/optim/scheduler.h"
#include "worker/task/task.h"

#define REBUILD "build it again with the explaunch.h that came with this program"

enum { MAX_PLUGINS = 64 };

typedef struct {
    const xl_kind *kind;
    const char *head; // the first member of the state
    size_t head_bytes;
    const char *function; // that the descriptor must have
    size_t offset;
} requirement;

#define REQUIRE(kind, head, function) \
    {&xl_##kind##_kind, #head, sizeof(head), #function, offsetof(xl_##kind##_type, function)}

static const requirement requirements[] = {
    REQUIRE(task, xl_object, build),           REQUIRE(loss, xl_object, build),
    REQUIRE(layer, xl_object, build),          REQUIRE(dataset, xl_dataset, open),
    REQUIRE(transform, xl_object, append),     REQUIRE(sampler, xl_object, draw),
    REQUIRE(scheduler, xl_scheduler, rate),    REQUIRE(clipper, xl_object, apply),
    REQUIRE(optimizer, xl_optimizer, compose), REQUIRE(optimizer, xl_optimizer, scalars),
    REQUIRE(rate_function, xl_object, factor), REQUIRE(initialiser, xl_initialiser, fill),
    REQUIRE(logger, xl_logger, write),
};

static xl_status check_requirement(const xl_component *component, const requirement *rule) {
    bool has_head = component->size >= rule->head_bytes;
    XL_FOR_OPTIONS (option, component)
        has_head &= option->offset >= sizeof(xl_object) && option->offset < component->size;
    if (!has_head)
        return xl_fail(XL_BAD_INPUT,
                       "the state of the %s %s must start with an %s, and have its size in `size`",
                       rule->kind->name, component->name, rule->head);
    void (*function)(void) = NULL;
    memcpy(&function, (const char *)component + rule->offset, sizeof function);
    const bool joins = rule->kind == &xl_layer_kind && ((const xl_layer_type *)component)->combine;
    const bool on_host =
        rule->kind == &xl_transform_kind && ((const xl_transform_type *)component)->apply;
    if (!function && !joins && !on_host)
        return xl_fail(XL_BAD_INPUT, "the %s %s needs a function `%s`", rule->kind->name,
                       component->name, rule->function);
    return XL_OK;
}

static xl_status add_component(const xl_component *component) {
    if (!component->kind || !component->name || !component->help || strchr(component->name, '.'))
        return xl_fail(XL_BAD_INPUT, "each component needs a kind, a name without dots, and help");
    for (int i = 0; i < XL_COUNT_OF(requirements); i++)
        if (requirements[i].kind == component->kind)
            XL_TRY(check_requirement(component, &requirements[i]));
    return xl_register(component);
}

// The dynamic loader would die of SIGBUS on such a file.
static bool is_cut_short(xl_bytes file) {
    const ElfW(Ehdr) *header = (const void *)file.data;
    return file.size >= sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_shoff + (size_t)header->e_shnum * header->e_shentsize > file.size;
}

static xl_status explain_refusal(const char *path, const char *cause) {
    const size_t length = strlen(path);
    if (strncmp(cause, path, length) != 0 || cause[length] != ':')
        return xl_fail(XL_BAD_INPUT, "needs %s; put that library's folder on LD_LIBRARY_PATH",
                       cause);
    cause += length + strlen(": ");
    if (strstr(cause, "undefined symbol"))
        return xl_fail(XL_BAD_INPUT, "%s; link the library that has it, or " REBUILD, cause);
    return xl_fail(XL_BAD_INPUT,
                   "is not a shared library for this machine (%s); build one with "
                   "`cc -shared -fPIC`",
                   cause);
}

static xl_status open_library(const char *path, xl_bytes file) {
    if (is_cut_short(file))
        return xl_fail(XL_BAD_INPUT, "is cut short; copy or build it again");
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return explain_refusal(path, dlerror());
    const xl_plugin_entry *entry = dlsym(library, "xl_plugin");
    if (!entry)
        return xl_fail(XL_BAD_INPUT,
                       "has no entry point `xl_plugin`; list its components in XL_PLUGIN(...)");
    if (entry->version != XL_PLUGIN_VERSION || entry->layout != XL_PLUGIN_LAYOUT)
        return xl_fail(XL_BAD_INPUT,
                       "was built for plugin version %" PRIu64 ", layout %016" PRIx64
                       ", but this program has version %d, layout %016" PRIx64 "; " REBUILD,
                       entry->version, entry->layout, XL_PLUGIN_VERSION,
                       (uint64_t)XL_PLUGIN_LAYOUT);
    for (const xl_component *const *component = entry->components; *component; component++)
        XL_TRY(add_component(*component));
    return XL_OK;
}

static xl_status load(xl_arena *arena, const char *path, uint64_t *fingerprint) {
    static uint64_t loaded[MAX_PLUGINS];
    static int count;
    xl_bytes file = {0};
    XL_TRY(xl_map_file(arena, path, &file));
    const uint64_t hash = XXH3_64bits(file.data, file.size);
    *fingerprint = XXH3_64bits_withSeed(&hash, sizeof hash, *fingerprint);
    for (int i = 0; i < count; i++)
        if (loaded[i] == hash)
            return XL_OK;
    if (count == MAX_PLUGINS)
        return xl_fail(XL_BAD_INPUT, "at most %d plugins can be loaded; join some", MAX_PLUGINS);
    if (open_library(path, file) != XL_OK)
        return xl_fail(XL_BAD_INPUT, "%s: %s", path, xl_error_message());
    loaded[count++] = hash;
    return XL_OK;
}

static xl_status parse(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field) {
    xl_plugins *plugins = field;
    XL_TRY(xl_texts_option.parse(arena, option, node, path, &plugins->paths));
    for (int i = 0; node && i < plugins->paths.count; i++) {
        const xl_node *item = node->kind == XL_SEQUENCE ? node->children.items[i] : node;
        const char **file = &plugins->paths.items[i];
        XL_TRY(xl_path_option.parse(arena, option, item, path, file));
        if (load(arena, *file, &plugins->fingerprint) != XL_OK)
            return xl_fail_at(item->origin, path, "%s", xl_error_message());
    }
    return XL_OK;
}

static json_t *describe(const xl_option *option, const void *field) {
    return xl_texts_option.describe(option, &((const xl_plugins *)field)->paths);
}

static xl_status identify(xl_arena *arena, const void *field, const char *path, json_t *identity) {
    const xl_plugins *plugins = field;
    if (plugins->paths.count)
        json_object_set_new(identity, path, json_sprintf("%016" PRIx64, plugins->fingerprint));
    return XL_OK;
}

const xl_option_type xl_plugins_option = {"paths", parse, describe, identify};

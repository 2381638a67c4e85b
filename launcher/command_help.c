// `explaunch help`, written from the registry and the option tables.
#include "collectives/world.h"
#include "core/log.h"
#include "core/registry.h"
#include "launcher/commands.h"
#include "launcher/compose.h"
#include "launcher/reference.h"

static void list_everything(xl_arena *arena) {
    xl_log("Usage:\n  %-49s train", "[mpirun -np N] explaunch CONFIG [key=value ...]");
    for (const xl_command *command = xl_commands; command->name; command++)
        xl_log("  %-49s %s", xl_format(arena, "explaunch %s %s", command->name, command->arguments),
               command->summary);
    xl_log("  explaunch --version\n"
           "RUN is a run folder or a config, and key=value overrides a setting of either.\n"
           "`explaunch help eval` lists that command's flags.");
    const xl_component *component = NULL;
    for (int i = 0; (component = xl_registered(i)); i++) {
        if (i == 0 || component->kind != xl_registered(i - 1)->kind)
            xl_log("\n%s:", xl_kind_name(component));
        xl_log("  %-20s %s", component->name, component->help);
    }
}

static const char *type_text(xl_arena *arena, const xl_option *option) {
    if (option->section)
        return xl_format(arena, "section %s", option->section->name);
    if (option->kind)
        return xl_format(arena, "%s%s", option->type == &xl_objects_option ? "list of: " : "",
                         xl_registered_names(arena, option->kind));
    return xl_value_text(arena, option);
}

static void describe(xl_arena *arena, const xl_component *component, const char *kind) {
    xl_log("%s (%s): %s", component->name, kind, component->help);
    XL_FOR_OPTIONS (option, component) {
        const char *fallback = option->required ? " (required)" : "";
        if (option->fallback)
            fallback = xl_format(arena, " = %s", option->fallback);
        xl_log("\n  %s%s\n      %s\n      %s", option->name, fallback, option->help,
               type_text(arena, option));
    }
}

void xl_print_command_help(xl_arena *arena, const xl_command *command) {
    const xl_component *section = NULL;
    if (command && command->flags)
        describe(arena, command->flags, "command");
    else if (command && xl_find_component(arena, NULL, command->name, &section) == XL_OK)
        describe(arena, section, "section");
    else
        list_everything(arena);
}

static xl_status load_plugins(xl_arena *arena, const char *override) {
    xl_node *config = xl_node_new(arena, XL_MAPPING, (xl_origin){0});
    XL_TRY(xl_apply_override(arena, config, override));
    return xl_plugins_option.parse(arena, &(xl_option){0}, xl_node_child(config, "plugins"),
                                   "plugins", &(xl_plugins){0});
}

static xl_status find_topic(xl_arena *arena, const char *name, const xl_component **component) {
    if (xl_find_component(arena, NULL, name, component) == XL_OK)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT, "%s\nFor a plugin's component, add plugins=FILE",
                   xl_error_message());
}

xl_status xl_command_help(const xl_invocation *invocation) {
    xl_arena *arena = invocation->arena;
    const char *name = NULL;
    for (char *const *argument = invocation->arguments; *argument; argument++)
        if (strncmp(*argument, "plugins=", strlen("plugins=")) == 0)
            XL_TRY(xl_world_agree(load_plugins(arena, *argument)));
        else if (!name)
            name = *argument;
    const xl_command *command = name ? xl_find_command(name) : NULL;
    if (!name || command) {
        xl_print_command_help(arena, command);
    } else if (strcmp(name, "--markdown") == 0) {
        xl_print_reference(arena);
    } else {
        const xl_component *component = NULL;
        XL_TRY(xl_world_agree(find_topic(arena, name, &component)));
        describe(arena, component, xl_kind_name(component));
    }
    return XL_OK;
}

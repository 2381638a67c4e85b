// `explaunch help`, written from the registry and the option tables.
#include "collectives/world.h"
#include "core/log.h"
#include "core/registry.h"
#include "launcher/commands.h"
#include "launcher/compose.h"

static void list_components(void) {
    xl_log(
        "Usage:\n"
        "  [mpirun -np N] explaunch CONFIG [key=value ...]   train\n"
        "  explaunch check CONFIG [--ranks N]                find problems, and estimate memory\n"
        "  explaunch config CONFIG [key=value ...]           print the resolved config\n"
        "  explaunch space CONFIG [key=value ...]            list the open hyperparameters\n"
        "  explaunch sweep CONFIG [key=value ...]            search them\n"
        "  explaunch eval RUN [--split val|test]             print the metrics as JSON\n"
        "  explaunch predict RUN FILE ... [--output FILE]    run the model on .npy files\n"
        "  explaunch generate RUN --prompt TEXT              continue a text\n"
        "  explaunch report RUN ... [--html FILE]            compare runs\n"
        "  explaunch help [NAME] [plugins=FILE]              list components, or one's options\n"
        "  explaunch --version\n"
        "RUN is a run folder or a config. `explaunch help eval` lists that command's flags.");
    const xl_component *component = NULL;
    for (int i = 0; (component = xl_registered(i)); i++) {
        if (i == 0 || component->kind != xl_registered(i - 1)->kind)
            xl_log("\n%s:", component->kind ? component->kind->name : "section");
        xl_log("  %-20s %s", component->name, component->help);
    }
}

static const char *type_text(xl_arena *arena, const xl_option *option) {
    if (option->section)
        return xl_format(arena, "section %s", option->section->name);
    if (option->kind)
        return xl_format(arena, "%s%s", option->type == &xl_objects_option ? "list of: " : "",
                         xl_registered_names(arena, option->kind));
    if (option->type == &xl_choice_option)
        return xl_word_list(arena, option);
    const char *text = option->type->name;
    if (option->length)
        text = xl_format(arena, "%d %s", option->length, text);
    if (option->range)
        text = xl_format(arena, "%s in %s", text, option->range);
    return option->words ? xl_format(arena, "%s, or %s", text, xl_word_list(arena, option)) : text;
}

static xl_status describe_component(xl_arena *arena, const char *name) {
    const xl_component *component = NULL;
    const xl_component *const commands[] = {&xl_eval_flags, &xl_predict_flags, &xl_generate_flags,
                                            &xl_report_flags, &xl_check_flags};
    for (int i = 0; i < XL_COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            component = commands[i];
    const char *other = component ? "command" : "section";
    if (!component)
        XL_TRY(xl_find_component(arena, NULL, name, &component));
    xl_log("%s (%s): %s", component->name, component->kind ? component->kind->name : other,
           component->help);
    XL_FOR_OPTIONS (option, component) {
        const char *fallback = option->required ? " (required)" : "";
        if (option->fallback)
            fallback = xl_format(arena, " = %s", option->fallback);
        xl_log("\n  %s%s\n      %s\n      %s", option->name, fallback, option->help,
               type_text(arena, option));
    }
    return XL_OK;
}

static xl_status load_plugins(xl_arena *arena, const char *override) {
    xl_node *config = xl_node_new(arena, XL_MAPPING, (xl_origin){0});
    XL_TRY(xl_apply_override(arena, config, override));
    return xl_plugins_option.parse(arena, &(xl_option){0}, xl_node_child(config, "plugins"),
                                   "plugins", &(xl_plugins){0});
}

xl_status xl_command_help(const xl_invocation *invocation) {
    const char *name = NULL;
    for (char *const *argument = invocation->arguments; *argument; argument++)
        if (strncmp(*argument, "plugins=", strlen("plugins=")) == 0)
            XL_TRY(xl_world_agree(load_plugins(invocation->arena, *argument)));
        else if (!name)
            name = *argument;
    if (name)
        return xl_world_agree(describe_component(invocation->arena, name));
    list_components();
    return XL_OK;
}

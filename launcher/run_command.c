// Flags become a config mapping, so that an option table checks them like any other setting.
#include "launcher/run_command.h"

#include "collectives/world.h"

static xl_status read_flag(xl_arena *arena, char *const **argument, xl_node *flags) {
    const char *word = **argument;
    const char *equals = strchr(word, '=');
    const char *name = xl_format(arena, "%.*s", (int)strcspn(word, "="), word);
    const char *value = equals ? equals + 1 : *++*argument;
    if (!value)
        return xl_fail_at(flags->origin, "", "%s needs a value after it; see `explaunch help %s`",
                          name, flags->key);
    if (xl_node_child(flags, name))
        return xl_fail_at(flags->origin, "", "%s is given twice: remove one", name);
    xl_node_set(arena, flags, name, xl_node_scalar(arena, value, flags->origin));
    return XL_OK;
}

static bool is_override(const char *word) {
    return (strchr(word, '=') || (word[0] == '~' && word[1] != '/')) && !xl_file_exists(word);
}

static xl_status read_command(const xl_invocation *invocation, const xl_component *table,
                              xl_operands operands, const xl_run_command **command) {
    xl_arena *arena = invocation->arena;
    xl_node *flags = xl_node_new(arena, XL_MAPPING, (xl_origin){"command line"});
    flags->key = table->name;
    xl_run_command words = {0};
    for (char *const *argument = invocation->arguments; *argument; argument++) {
        if (**argument == '-')
            XL_TRY(read_flag(arena, &argument, flags));
        else if (!words.run)
            words.run = *argument;
        else if (operands != XL_NO_FILES && !is_override(*argument))
            XL_PUSH(arena, words.files, *argument);
        else
            XL_PUSH(arena, words.overrides, *argument);
    }
    const bool takes_files = operands == XL_SOME_FILES;
    if (!words.run || (takes_files && !words.files.count))
        return xl_fail(XL_BAD_INPUT, "name a run folder or a config%s; see `explaunch help %s`",
                       takes_files ? ", and then the files to predict" : "", table->name);
    xl_run_command *self = NULL;
    XL_TRY(xl_configure_section(arena, table, flags, "", (xl_object **)&self));
    *self =
        (xl_run_command){self->object, self->checkpoint, words.run, words.overrides, words.files};
    *command = self;
    return XL_OK;
}

xl_status xl_read_run_command(const xl_invocation *invocation, const xl_component *flags,
                              xl_operands operands, const xl_run_command **command) {
    return xl_world_agree(read_command(invocation, flags, operands, command));
}

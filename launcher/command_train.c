// `explaunch CONFIG`.
#include "collectives/world.h"
#include "launcher/share_config.h"
#include "worker/run/job_record.h"
#include "worker/task/dev_run.h"
#include "worker/task/train.h"

// A word that is no file, followed by one that is no override, was meant as a command.
static xl_status check_not_a_command(char *const *arguments) {
    if (arguments[0] && arguments[1] && !strpbrk(arguments[0], "./") &&
        !strchr(arguments[1], '=') && !xl_file_exists(arguments[0]))
        return xl_fail(XL_BAD_INPUT,
                       "there is no command '%s': `explaunch %s` trains, `explaunch config %s` "
                       "checks the settings, and `explaunch help` shows the rest",
                       arguments[0], arguments[1], arguments[1]);
    return XL_OK;
}

xl_status xl_launch_experiment(const xl_invocation *invocation, const xl_experiment *experiment) {
    xl_device *device = NULL;
    XL_TRY(xl_open_device(invocation, experiment->trainer, true, NULL, &device));
    xl_log_config(invocation->arena, experiment);
    if (experiment->trainer->fast_dev_run)
        return xl_dev_run(experiment, device);
    return xl_train(experiment, device, invocation->started);
}

xl_status xl_command_train(const xl_invocation *invocation) {
    const xl_experiment *experiment = NULL;
    XL_TRY(
        xl_world_agree(xl_world()->rank == 0 ? check_not_a_command(invocation->arguments) : XL_OK));
    xl_invocation in_job = *invocation;
    in_job.may_be_requeued = true;
    XL_TRY(xl_share_experiment(&in_job, &experiment));
    XL_TRY(xl_launch_experiment(invocation, experiment));
    xl_remove_job_record();
    return XL_OK;
}

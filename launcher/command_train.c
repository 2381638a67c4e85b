// `explaunch CONFIG`.
#include "launcher/commands.h"
#include "worker/task/train.h"

xl_status xl_command_train(const xl_invocation *invocation) {
    const xl_experiment *experiment = NULL;
    xl_device *device = NULL;
    XL_TRY(xl_share_experiment(invocation, &experiment));
    XL_TRY(xl_open_device(invocation, experiment->trainer, true, NULL, &device));
    return xl_train(experiment, device, invocation->started);
}

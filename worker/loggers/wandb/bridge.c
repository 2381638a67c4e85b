// Starts wandb_bridge.py, and talks to it without ever waiting past the logger's expiry.
#include "worker/loggers/wandb/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/installed.h"

enum { POLL_MILLISECONDS = 50, EXIT_MILLISECONDS = 1000, MAX_REPLY = 16384 };

// Returns its wait status.
static int end_process(xl_bridge *self) {
    int status = 0;
    if (self->process > 0) {
        kill(-self->process, SIGKILL);
        waitpid(self->process, &status, 0);
    }
    self->process = 0;
    return status;
}

static void release(void *bridge) {
    xl_bridge *self = bridge;
    close(self->requests);
    // The end of its input has it remove the client's temporary files and exit.
    for (int left = EXIT_MILLISECONDS; left > 0 && self->process > 0; left -= 5) {
        if (xl_tracking_expired(self->tracking))
            break;
        if (waitpid(self->process, NULL, WNOHANG) != 0)
            self->process = 0;
        else
            usleep(5000);
    }
    end_process(self);
    close(self->replies);
}

// In a group of its own, it outlives a Ctrl-C long enough to close the run. It gets none of the
// job's files, so that nothing waits for it to let go of them.
static int spawn(xl_bridge *self, char *const *arguments, int input, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    const int error =
        posix_spawnp(&self->process, arguments[0], &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static xl_status fail_ended(xl_bridge *self) {
    const int status = end_process(self);
    return xl_fail(XL_FAILED, "W&B's bridge ended with %s %d",
                   WIFEXITED(status) ? "status" : "signal",
                   WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static xl_status pause_for(const xl_bridge *self, int descriptor, short event) {
    poll(&(struct pollfd){descriptor, event}, 1, POLL_MILLISECONDS);
    return xl_tracking_expired(self->tracking) ? xl_fail(XL_FAILED, "time ran out") : XL_OK;
}

static xl_status send_text(xl_bridge *self, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        const ssize_t written = write(self->requests, text, left);
        if (written < 0 && errno != EAGAIN)
            return fail_ended(self);
        if (written < 0) {
            XL_TRY(pause_for(self, self->requests, POLLOUT));
        } else {
            text += written;
            left -= written;
        }
    }
    return XL_OK;
}

// An empty line tells a bridge that is still starting to hurry.
static xl_status receive(xl_arena *arena, xl_bridge *self, bool may_hurry, json_t **reply) {
    char line[MAX_REPLY];
    size_t size = 0;
    while (size == 0 || line[size - 1] != '\n') {
        if (may_hurry && xl_tracking_ends(self->tracking))
            may_hurry = write(self->requests, "\n", 1) != 1;
        const ssize_t count = read(self->replies, line + size, sizeof line - size);
        if (count == 0 || (count < 0 && errno != EAGAIN))
            return fail_ended(self);
        if (count < 0)
            XL_TRY(pause_for(self, self->replies, POLLIN));
        else
            size += count;
    }
    *reply = xl_own_json(arena, json_loadb(line, size, 0, NULL));
    if (!*reply)
        return xl_fail(XL_BAD_INPUT, "the program given as `python` wrote something unexpected");
    const char *error = json_string_value(json_object_get(*reply, "error"));
    const bool is_lasting = json_is_true(json_object_get(*reply, "lasting"));
    return error ? xl_fail(is_lasting ? XL_BAD_INPUT : XL_FAILED, "%s", error) : XL_OK;
}

xl_status xl_start_bridge(const xl_tracking *tracking, const char *python, double share,
                          xl_bridge *bridge) {
    xl_arena *arena = tracking->arena;
    const char *script = NULL;
    XL_TRY(xl_beside_program(arena, "wandb_bridge.py", &script));
    int down[2] = {-1, -1};
    int up[2] = {-1, -1};
    int error = pipe2(down, O_CLOEXEC) != 0 || pipe2(up, O_CLOEXEC) != 0 ? errno : 0;
    *bridge = (xl_bridge){tracking, 0, down[1], up[0]};
    xl_arena_defer(arena, release, bridge);
    char *const arguments[] = {(char *)python, (char *)script, xl_format(arena, "%g", share), NULL};
    error = error ? error : spawn(bridge, arguments, down[0], up[1]);
    close(down[0]);
    close(up[1]);
    if (error)
        return xl_fail(XL_BAD_INPUT, "cannot run %s (%s): set `python` to one that has wandb",
                       python, strerror(error));
    fcntl(bridge->requests, F_SETFL, O_NONBLOCK);
    fcntl(bridge->replies, F_SETFL, O_NONBLOCK);
    json_t *reply = NULL;
    return receive(arena, bridge, true, &reply);
}

xl_status xl_ask_bridge(xl_arena *arena, xl_bridge *self, json_t *request, json_t **reply) {
    if (!request)
        return xl_fail(XL_BAD_INPUT, "a name or a path for W&B is not UTF-8");
    XL_TRY(send_text(self, xl_json_text(arena, xl_own_json(arena, request))));
    XL_TRY(send_text(self, "\n"));
    return receive(arena, self, false, reply);
}

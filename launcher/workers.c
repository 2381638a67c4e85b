// mpirun kills its ranks a second or two after SIGINT or SIGTERM, too soon for a large checkpoint.
// So this process stays to take those signals, and sends SIGUSR1, which mpirun passes on.
#include "launcher/workers.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/log.h"
#include "worker/task/signals.h"

enum { SIGNALLED = 128 }; // a shell's status for a process that a signal ended, less its number

static xl_status make_command(const xl_invocation *invocation, int64_t workers, xl_texts *command) {
    xl_arena *arena = invocation->arena;
    // The workers place themselves, and --host keeps them here inside a batch allocation.
    const char *const prefix[] = {XL_MPIRUN,
                                  "--allow-run-as-root",
                                  "--oversubscribe",
                                  "--bind-to",
                                  "none",
                                  "--host",
                                  "localhost",
                                  "-np",
                                  xl_format(arena, "%d", (int)workers)};
    for (int i = 0; i < XL_COUNT_OF(prefix); i++)
        XL_PUSH(arena, *command, prefix[i]);
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return xl_fail_errno(XL_FAILED, "cannot find this program's own file");
    xl_arena_defer(arena, free, program);
    XL_PUSH(arena, *command, program);
    for (char *const *argument = invocation->argv + 1; *argument; argument++)
        XL_PUSH(arena, *command, *argument);
    XL_PUSH(arena, *command, NULL);
    return XL_OK;
}

static xl_status become_mpirun(xl_texts command, int64_t workers) {
    // Open MPI 5 refuses --quiet, and cannot be kept from adding its own notice to an error.
    setenv("OMPI_MCA_orte_execute_quiet", "1", 0);
    execv(XL_MPIRUN, (char *const *)command.items);
    // The program may have been copied to a machine that keeps its MPI elsewhere.
    command.items[0] = "mpirun";
    execvp(command.items[0], (char *const *)command.items);
    return xl_fail_errno(XL_FAILED, "cannot start %d workers with %s or an mpirun on the PATH",
                         (int)workers, XL_MPIRUN);
}

// A terminal or a scheduler signals mpirun too, which must not notice. SIGHUP still ends it.
static bool shield_child(pid_t parent) {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &held, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    return getppid() == parent;
}

// A rank that a signal ends says nothing, and mpirun has been told to keep quiet.
static void report_death(int number) {
    char message[160];
    snprintf(message, sizeof message, "signal %d (%s) ended a worker%s", number, strsignal(number),
             number == SIGKILL ? ": if memory ran out, give the job more, or use fewer devices"
                               : "");
    xl_log_error(message);
}

// Gives the exit status. A request is repeated, since one that comes before the ranks is lost.
static int relay_signals(pid_t mpirun) {
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &ended, NULL);
    bool asked = false;
    int how = 0;
    while (waitpid(mpirun, &how, WNOHANG) == 0) {
        if (xl_stop_signal() && !asked)
            xl_log("Got %s, so the workers save and stop", xl_stop_signal());
        asked = xl_stop_signal() != NULL;
        if (asked)
            kill(mpirun, SIGUSR1);
        sigtimedwait(&ended, NULL, &(struct timespec){.tv_nsec = 500000000});
    }
    const int status = WIFSIGNALED(how) ? SIGNALLED + WTERMSIG(how) : WEXITSTATUS(how);
    const bool came_early = status == SIGNALLED + SIGUSR1 || status == SIGNALLED + SIGTERM;
    if (xl_stop_signal() && came_early)
        return XL_STOPPED;
    const bool was_meant = status == SIGNALLED + SIGINT || status == SIGNALLED + SIGPIPE;
    if (status > SIGNALLED && status < SIGNALLED + SIGRTMIN && !was_meant)
        report_death(status - SIGNALLED);
    return status;
}

xl_status xl_start_workers(const xl_invocation *invocation, int64_t workers, bool trains) {
    xl_texts command = {0};
    XL_TRY(make_command(invocation, workers, &command));
    if (xl_stop_signal())
        return xl_fail(XL_STOPPED, "Stopped before the workers started: got %s", xl_stop_signal());
    signal(SIGCHLD, SIG_DFL); // if it came ignored, there would be no status to wait for
    fflush(NULL);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0)
        return xl_fail_errno(XL_FAILED, "cannot start %d workers", (int)workers);
    if (child > 0) {
        if (trains)
            xl_catch_interrupt();
        _exit(relay_signals(child));
    }
    if (shield_child(parent) && become_mpirun(command, workers) != XL_OK)
        xl_log_error(xl_error_message());
    _exit(XL_FAILED);
}

// Slurm 23.02 and later put the end in the environment. Older ones must be asked.
#include "worker/task/job_end.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/threads.h"

static _Atomic double job_end = INFINITY;

// A time in the past is out of date: the limit was raised, or the variable is another job's.
static bool accept_end(const char *unix_seconds) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double left = (unix_seconds ? strtod(unix_seconds, NULL) : 0) - (double)now.tv_sec -
                        (double)now.tv_nsec * 1e-9;
    if (left > 0)
        job_end = xl_seconds() + left;
    return left > 0;
}

// The id of an array's last task is the array's too, so squeue may list other tasks as well.
static void *ask_squeue(void *job) {
    // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant
    FILE *answer = popen("SLURM_TIME_FORMAT=%s squeue -h -j \"$SLURM_JOB_ID\" -o '%A %e' "
                         "2>/dev/null </dev/null",
                         "re");
    if (!answer)
        return NULL;
    char line[128];
    while (fgets(line, sizeof line, answer)) {
        char *rest = NULL;
        if (strtoll(line, &rest, 10) == strtoll(job, NULL, 10))
            accept_end(rest);
    }
    pclose(answer);
    return NULL;
}

void xl_look_up_job_end(void) {
    static bool asked;
    char *job = getenv("SLURM_JOB_ID");
    pthread_t thread;
    if (!asked && !accept_end(getenv("SLURM_JOB_END_TIME")) && job &&
        xl_start_thread(&thread, ask_squeue, job) == 0)
        pthread_detach(thread);
    asked = true;
}

double xl_job_end(void) {
    return job_end;
}

// When Slurm will end this job.
#pragma once

// Starts finding out, without waiting for Slurm.
void xl_look_up_job_end(void);
// By xl_seconds. Infinity outside Slurm, without a limit, and until the answer has come.
double xl_job_end(void);

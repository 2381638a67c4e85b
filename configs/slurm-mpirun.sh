#!/usr/bin/env bash
# Trains under Slurm with mpirun, and requeues until the run is done. One task for each GPU:
#
#   sbatch --nodes=2 --ntasks-per-node=8 --gpus-per-node=8 --cpus-per-task=8 --time=4:00:00 \
#       configs/slurm-mpirun.sh config.yaml [key=value ...]
#
# EXPLAUNCH names the program if it is not on the PATH.
#SBATCH --job-name=explaunch
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# The ranks save and stop on these. The job would end under them if this shell did.
trap : USR1 USR2 TERM

# Without the keepalives, mpirun waits many minutes for a host that is cut off.
mpirun --mca oob_tcp_keepalive_time 60 --mca oob_tcp_keepalive_intvl 10 \
    --mca oob_tcp_keepalive_probes 6 "${EXPLAUNCH:-explaunch}" "$@"
status=$?

# The plain id of an array's last task would stand for the whole array.
job=$SLURM_JOB_ID
[[ -v SLURM_ARRAY_TASK_ID ]] && job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
# A job that is no longer running was cancelled, or Slurm is requeueing it already.
if ((status == 75)) && scontrol show job "$job" | grep -q JobState=RUNNING; then
    scontrol requeue "$job"
fi
exit "$status"

#!/usr/bin/env bash
# Trains under PBS Professional or OpenPBS, and submits itself again until the run is done:
#
#   qsub -v CONFIG=config.yaml[,OVERRIDES='key=value ...'][,EXPLAUNCH=program] pbs.sh
#
# Each launch is a new job that asks for what the lines below do, so edit those in a copy instead of
# giving options to qsub. One MPI process for each GPU.
#PBS -N explaunch
#PBS -l select=2:ncpus=64:ngpus=8:mpiprocs=8
#PBS -l walltime=04:00:00
#PBS -j oe
#PBS -r y
max_time=03:55:00 # a little under the walltime, which PBS does not tell a job
set -u

script=$(realpath "$0")
cd "$PBS_O_WORKDIR" || exit 2
# Ties the launches together, so that each has the config that the first one read.
export EXPLAUNCH_JOB=${EXPLAUNCH_JOB:-$PBS_JOBID}
export CONFIG OVERRIDES=${OVERRIDES:-} EXPLAUNCH=${EXPLAUNCH:-explaunch}
read -ra overrides <<<"$OVERRIDES"

# qdel sends this. The ranks may still save and exit with 75, but the user wants no more.
deleted=false
trap deleted=true TERM

# Without the keepalives, mpirun waits many minutes for a host that is cut off.
mpirun --mca oob_tcp_keepalive_time 60 --mca oob_tcp_keepalive_intvl 10 \
    --mca oob_tcp_keepalive_probes 6 --hostfile "$PBS_NODEFILE" -x EXPLAUNCH_JOB \
    "$EXPLAUNCH" "$CONFIG" "trainer.max_time=$max_time" "${overrides[@]}"
status=$?

if ((status == 75)) && ! "$deleted"; then
    qsub -v CONFIG,OVERRIDES,EXPLAUNCH,EXPLAUNCH_JOB "$script"
fi
exit "$status"

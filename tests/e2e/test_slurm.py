"""The shipped batch scripts, under a Slurm cluster that the tests start. Needs root."""

import time

import pytest
from harness import PROGRAM, ROOT, Run, wait_until
from hosts import Slurm
from troubles import slow_steps, steps

# The first launch has 10 s left. Only the third is fast enough to finish.
LAUNCH = f"""\
#!/bin/bash
launch=${{SLURM_RESTART_COUNT:-0}}
if ((launch == 0 && PMIX_RANK == 0)); then
    scontrol update JobId="$SLURM_JOB_ID" EndTime=now+10
fi
((launch < 2)) && export STEP_SECONDS=0.2
exec '{PROGRAM}' "$@"
"""
SLOW_AT_FIRST = slow_steps("'${oc.env:STEP_SECONDS,0}'")
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    cluster = Slurm(tmp_path_factory.mktemp("slurm"))
    try:
        cluster.boot()
        yield cluster
    finally:
        cluster.close()


def submit(slurm, workspace, launcher, *overrides, program=PROGRAM):
    return slurm.submit(
        workspace,
        *("--nodes=2", "--time=5", "--output=job.log", f"--export=ALL,EXPLAUNCH={program}"),
        ROOT / "configs" / f"slurm-{launcher}.sh",
        *("config.yaml", *workspace.device_overrides, *overrides),
    )


def wait_for_requeue(slurm, job, restarts):
    def has_moved_on():
        fields = slurm.show(job)
        waits = fields["JobState"] == "PENDING" and fields["Restarts"] == str(restarts)
        return waits or fields["JobState"] in ENDED

    wait_until(has_moved_on)
    assert slurm.show(job)["JobState"] == "PENDING"


def release(slurm, job):
    """Slurm holds a requeued job back for two minutes."""
    time.sleep(2)  # it refuses a launch within the second in which it revoked the last
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_job_outlasts_its_time_a_preemption_and_an_edit(slurm, workspace, troubles, launcher):
    unbroken = workspace.train(*steps(500), ranks=2)
    program, log = workspace.path / "launch", workspace.path / "job.log"
    program.write_text(LAUNCH)
    program.chmod(0o755)
    job = submit(slurm, workspace, launcher, troubles, SLOW_AT_FIRST, *steps(500), program=program)

    wait_for_requeue(slurm, job, restarts=1)
    assert log.read_text().count("the Slurm job's end is near") == 1
    workspace.edit("lr: 0.1", "lr: 0.5")
    release(slurm, job)

    wait_until(lambda: "Continuing at step" in log.read_text())
    slurm.submit(workspace, "--partition=urgent", "--nodes=2", "--output=/dev/null", "--wrap=true")
    wait_for_requeue(slurm, job, restarts=2)
    if launcher == "srun":  # mpirun may kill its ranks before they have saved
        assert "got SIGTERM" in log.read_text()
    release(slurm, job)

    fields = slurm.wait_for(job, *ENDED)
    assert (fields["JobState"], fields["Restarts"]) == ("COMPLETED", "2"), log.read_text()
    (folder,) = workspace.run_folders()
    run = Run(folder)
    assert run.hparams["hosts"] == ["a", "b"]
    assert run.files()["model.safetensors"] == unbroken.files()["model.safetensors"]
    assert run.column("train/loss") == unbroken.column("train/loss")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_failed_run_is_not_requeued(slurm, workspace, launcher):
    job = submit(slurm, workspace, launcher, "optimizer.lr=1e30")
    fields = slurm.wait_for(job, *ENDED)
    assert (fields["JobState"], fields["ExitCode"], fields["Restarts"]) == ("FAILED", "1:0", "0")
    assert (workspace.path / "job.log").read_text().count("not finite") == 1


def test_cancelled_job_saves_and_stays_cancelled(slurm, workspace, troubles):
    job = submit(slurm, workspace, "srun", troubles, slow_steps(0.2), *steps(500), "output_dir=out")
    Run(workspace.path / "out").wait_for_training()
    slurm.run("scancel", job)
    fields = slurm.wait_for(job, *ENDED, "PENDING")
    assert (fields["JobState"], fields["Restarts"]) == ("CANCELLED", "0")
    assert list(workspace.path.glob("out/checkpoints/*.safetensors"))


def test_srun_without_pmix_is_refused_with_the_remedy(slurm, workspace):
    job = slurm.start(workspace, "srun", "--mpi=none", "--nodes=2", PROGRAM, "config.yaml")
    job.wait().failed("2 tasks", "srun --mpi=pmix")
    assert not workspace.run_folders()

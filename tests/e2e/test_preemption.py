"""Signals and time limits end a launch with a checkpoint and status 75."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import ENDLESS, Run, wait_until
from resuming import STATEFUL, assert_same_run, checkpoint, meddle, saved_steps, status
from samples import make_split

LONG = (*ENDLESS, "datamodule.val=null", "trainer.log_every_n_steps=1000", "output_dir=out")
SIGNALS = [signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM]
# An epoch's event comes just before its validation, and a checkpoint's while the file is written.
MOMENTS = {"startup": 0, "batch": 2, "epoch": 5, "checkpoint": 4}


def stopped(result, *phrases):
    assert result.status == 75, result.stdout + result.stderr
    assert result.stdout.count("Stopped at step") == 1 and "explaunch: error" not in result.stderr
    for phrase in phrases:
        assert phrase in result.stdout


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_signal_to_any_one_rank_in_any_phase(training, meddler, number):
    make_split(training.path, "val", 200)
    settings = (*STATEFUL, meddler, "trainer.checkpoint_every_n_steps=4")
    whole = training.train(*settings, ranks=2)
    for index, (event, step) in enumerate(MOMENTS.items()):
        run, rank = Run(training.path / event), (index + number) % 2
        command = *settings, f"output_dir={run.folder}"
        signalled = meddle(event=event, step=step, rank=rank, signal=number)
        stopped(
            training.launch(*command, signalled, ranks=2), number.name, "rank 1" if rank else ""
        )
        assert status(run) == "stopped" and step <= saved_steps(run)[-1] < 12
        if event == "epoch":
            assert saved_steps(run)[-1] == 5 and not run.column("val/loss")
        training.launch(*command, ranks=2).succeeded()
        assert_same_run(run, whole)


@pytest.mark.parametrize("event", ["checkpoint", "end"])
def test_signal_during_the_last_validation_or_the_test(training, meddler, event):
    make_split(training.path, "val", 200)
    settings = (*STATEFUL, meddler, "datamodule.test=${datamodule.val}")
    run = Run(training.path / "out")
    signalled = meddle(event=event, step=12, signal=signal.SIGTERM)
    stopped(training.launch(*settings, "output_dir=out", signalled), "step 12 of 12")
    training.launch(*settings, "output_dir=out").succeeded()
    assert_same_run(run, training.train(*settings))


@pytest.mark.parametrize("number, ranks", [(signal.SIGINT, 1), (signal.SIGUSR1, 3)])
def test_signal_from_outside(training, number, ranks):
    job, run = training.start_training(*LONG, ranks=ranks), Run(training.path / "out")
    run.wait_for_training()
    job.process.send_signal(number)
    stopped(job.wait(), number.name, "the same command")
    assert saved_steps(run)[-1] >= 1000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_mpirun_that_kills_its_ranks_leaves_a_checkpoint(training, number):
    run = Run(training.path / "out")
    stopped(training.launch(*LONG, "trainer.max_time=0.001", ranks=2))
    (first,) = saved_steps(run)
    before = checkpoint(run, first).read_bytes()
    grace = {"OMPI_MCA_odls_base_sigkill_timeout": "1"}  # Open MPI's default
    job = training.start_training(*LONG, "trainer.keep_checkpoints=9", ranks=2, env=grace)
    run.wait_for_training()
    job.process.send_signal(number)
    assert job.wait().status != 0
    wait_until(lambda: not job.processes())
    assert checkpoint(run, first).read_bytes() == before
    newest = saved_steps(run)[-1]
    assert newest >= 1000
    stopped(training.launch(*LONG, "trainer.max_time=0.001"), f"Continuing at step {newest} ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
def test_own_workers_save_and_stop(workspace, number, send):
    job, run = workspace.start_training(*LONG, "trainer.devices=2"), Run(workspace.path / "out")
    run.wait_for_training()
    send(job.process.pid, number)
    stopped(job.wait(), number.name, "the same command")
    assert status(run) == "stopped" and saved_steps(run)[-1] >= run.rows[-1]["step"]


def test_death_of_an_own_worker_is_reported(workspace):
    job = workspace.start_training(*LONG, "trainer.devices=2")
    Run(workspace.path / "out").wait_for_training()
    os.kill(job.process_of_rank(1), signal.SIGKILL)
    result = job.wait()
    assert result.status == 128 + signal.SIGKILL
    assert "signal 9 (Killed) ended a worker" in result.stderr


def start_stuck_eval(workspace, troubles):
    run = workspace.train(troubles)
    stuck = "datamodule.val.dataset={_target_: Troubled, open_blocks: [600, 600]}"
    job = workspace.start("eval", run.folder, stuck, "trainer.devices=2")
    worker = job.process_of_rank(1)
    wait_until(lambda: "troubles.so" in Path(f"/proc/{worker}/maps").read_text())
    return job, worker


def test_death_of_an_own_worker_of_eval_is_reported(workspace, troubles):
    job, worker = start_stuck_eval(workspace, troubles)
    os.kill(worker, signal.SIGKILL)
    job.wait().failed("signal 9 (Killed) ended a worker", status=128 + signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_interrupted_eval_leaves_no_worker(workspace, troubles, send):
    job, _ = start_stuck_eval(workspace, troubles)
    send(job.process.pid, signal.SIGINT)
    assert job.wait().status == -signal.SIGINT
    wait_until(lambda: not job.processes())


def test_own_workers_end_with_a_killed_command(workspace):
    job = workspace.start_training(*LONG, "trainer.devices=2")
    Run(workspace.path / "out").wait_for_training()
    job.process.kill()
    wait_until(lambda: not job.processes())
    stopped(workspace.launch(*LONG, "trainer.max_time=0.001"))


def test_max_time_always_leaves_room_for_progress(training):
    run = Run(training.path / "out")
    command = *STATEFUL, "output_dir=out", "trainer.max_time=0.001"
    statuses = []
    while 0 not in statuses and len(statuses) < 30:
        statuses.append(training.launch(*command).status)
    assert set(statuses) == {0, 75} and len(statuses) > 2
    assert_same_run(run, training.train(*STATEFUL))


def test_max_time_as_a_clock(workspace):
    stopped(workspace.launch(*LONG, "trainer.max_time=00:00:01"), "max_time")
    printed = workspace.run("config", "config.yaml", "trainer.max_time=1:02:03:04").succeeded()
    assert "max_time: 93784" in printed.stdout
    for bad in "1:30", "1:x:00", "0:0:0", "1:2:3:4:5", "1:2:3:":
        workspace.launch(f"trainer.max_time='{bad}'").failed("max_time", "HH:MM:SS")


@pytest.mark.parametrize("source", ["environment", "squeue"])
def test_slurm_end_time_stops_the_run_unprompted(workspace, source):
    end = int(time.time()) + 5
    squeue = workspace.path / "squeue"
    squeue.write_text(f'#!/bin/sh\n[ "$SLURM_TIME_FORMAT" = %s ] && echo 6 1 && echo 7 {end}\n')
    squeue.chmod(0o755)
    # An end that has passed is out of date, and the controller is asked instead.
    env = {"SLURM_JOB_ID": "7", "SLURM_JOB_END_TIME": str(end if source == "environment" else 1)}
    if source == "squeue":
        env["PATH"] = f"{workspace.path}:{os.environ['PATH']}"
    stopped(workspace.launch(*LONG, env=env), "Slurm job's end")


def test_fresh_run_says_how_to_continue_it(workspace):
    result = workspace.launch(*LONG, "trainer.max_time=0.001", "resume=false")
    stopped(result, f"explaunch {workspace.path}/out/config.yaml")

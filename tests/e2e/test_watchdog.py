"""Stuck ranks end the job with a diagnosis, slow ones are named, and healthy ones go on."""

import fcntl
import os
import re
import signal
import socket
import time

import pytest
from harness import ENDLESS, Run, wait_until
from troubles import QUIET, build_library, slow_steps, steps, troubled_data

HOST = socket.gethostname()
FOR_EVER = 1e6
HASTY = "trainer.timeout=2"


@pytest.mark.parametrize("victim", [0, 2])
def test_stopped_rank_is_named_and_the_job_ends(training, victim):
    job = training.start_training(*ENDLESS, *QUIET, "trainer.timeout=5", "output_dir=out", ranks=3)
    run = Run(training.path / "out")
    run.wait_for_training()
    os.kill(job.process_of_rank(victim), signal.SIGSTOP)
    result = job.wait(timeout=15).failed("no heartbeat for 5 s", status=1)
    named = re.search(
        rf"rank {victim} on {HOST} is stuck at step (\d+), in training", result.stderr
    )
    assert named and int(named[1]) >= 100
    assert victim == 0 or named[0] in (run.folder / "train.log").read_text()
    wait_until(lambda: not job.processes(), seconds=10)


@pytest.mark.parametrize("seconds", [(FOR_EVER,), (0, FOR_EVER)], ids=["alone", "second of two"])
def test_rank_that_hangs_with_live_heartbeats_is_named(training, troubles, seconds):
    hang = slow_steps(*seconds, from_step=7)
    training.launch(troubles, hang, HASTY, *QUIET, ranks=len(seconds)).failed(
        f"rank {len(seconds) - 1} on {HOST} is stuck at step 7, in training",
        "raise trainer.timeout",
        status=1,
    )


def test_long_step_that_reports_progress_is_no_hang(workspace, troubles):
    long_step = (slow_steps(0, 3), "lr_scheduler.pieces=30", *steps(1))
    workspace.train(troubles, *long_step, HASTY, *QUIET, ranks=2)


def test_console_that_takes_no_output_is_no_hang(workspace):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    job = workspace.start_training("trainer.timeout=1", stdout=writer)
    os.close(writer)
    time.sleep(2)
    with os.fdopen(reader, "rb") as console:
        assert b"Finished" in console.read()
    job.wait().succeeded()


def test_read_that_never_returns_is_named_as_data_loading(training, troubles):
    data = troubled_data(read_blocks=[0, FOR_EVER])
    training.launch(troubles, data, HASTY, *QUIET, ranks=2).failed(
        f"rank 1 on {HOST} is stuck at step 1, in training: its data loading", status=1
    )


def test_long_start_up_is_a_hang_only_if_it_is_blocked(workspace, troubles):
    def start(data):
        return workspace.start_training(troubles, data, HASTY, *QUIET, *steps(2), ranks=2)

    working = start(troubled_data(open_works=[0, 4]))
    blocked = start(troubled_data(open_blocks=[0, FOR_EVER]))
    working.wait().succeeded()
    blocked.wait().failed(f"rank 1 on {HOST} is stuck before step 1, in start-up", status=1)


def test_slow_save_is_no_hang_but_an_endless_one_is(workspace):
    library = build_library("slow_disk", workspace.path)

    def start(seconds, *overrides, **options):
        env = {"LD_PRELOAD": str(library), "FSYNC_SECONDS": str(seconds)}
        folder = f"output_dir=after{seconds}"
        return workspace.start_training(*steps(3), folder, *overrides, env=env, **options)

    began = time.monotonic()
    slow, endless = start(4, HASTY, ranks=2), start(1000, "trainer.timeout=1")
    assert slow.wait().succeeded().stderr == ""
    assert time.monotonic() - began > 4
    endless.wait().failed(f"rank 0 on {HOST} is stuck at step 3, in saving", status=1)


def test_job_that_is_suspended_as_a_whole_carries_on(workspace, troubles):
    overrides = (troubles, slow_steps(0.01), *steps(100), HASTY, "output_dir=out")
    job = workspace.start_training(*overrides, ranks=2)
    Run(workspace.path / "out").wait_for_training()
    ranks = [job.process_of_rank(rank) for rank in range(2)]
    for pid in ranks:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(3)
    for pid in ranks:
        os.kill(pid, signal.SIGCONT)
    job.wait().succeeded()


def test_ranks_that_fail_apart_print_one_error(training, troubles):
    data = troubled_data(read_fails=[0, 1])
    result = training.launch(troubles, data, *QUIET, "output_dir=out", ranks=3)
    assert re.search(rf"on fire.* \(rank [12] on {HOST}\)", result.failed(status=1).stderr)
    assert "on fire" in (training.path / "out/train.log").read_text()


def train_with_reads_of(training, troubles, seconds):
    data = troubled_data(read_blocks=seconds)
    loader = ("datamodule.train.batch_size=3", "datamodule.train.num_workers=1")
    run = training.train(troubles, data, *loader, *QUIET, *steps(40), ranks=3)
    return (run.folder / "train.log").read_text()


def test_rank_with_slow_reads_is_named_once(training, troubles):
    log = train_with_reads_of(training, troubles, [0, 0.05, 0])
    assert log.count("is slow") == 1
    assert f"rank 1 on {HOST} is slow: data loading takes it" in log


def test_even_job_that_waits_for_its_data_names_no_rank(training, troubles):
    assert "is slow" not in train_with_reads_of(training, troubles, [0.05, 0.055, 0.05])

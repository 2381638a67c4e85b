"""Starting, binding and losing ranks, and what the console shows."""

import contextlib
import os
import pty
import re
import select
import signal
import termios

import pytest
from harness import ENDLESS, ERROR_PREFIX, PROGRAM, TIMEOUT, Run, wait_until

QUIET = ("trainer.log_every_n_steps=100", "datamodule.val=null")


def test_devices_starts_its_own_workers(training):
    own = training.train("trainer.devices=2")
    assert own.hparams["world_size"] == 2
    assert own.files()["model.safetensors"] == training.train(ranks=2).files()["model.safetensors"]


def test_mpirun_decides_the_rank_count_over_devices(training):
    assert training.train("trainer.devices=3", ranks=2).hparams["world_size"] == 2


def test_own_workers_report_a_fault_once_and_nothing_else(workspace):
    workspace.edit("train_x.npy", "absent.npy")
    shown = workspace.launch("trainer.devices=2").failed("absent.npy").stderr
    notice_of_open_mpi_5 = r"(?s)-+\nprterun detected .*?-+\n$"
    assert re.sub(notice_of_open_mpi_5, "", shown).count("\n") == 1


def test_default_binding_is_released_and_an_explicit_one_respected(workspace):
    def threads(*options, **env):
        # Not through the harness, whose --oversubscribe keeps Open MPI 5 from binding at all.
        folder = workspace.path / f"run{len(workspace.jobs)}"
        training = [PROGRAM, "config.yaml", *workspace.device_overrides, f"output_dir={folder}"]
        workspace.start_command(["mpirun", "-np", 1, *options, *training], env).wait().succeeded()
        return Run(folder).hparams["threads"]

    cores = workspace.train().hparams["threads"]
    if cores == 1:
        pytest.skip("one core cannot show a binding")
    assert threads() == cores
    assert threads("--bind-to", "core") == 1
    assert threads("--map-by", "slot:PE=1") == 1
    assert threads(OMPI_MCA_hwloc_base_binding_policy="core") == 1
    assert threads(OMP_NUM_THREADS="1") == 1

    for folder, part in (".openmpi", "base"), (".prte", "default"):  # of Open MPI 4 and of 5
        settings = workspace.path / folder / "mca-params.conf"
        settings.parent.mkdir()
        settings.write_text(f"hwloc_{part}_binding_policy = core\n")
    assert threads(HOME=str(workspace.path)) == 1


def test_srun_without_pmix_is_refused_once(workspace):
    jobs = [
        workspace.start_training(env={"SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": str(task)})
        for task in range(3)
    ]
    first, *others = (job.wait() for job in jobs)
    first.failed("3 tasks", "srun --mpi=pmix")
    assert [(result.status, result.stderr) for result in others] == [(2, "")] * 2
    assert not workspace.run_folders()


def test_batch_script_of_a_larger_job_may_run_one_process(workspace):
    run = workspace.train(env={"SLURM_NTASKS": "4", "SLURM_PROCID": "0"})
    assert run.hparams["world_size"] == 1


@pytest.mark.parametrize("victim", [0, 2])
def test_killing_one_rank_ends_the_job(training, victim):
    job = training.start_training(*ENDLESS, *QUIET, "output_dir=out", ranks=3)
    Run(training.path / "out").wait_for_training()
    os.kill(job.process_of_rank(victim), signal.SIGKILL)
    assert job.wait(timeout=10).status != 0
    wait_until(lambda: not job.processes(), seconds=10)


def train_on_a_terminal(training, columns, **options):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    job = training.start_training("output_dir=out", stdout=terminal, **options)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal says that its last writer has gone
        while select.select([reader], [], [], TIMEOUT)[0] and (piece := os.read(reader, 4096)):
            shown += piece
    os.close(reader)
    job.wait().succeeded()
    return shown.decode()


@pytest.mark.parametrize("ranks, columns", [(1, 100), (2, 100), (1, 40)])
def test_terminal_shows_a_bar_that_fits_and_stays_out_of_the_log(training, ranks, columns):
    shown = train_on_a_terminal(training, columns, ranks=ranks)
    bars = [part for part in shown.split("\r") if part.endswith("\033[K") and "step" in part]
    assert bars
    assert max(len(bar.removesuffix("\033[K")) for bar in bars) < columns
    assert "loss" in bars[0]
    if columns >= 80:
        assert all(word in bars[0] for word in ("[#", "samples/s", "left"))
    log = (training.path / "out/train.log").read_bytes()
    assert b"\r" not in log and b"\033" not in log


def test_dumb_terminal_gets_no_escapes(workspace):
    shown = train_on_a_terminal(workspace, 100, env={"TERM": "dumb"})
    assert "train/loss" in shown and "\033" not in shown


def test_batch_log_gets_plain_lines_while_the_job_runs(training):
    path = training.path / "job.log"
    with path.open("wb") as log:
        job = training.start_training(*ENDLESS, *QUIET, ranks=2, stdout=log, stderr=log)
    wait_until(lambda: path.read_bytes().count(b"train/loss") >= 2)
    assert job.process.poll() is None
    shown = path.read_bytes().decode()
    assert "samples/s" in shown
    assert not any(text in shown for text in ("\r", "\033", ERROR_PREFIX))

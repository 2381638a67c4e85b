"""The same command continues a run exactly, whatever happened to it."""

import os
import random
import shutil
import signal
import time

import numpy as np
import pytest
from harness import PROGRAM, Run, distance, read_safetensors, wait_until
from resuming import (
    KEEP_ALL,
    STATEFUL,
    assert_same_run,
    checkpoint,
    killed_after,
    meddle,
    results,
    saved_steps,
    status,
)
from samples import make_split


def resume(workspace, run, *overrides, **options):
    return workspace.launch(f"output_dir={run.folder}", *overrides, **options)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_checkpoint_continues_exactly(training, precision):
    settings = (*STATEFUL, f"trainer.precision={precision}")
    whole = training.train(*settings, *KEEP_ALL)
    assert saved_steps(whole) == list(range(1, 13))
    assert_same_run(whole, training.train(*settings))
    for step in saved_steps(whole):
        run = killed_after(whole, step, training)
        assert f"Continuing at step {step} " in resume(training, run, *settings).succeeded().stdout
        assert_same_run(run, whole)


def test_continues_at_other_rank_counts(training, meddler):
    whole = training.train(*STATEFUL, meddler, ranks=2)
    run = Run(training.path / "chain")
    for ranks, step in (4, 2), (1, 6):
        stop = meddle(event="batch", step=step, signal=signal.SIGKILL)
        resume(training, run, *STATEFUL, *KEEP_ALL, meddler, stop, ranks=ranks)
        assert status(run) == "running"
    resume(training, run, *STATEFUL, meddler, ranks=3).succeeded()
    assert distance(run.weights, whole.weights) < 1e-4
    assert results(run) == [pytest.approx(row, rel=1e-4) for row in results(whole)]


def test_continues_from_cpu_to_gpu_and_back(workspace, gpus):
    whole = workspace.train(*STATEFUL, *KEEP_ALL)
    on_gpu = killed_after(whole, 4, workspace)
    cuda = "trainer.accelerator=cuda", "trainer.devices=1"
    resume(workspace, on_gpu, *STATEFUL, *KEEP_ALL, *cuda).succeeded()
    back = killed_after(on_gpu, 8, workspace)
    resume(workspace, back, *STATEFUL).succeeded()
    assert distance(back.weights, whole.weights) < 1e-4
    assert results(back) == [pytest.approx(row, rel=1e-4) for row in results(whole)]


def test_sigkill_at_random_moments_while_saving_every_step(workspace):
    settings = (*STATEFUL, "trainer.max_steps=1500", "trainer.checkpoint_every_n_steps=1")
    whole = workspace.train(*settings, "trainer.checkpoint_every_n_steps=null")
    run, moments, kills = Run(workspace.path / "killed"), random.Random(0), 0
    for _ in range(30):
        job = workspace.start_training(f"output_dir={run.folder}", *settings)
        if moments.random() < 0.8:  # the rest die while starting or resuming
            next(line for line in job.process.stdout if b"samples in batches" in line)
        if kills == 10:  # a slow machine may not have come as far as a save
            wait_until(lambda: saved_steps(run))
        time.sleep(moments.uniform(0, 0.012))
        job.process.kill()
        kills += job.wait().status == -signal.SIGKILL
    assert kills == 30 and saved_steps(run)
    resume(workspace, run, *settings, "trainer.checkpoint_every_n_steps=100").succeeded()
    assert_same_run(run, whole)
    assert len(list((run.folder / "checkpoints").iterdir())) == 2


def cut_short(content):
    return content[: len(content) // 2]


def flip(place):
    def damage(content):
        index = content.index(place) if isinstance(place, bytes) else place % len(content)
        return content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]

    return damage


@pytest.mark.parametrize(
    "damage",
    [cut_short, lambda _: b"", flip(-100), flip(-1), flip(0), flip(b"rows"), flip(b"xxh3")],
    ids=["cut", "empty", "value", "checksum", "length", "record", "seal"],
)
def test_damaged_checkpoint_gives_way_to_the_one_before(workspace, damage):
    whole = workspace.train(*STATEFUL, *KEEP_ALL)
    run = killed_after(whole, 8, workspace)
    checkpoint(run, 8).write_bytes(damage(checkpoint(run, 8).read_bytes()))
    result = resume(workspace, run, *STATEFUL, ranks=1).succeeded()
    assert "warning" in result.stderr and str(checkpoint(run, 8)) in result.stderr
    assert "Continuing at step 7 " in result.stdout
    assert_same_run(run, whole)


def test_all_checkpoints_damaged_is_an_error_that_changes_nothing(workspace):
    run = killed_after(workspace.train(*STATEFUL, *KEEP_ALL), 2, workspace)
    for step in saved_steps(run):
        checkpoint(run, step).write_bytes(flip(-100)(checkpoint(run, step).read_bytes()))
    before = run.files()
    resume(workspace, run, *STATEFUL, ranks=2).failed("every checkpoint", "resume=false")
    assert run.files() == before


def test_checkpoint_of_another_experiment_is_refused(workspace):
    run = killed_after(workspace.train(*STATEFUL, *KEEP_ALL), 4, workspace)
    other = workspace.train(*STATEFUL, *KEEP_ALL, "seed=1")
    shutil.copy(checkpoint(other, 5), checkpoint(run, 5))
    resume(workspace, run, *STATEFUL).failed("step-5", "another experiment", "seed")


def test_changed_data_is_another_run_and_moved_data_or_logging_is_not(workspace, meddler):
    settings = (*STATEFUL, meddler)
    assert (
        workspace.launch(*settings, meddle(event="batch", step=3, signal=signal.SIGUSR1)).status
        == 75
    )
    (first,) = workspace.run_folders()
    shutil.copy(workspace.path / "train_x.npy", workspace.path / "moved_x.npy")
    shutil.copy(workspace.path / "train_y.npy", workspace.path / "moved_y.npy")
    make_split(workspace.path, "train", 38)
    resume(workspace, Run(first), *settings).failed("another experiment", "train data")
    assert "train data: was" in workspace.launch(*settings).succeeded().stdout
    assert len(workspace.run_folders()) == 2 and status(Run(first)) == "stopped"
    workspace.edit("train_x.npy, targets: train_y", "moved_x.npy, targets: moved_y")
    result = workspace.launch(*settings, "trainer.log_every_n_steps=5").succeeded()
    assert "Continuing at step 4 " in result.stdout
    assert Run(first).column("train/loss", "step") == [3, 5, 10, 12]


@pytest.mark.parametrize("locked", [".", "checkpoints"])
def test_read_only_folder_fails_before_the_first_step(workspace, locked):
    run = killed_after(workspace.train(*STATEFUL, *KEEP_ALL), 4, workspace)
    (run.folder / locked).chmod(0o555)
    ordinary_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*ordinary_user, PROGRAM, workspace.config, *workspace.device_overrides, *STATEFUL]
    result = workspace.start_command([*command, f"output_dir={run.folder}"]).wait()
    (run.folder / locked).chmod(0o755)
    assert result.status in (1, 2)
    result.failed(str(run.folder), "Permission denied", status=result.status)
    assert "train/loss" not in result.stdout


@pytest.mark.parametrize("ranks", [1, 2])
def test_full_disk_at_the_second_save_leaves_the_first(workspace, meddler, ranks):
    settings = (
        *STATEFUL,
        meddler,
        "trainer.checkpoint_every_n_steps=4",
        "trainer.keep_checkpoints=1",
    )
    run = Run(workspace.path / "full")
    full = meddle(event="batch", step=6, fills_disk_for=f"{checkpoint(run, 8)}.partial")
    result = resume(workspace, run, *settings, full, ranks=ranks)
    result.failed(str(checkpoint(run, 8)), "No space left on device", status=1)
    assert (saved_steps(run), status(run)) == ([4], "failed")
    assert (
        "Continuing at step 4 " in resume(workspace, run, *settings, ranks=ranks).succeeded().stdout
    )
    assert_same_run(run, workspace.train(*settings, ranks=ranks))


@pytest.mark.parametrize("rate", ["1e30", "3e38"])
def test_state_that_is_not_finite_is_never_saved(training, rate):
    run = Run(training.path / "diverged")
    make_split(training.path, "train", 37)
    np.save(training.path / "train_x.npy", np.load(training.path / "train_x.npy") * 100)
    resume(training, run, f"optimizer.lr={rate}", *KEEP_ALL, ranks=2).failed("not finite", status=1)
    assert saved_steps(run) == ([1] if rate == "1e30" else [])
    for step in saved_steps(run):
        assert all(np.isfinite(v).all() for v in read_safetensors(checkpoint(run, step)).values())


def test_rank_whose_weights_differ_is_named_and_nothing_is_saved(training, meddler):
    run = Run(training.path / "skewed")
    settings = meddler, "lr_scheduler=Skewed", "trainer.checkpoint_every_n_steps=4"
    resume(training, run, *settings, ranks=3).failed("diverged by step 8", "rank 1 on", status=1)
    assert saved_steps(run) == [4]


def test_checkpoints_come_by_the_clock_and_old_ones_go(workspace):
    run = Run(workspace.path / "timed")
    endless = "trainer.max_epochs=100000000", "trainer.checkpoint_every_n_seconds=0.05"
    job = workspace.start_training(
        f"output_dir={run.folder}",
        *endless,
        "datamodule.val=null",
        "trainer.log_every_n_steps=100000",
        ranks=2,
    )
    seen = set()
    wait_until(lambda: seen.update(saved_steps(run)) or len(seen) >= 4)
    os.kill(job.process_of_rank(1), signal.SIGUSR1)
    assert job.wait().status == 75
    assert len(saved_steps(run)) == 2


def test_unfinished_run_can_be_evaluated(workspace):
    whole = workspace.train(*STATEFUL, *KEEP_ALL)
    run = killed_after(whole, 10, workspace)
    (logged,) = (row for row in whole.rows if row["step"] == 10 and "val/loss" in row)
    for flags in [], ["--checkpoint", checkpoint(whole, 10)]:
        figures = workspace.run("eval", run.folder, *flags).succeeded().json
        assert figures["val/loss"] == logged["val/loss"]
        assert figures["weights"].endswith("step-10.safetensors")


def test_only_a_run_from_step_0_sets_initial_weights(workspace, meddler):
    def fills(*overrides):
        command = meddler, "init=[{_target_: Traced, params: ['*.bias']}]", *overrides
        return "fill " in workspace.launch(*command).succeeded().stdout

    assert fills("output_dir=out")
    assert not fills("output_dir=out")
    assert not fills("output_dir=out", "trainer.max_epochs=3")
    assert not fills("resume=out", "trainer.max_epochs=4")
    shutil.rmtree(workspace.path / "out/checkpoints")
    (workspace.path / "out/model.safetensors").unlink()
    assert fills("output_dir=out", "trainer.max_epochs=3")

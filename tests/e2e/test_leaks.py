"""A long run gathers no memory, descriptors or threads from one stage to the next."""

import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import ENDLESS, Run, wait_until
from pictures import CONFIG, DATASET, LOADER, make_varied_folder
from resuming import checkpoint
from tracking import logger
from troubles import build_library

pytestmark = pytest.mark.unsanitized("the heap is not the C library's")

# A block on the heap takes 32 bytes or more, so one lost at each of a stage's 25 checkpoints shows.
SLACK = {"heap": 512, "mapped": 0, "descriptors": 0, "threads": 0}
CALLBACKS = (
    "callbacks.best={_target_: ModelCheckpoint, save_top_k: 2}",
    "callbacks.early={_target_: EarlyStopping, patience: 1000000}",
    "callbacks.rate=LearningRateMonitor",
    "callbacks.device=DeviceStatsMonitor",
)


def read_census(path):
    """The step at which the rank waits, and its heap in use."""
    return struct.unpack("qq", path.read_bytes() or bytes(16))


def take_stock(census):
    process = Path("/proc") / census.name.removeprefix("census-")
    # The heap and the stack keep the size of their fullest moment.
    lines = [line for line in (process / "maps").read_text().splitlines() if line[-1] != "]"]
    ranges = [[int(address, 16) for address in line.split()[0].split("-")] for line in lines]
    mapped = sum(end - begin for begin, end in ranges)
    descriptors, threads = (len(os.listdir(process / name)) for name in ("fd", "task"))
    return read_census(census)[1], mapped, descriptors, threads


def least_stock(census):
    """A logger or a save may be at work during any one look."""
    looks = []
    for _ in range(5):
        looks.append(take_stock(census))
        time.sleep(0.015)
    return np.min(looks, axis=0)


def assert_nothing_grows(workspace, mlflow, steps, *settings, ranks=1):
    stage = steps // 10
    run = Run(workspace.path / "run")
    job = workspace.start_training(
        *ENDLESS,
        *settings,
        *CALLBACKS,
        *(logger("csv"), logger("tensorboard"), logger("mlflow", tracking_uri=mlflow.uri)),
        f"plugins=[{build_library('census', workspace.path)}]",
        f"callbacks.census={{_target_: Census, every: {stage}}}",
        f"trainer.log_every_n_steps={stage // 100}",
        f"trainer.val_every_n_steps={stage // 25}",
        f"trainer.checkpoint_every_n_steps={stage // 25}",
        "output_dir=run",
        ranks=ranks,
        # Blocks in a thread's cache would count as in use.
        env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
    )

    def waiting_after(step):
        assert job.process.poll() is None, job.wait()
        return sorted(p for p in workspace.path.glob("census-*") if read_census(p)[0] == step + 1)

    def stocks_after(step):
        wait_until(lambda: len(waiting_after(step)) == ranks and checkpoint(run, step).exists())
        wait_until(lambda: mlflow.runs and ("val/loss", step) in mlflow.only_run.points)
        stocks = [least_stock(census) for census in waiting_after(step)]
        (workspace.path / f"open-{step + 1}").touch()
        return stocks

    stocks = np.array([stocks_after(step) for step in range(stage, steps + 1, stage)])
    print(*stocks.swapaxes(0, 1), sep="\n")
    # A pool, such as MPI's of messages, grows in a stage or two. A leak grows in each.
    for growth in np.median(np.diff(stocks, axis=0), axis=0):
        assert {k: g for k, g in zip(SLACK, growth, strict=True) if g > SLACK[k]} == {}


def test_a_million_steps_leak_nothing(workspace, mlflow):
    assert_nothing_grows(workspace, mlflow, 1_000_000)


def test_two_ranks_that_stream_images_leak_nothing(workspace, mlflow):
    workspace.config.write_text(CONFIG)
    make_varied_folder(workspace.path / "train")
    crop = "[{_target_: RandomResizedCrop, size: 4}]"
    assert_nothing_grows(
        workspace,
        mlflow,
        5_000,
        f"{DATASET}.transform={crop}",
        f"{LOADER}.num_workers=2",
        f"datamodule.val={{dataset: {{_target_: ImageFolder, root: train, transform: {crop}}}}}",
        "optimizer.lr=1e-6",
        ranks=2,
    )

"""Times one workload on explaunch or on the PyTorch peer, in one style and rank layout."""

import json
import os
import random
import statistics
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .machine import Layout
from .process import Observation, observe, watching_gpu_memory

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EXPLAUNCH", ROOT / "build/explaunch")).resolve()
PEER = Path(__file__).with_name("torch_peer.py")

STYLES = {
    "cpu": ["lightning", "eager", "compile"],
    "cuda": ["lightning", "eager", "compile", "graph", "compile-graph"],
}
DATA_PARALLEL_STYLES = {"eager", "compile"}
FEWEST_STEPS = 8


@dataclass(frozen=True)
class Trial:
    workload: str  # a name in configs/, or the whole path of a config
    device: str
    precision: str
    seconds: float
    batch: int | None
    overrides: tuple[str, ...] = ()  # for explaunch alone

    @property
    def config(self) -> Path:
        return (ROOT / "configs" / self.workload).with_suffix(".yaml")


@dataclass(frozen=True)
class Contender:
    layout: Layout
    style: str | None = None  # PyTorch's; None for explaunch

    @property
    def side(self) -> str:
        return "PyTorch" if self.style else "explaunch"

    def __str__(self) -> str:
        return f"{self.style}, {self.layout}" if self.style else str(self.layout)


@dataclass(frozen=True)
class Measurement:
    samples_per_s: float
    first_step_s: float | None  # only without mpirun
    host_mib: float
    gpu_mib: float | None


def data_overrides(trial: Trial, folder: Path) -> list[str]:
    """A config that asks for a text gets a megabyte of random bytes."""
    overrides = [f"datamodule.train.batch_size={trial.batch}"] if trial.batch else []
    if "TextDataset" in trial.config.read_text():
        (folder / "text").write_bytes(random.Random(0).randbytes(1 << 20))
        overrides += [f"datamodule.train.dataset.path={folder}/text", "datamodule.val=null"]
    return overrides


def run_explaunch(
    trial: Trial, layout: Layout, steps: int, kept_in: Path | None = None
) -> tuple[Observation, list[dict[str, Any]]]:
    """Trains the config with its own shuffling and logging, and validates only at the end."""
    with nullcontext(str(kept_in)) if kept_in else tempfile.TemporaryDirectory() as folder:
        trainer = {
            "accelerator": trial.device,
            "devices": layout.ranks,
            "precision": trial.precision,
            "max_epochs": "null",
            "max_steps": steps,
            "val_every_n_steps": steps,
            "log_every_n_steps": max(1, min(50, steps // FEWEST_STEPS)),
        }
        command = [str(PROGRAM), str(trial.config), f"output_dir={folder}/run"]
        command += [f"trainer.{key}={value}" for key, value in trainer.items()]
        command += [*data_overrides(trial, Path(folder)), *trial.overrides]
        observation = observe(layout.launch(command), {})  # it places its own threads
        lines = Path(folder, "run/metrics.jsonl").read_text().splitlines()
    return observation, [row for row in map(json.loads, lines) if "perf/samples_per_s" in row]


def steady_speed(rows: list[dict[str, Any]]) -> float:
    return float(statistics.median(row["perf/samples_per_s"] for row in rows[len(rows) // 4 :]))


def count_steps(trial: Trial, layout: Layout) -> int:
    """Finds how many steps explaunch takes in the trial's time, from ever longer runs."""
    steps = FEWEST_STEPS
    while True:
        _, rows = run_explaunch(trial, layout, steps)
        steps_per_s = steady_speed(rows) * steps / rows[-1]["samples"]
        wanted = max(FEWEST_STEPS, round(steps_per_s * trial.seconds))
        if wanted <= 20 * steps:
            return wanted
        steps = wanted // 10


def time_explaunch(trial: Trial, layout: Layout, steps: int) -> tuple[Observation, float]:
    observation, rows = run_explaunch(trial, layout, steps)
    return observation, steady_speed(rows)


def time_peer(trial: Trial, contender: Contender, steps: int) -> tuple[Observation, float]:
    command = [sys.executable, str(PEER), trial.workload, str(contender.style)]
    command += [f"--device={trial.device}", f"--precision={trial.precision}"]
    command += [f"--seconds={trial.seconds}", f"--lightning-steps={min(steps, 200)}"]
    command += [f"--batch={trial.batch}"] if trial.batch else []
    threads = contender.layout.threads
    observation = observe(
        contender.layout.launch(command, "--bind-to", "core" if threads else "none"),
        {"OMP_NUM_THREADS": str(threads)} if threads else {},
    )
    result = next(line for line in observation.lines if line.startswith('{"workload"'))
    return observation, json.loads(result)["samples_per_s"]


def measure(trial: Trial, contender: Contender, steps: int) -> Measurement:
    with watching_gpu_memory(trial.device) as gpu_readings:
        if contender.style:
            observation, speed = time_peer(trial, contender, steps)
        else:
            observation, speed = time_explaunch(trial, contender.layout, steps)
    first_step = None
    if contender.layout.ranks == 1:
        # explaunch prints step 1 only when it is logged, so its start-up needs a run of its own.
        start = observation if contender.style else run_explaunch(trial, contender.layout, 1)[0]
        first_step = start.first_step_s
    return Measurement(speed, first_step, observation.host_mib, max(gpu_readings, default=None))


def line_up(layouts: list[Layout], styles: list[str]) -> list[Contender]:
    return [
        Contender(layout, style)
        for layout in layouts
        for style in [None, *styles]
        if layout.ranks == 1 or style is None or style in DATA_PARALLEL_STYLES
    ]

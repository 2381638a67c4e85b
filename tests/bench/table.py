"""Prints the whole table of speed, start-up and memory beside PyTorch's best, with the targets."""

import argparse
import ctypes.util
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .contenders import FEWEST_STEPS, PROGRAM, Contender, Trial, measure, run_explaunch, time_peer
from .machine import count_cores, describe_hardware, describe_versions, layouts, processor_has
from .process import CommandError
from .report import print_rows, speed_text
from .turns import Peer, Timer, explaunch_timer, median_speeds


@dataclass(frozen=True)
class Row:
    device: str
    workload: str
    precision: str
    required: float
    goal: float

    @property
    def names(self) -> list[str]:
        return [{"cpu": "CPU", "cuda": "GPU"}[self.device], f"`{self.workload}`", self.precision]

    def trial(self, seconds: float, peer: bool = False) -> Trial:
        precision = "bf16" if peer and self.precision == "fp8" else self.precision
        return Trial(self.workload, self.device, precision, seconds, None)


ROWS = [
    Row("cpu", "mlp", "fp32", 2, 2.5),
    Row("cpu", "cnn", "fp32", 2, 2.5),
    Row("cpu", "gpt-small", "fp32", 2, 3),
    Row("cpu", "mlp", "bf16", 1.7, 2.5),
    Row("cpu", "cnn", "bf16", 2, 3),
    Row("cpu", "gpt-small", "bf16", 2.5, 3.5),
    Row("cuda", "mlp", "bf16", 2, 3),
    Row("cuda", "cnn", "bf16", 1.7, 2.2),
    Row("cuda", "gpt-small", "bf16", 1.7, 2.2),
    Row("cuda", "gpt-10m", "bf16", 1.4, 1.7),
    Row("cuda", "resnet18", "bf16", 1.25, 1.5),
    Row("cuda", "resnet50", "bf16", 1.25, 2),
    Row("cuda", "gpt2", "bf16", 1.2, 1.35),
    Row("cuda", "gpt2", "fp8", 1.5, 2),
]
OPENBLAS_REQUIRED = 1.25
START_TARGETS = 5, 10
MEMORY_TARGETS = {"cpu": (1 / 3, 1 / 5), "cuda": (0.9, 0.7)}
GPU_MEMORY_WORKLOADS = "gpt2", "resnet50"
# Lightning is never the fastest, and on a GPU neither is a step that is not one CUDA graph.
BEST_STYLES = {"cpu": ["eager", "compile"], "cuda": ["graph", "compile-graph"]}
OURS, STOCK, OPENBLAS = "explaunch", "PyTorch", "PyTorch with OpenBLAS"

NOTES = """\
Each speed is the median of runs taken in turns, in that side's fastest style and layout. fp8 is
against PyTorch's bf16. The share of the peak counts products, convolutions and attention, the
masked half included; the peak is the best of a loop of multiply-adds and a large product. The first
step is timed from outside, against eager PyTorch. Memory is that of one process, in PyTorch's
fastest style: its peak resident size, or on a GPU what `nvidia-smi` shows. explaunch shuffles,
augments, logs and holds the whole dataset; PyTorch draws from eight batches of random numbers and
logs nothing."""


@dataclass(frozen=True)
class Speeds:
    sides: dict[str, dict[Contender, float]]
    flops_per_sample: float

    def best(self, side: str, alone: bool = False) -> tuple[Contender, float]:
        runs = [run for run in self.sides[side].items() if not alone or run[0].layout.ranks == 1]
        return max(runs, key=lambda run: run[1])

    def text(self, side: str) -> str:
        contender, speed = self.best(side)
        return f"{speed_text(speed)} ({contender})"

    def ratio(self, side: str) -> float:
        return self.best(OURS)[1] / self.best(side)[1]


# A row's speeds, or why it has none.
Outcomes = dict[Row, Speeds | str]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench table", description=__doc__)
    parser.add_argument("--devices", nargs="+", choices=BEST_STYLES, default=list(BEST_STYLES))
    names = list(dict.fromkeys(row.workload for row in ROWS))
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=1, help="of steps in each run (1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender (3)")
    parser.add_argument(
        "--openblas",
        metavar="LIBRARY",
        default=ctypes.util.find_library("openblas"),
        help="to preload on an AMD processor, best an OpenMP build (the system's)",
    )
    arguments = parser.parse_args(words)
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be above 0")
    if arguments.openblas:
        try:
            ctypes.CDLL(arguments.openblas)  # the loader would only warn, and run without it
        except OSError as error:
            parser.error(f"--openblas: {error}")
    return arguments


def has_gpu() -> bool:
    listing = ["nvidia-smi", "--list-gpus"]
    return bool(shutil.which(listing[0])) and not subprocess.call(
        listing, stdout=subprocess.DEVNULL
    )


def obstacle(row: Row, arguments: argparse.Namespace) -> str | None:
    if row.device == "cuda" and not has_gpu():
        return "no GPU"
    if row.device not in arguments.devices or row.workload not in arguments.workloads:
        return "not asked for"
    if row.device == "cpu" and row.precision == "bf16" and not processor_has("avx512_bf16"):
        return "the processor has no bf16"
    return None


def openblas_obstacle(arguments: argparse.Namespace) -> str | None:
    if not processor_has("AuthenticAMD"):
        return "not an AMD processor"
    return None if arguments.openblas else "no OpenBLAS; see --openblas"


def loop_flops_per_s(precision: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        build = [os.environ.get("CC", "cc"), "-O2", "-march=native", "-fopenmp"]
        subprocess.check_call([*build, Path(__file__).with_name("peak.c"), "-o", f"{folder}/peak"])
        threads = {"OMP_NUM_THREADS": str(count_cores()), "OMP_PLACES": "cores"}
        return float(subprocess.check_output([f"{folder}/peak", precision], env=threads))


def time_row(row: Row, peers: dict[str, list[Peer]], arguments: argparse.Namespace) -> Speeds:
    trial, peer_trial = row.trial(arguments.seconds), row.trial(arguments.seconds, peer=True)
    entries = [(OURS, Contender(peer.layout)) for peer in peers[STOCK]]
    timers: list[Timer] = [explaunch_timer(trial, peer.layout) for peer in peers[STOCK]]
    for side, processes in peers.items():
        for peer in processes:
            for style in BEST_STYLES[row.device]:
                entries.append((side, Contender(peer.layout, style)))
                timers.append(peer.timer(peer_trial, style))
    names = [f"{side}, {contender}" for side, contender in entries]
    title = f"{row.workload} in {row.precision}"
    speeds = median_speeds(title, dict(zip(names, timers, strict=True)), arguments.repeats)
    sides: dict[str, dict[Contender, float]] = {}
    for name, (side, contender) in zip(names, entries, strict=True):
        sides.setdefault(side, {})[contender] = speeds[name]
    return Speeds(sides, peers[STOCK][0].ask("flops_per_sample", workload=row.workload))


def time_device(
    rows: list[Row], arguments: argparse.Namespace, peaks: dict[tuple[str, str], float]
) -> Iterator[tuple[Row, Speeds | str]]:
    """The rows share a device. Adds to `peaks`, by device and precision."""
    device = rows[0].device
    used = layouts(device) if device == "cpu" else layouts(device)[:1]
    preloads = {STOCK: None}
    if device == "cpu" and not openblas_obstacle(arguments):
        preloads[OPENBLAS] = arguments.openblas
    with ExitStack() as stack:
        peers = {
            side: [stack.enter_context(Peer(layout, preload=preload)) for layout in used]
            for side, preload in preloads.items()
        }
        for row in rows:
            try:
                run_explaunch(row.trial(0), used[0], 1)
            except CommandError as error:  # a GPU without fp8, say
                yield row, str(error).splitlines()[-1].replace("|", "/")
                continue
            yield row, time_row(row, peers, arguments)
            key = device, row.precision
            product = peers[STOCK][0].ask("product_flops_per_s", device=device, precision=key[1])
            loop = loop_flops_per_s(row.precision) if device == "cpu" else 0
            peaks[key] = max(peaks.get(key, 0), product, loop)
            for processes in peers.values():
                for peer in processes:
                    peer.ask("forget")


def judged(ratio: float, required: float, goal: float | None) -> list[str]:
    """Lower is better where the goal is the lower of the two."""
    sign, unit = (-1, "") if goal and goal < required else (1, "x")
    verdict = "required" if sign * ratio >= sign * required else "**short**"
    if goal and sign * ratio >= sign * goal:
        verdict = "goal"
    return [f"{ratio:.2f}{unit}", *targets(required, goal), verdict]


def targets(required: float, goal: float | None) -> list[str]:
    unit = "" if goal and goal < required else "x"
    return [f"{required:.3g}{unit}", f"{goal:.3g}{unit}" if goal else ""]


def unmeasured(row: Row, why: str, required: float, goal: float | None) -> list[str]:
    return [*row.names, "", "", "", *targets(required, goal), f"not measured: {why}"]


def speed_row(row: Row, speeds: Speeds | str, peaks: dict[tuple[str, str], float]) -> list[str]:
    if isinstance(speeds, str):
        return [*unmeasured(row, speeds, row.required, row.goal), ""]
    flops, peak = speeds.best(OURS)[1] * speeds.flops_per_sample, peaks[row.device, row.precision]
    return [
        *(*row.names, speeds.text(OURS), speeds.text(STOCK)),
        *judged(speeds.ratio(STOCK), row.required, row.goal),
        f"{flops / peak:.0%} of {peak / 1e9:,.0f} GFLOP/s",
    ]


def openblas_row(row: Row, speeds: Speeds | str, why_not: str | None) -> list[str]:
    if isinstance(speeds, str) or why_not:
        return unmeasured(row, why_not or str(speeds), OPENBLAS_REQUIRED, None)
    verdict = judged(speeds.ratio(OPENBLAS), OPENBLAS_REQUIRED, None)
    return [*row.names, speeds.text(OURS), speeds.text(OPENBLAS), *verdict]


def start_row(row: Row, speeds: Speeds | str, repeats: int) -> list[str]:
    if isinstance(speeds, str):
        return unmeasured(row, speeds, *START_TARGETS)
    trial, layout = row.trial(0), layouts(row.device)[0]
    eager = Contender(layout, "eager")
    turns = [
        (run_explaunch(trial, layout, 1)[0], time_peer(trial, eager, 1)[0]) for _ in range(repeats)
    ]
    ours, theirs = (
        statistics.median(run.first_step_s for run in side) for side in zip(*turns, strict=True)
    )
    return [*row.names, f"{ours:.2f}", f"{theirs:.2f}", *judged(theirs / ours, *START_TARGETS)]


def memory_row(row: Row, speeds: Speeds | str) -> list[str]:
    if isinstance(speeds, str):
        return unmeasured(row, speeds, *MEMORY_TARGETS[row.device])
    trial = row.trial(0.5 if row.device == "cpu" else 3)  # the GPU's is read twice a second
    sides = [speeds.best(side, alone=True)[0] for side in (OURS, STOCK)]
    runs = [measure(trial, contender, 5 * FEWEST_STEPS) for contender in sides]
    ours, theirs = (run.gpu_mib or run.host_mib for run in runs)
    verdict = judged(ours / theirs, *MEMORY_TARGETS[row.device])
    return [*row.names, f"{ours:,.0f}", f"{theirs:,.0f} ({sides[1].style})", *verdict]


def print_section(title: str, rows: Iterator[list[str]], *more: str) -> None:
    print(f"### {title}\n")
    header = ["Device", "Workload", "Precision", OURS, STOCK, "Ratio", "Required", "Goal", "Meets"]
    print_rows([*header, *more], rows)


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    outcomes: Outcomes = {row: obstacle(row, arguments) or "" for row in ROWS}
    peaks: dict[tuple[str, str], float] = {}
    hardware = "cpu"
    for device in BEST_STYLES:
        if rows := [row for row in ROWS if row.device == device and not outcomes[row]]:
            outcomes.update(time_device(rows, arguments, peaks))
            hardware = device

    results = outcomes.items()
    print_section("Samples a second", (speed_row(*each, peaks) for each in results), "Of the peak")
    why_not = openblas_obstacle(arguments)
    print_section(
        "Samples a second, with OpenBLAS preloaded in PyTorch",
        (openblas_row(row, speeds, why_not) for row, speeds in results if row.device == "cpu"),
    )
    usual = ("cpu", "fp32"), ("cuda", "bf16")
    started = [(row, speeds) for row, speeds in results if (row.device, row.precision) in usual]
    print_section(
        "Seconds from the command to the first step",
        (start_row(*each, arguments.repeats) for each in started),
    )
    sized = [
        (row, speeds)
        for row, speeds in results
        if row.device == "cpu" or (row.workload in GPU_MEMORY_WORKLOADS and row.precision == "bf16")
    ]
    print_section("Peak memory, MiB", (memory_row(*each) for each in sized))
    print(f"{NOTES}\n\n- Runs: {arguments.repeats} x {arguments.seconds:g} s")
    print(f"- Hardware: {describe_hardware(hardware)}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch'])}")

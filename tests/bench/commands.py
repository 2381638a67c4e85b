"""Times `eval`, `predict`, `generate` and `check` beside a PyTorch script that does the same."""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .contenders import PROGRAM
from .process import CommandError, observe
from .wide_cases import CASES, Case, write_config

COMMAND_HEADER = [
    *("Command", "Case", "explaunch, s", "PyTorch, s", "Ratio"),
    *("PyTorch after its imports, s", "Ratio"),
]
COMMAND_NOTES = """\
Commands are timed from outside. PyTorch runs eagerly, since compiling takes longer than any of
them, and does `check`'s part by reading the data and passing one batch through a model without
weights."""
PROMPT = "Once upon a time, there was a small program that trained"


def seconds_of(command: list[str]) -> tuple[float, list[str]]:
    started = time.perf_counter()
    lines = observe(command, {}).lines
    return time.perf_counter() - started, lines


def command_lines(case: Case, config: Path, run: Path) -> dict[str, list[str]]:
    if "new_tokens" in case:
        sampling = ["--max-new-tokens", str(case["new_tokens"]), "--temperature", "0"]
        lines = {"generate": [str(run), "--prompt", PROMPT, "--tokenizer", "bytes", *sampling]}
    else:
        inputs = f"{config.with_suffix('')}-inputs.npy"
        lines = {"eval": [str(run)], "predict": [str(run), inputs, "--output", f"{run}/ours.npy"]}
    return {**lines, "check": [str(config), f"output_dir={run}-checked"]}


def compare(name: str, folder: Path) -> Iterator[list[str]]:
    case, run = CASES["commands"][name], folder / f"{name}-run"
    config = write_config(case, folder / f"{name}-commands")
    on_cpu = "trainer.accelerator=cpu"
    observe([str(PROGRAM), str(config), f"output_dir={run}", "trainer.max_steps=0", on_cpu], {})
    for command, words in command_lines(case, config, run).items():
        ours = statistics.median(
            seconds_of([str(PROGRAM), command, *words, on_cpu])[0] for _ in range(3)
        )
        script = [sys.executable, "-m", f"{__package__}.commands_peer", command, str(run)]
        theirs, lines = seconds_of([*script, PROMPT, str(case.get("new_tokens", 0))])
        work = json.loads(lines[-1])["seconds"]
        if command == "predict":
            outputs = [np.load(run / f"{side}.npy") for side in ("ours", "theirs")]
            if not np.allclose(outputs[0], outputs[1], rtol=1e-3, atol=1e-3):
                raise CommandError(f"{name}: the two sides' predictions differ")
        yield [
            *(f"`{command}`", name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x"),
            *(f"{work:.2f}", f"{work / ours:.2f}x"),
        ]


def command_rows(names: list[str], folder: Path) -> Iterator[list[str]]:
    for name in names:
        yield from compare(name, folder)

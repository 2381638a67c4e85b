"""Runs explaunch, and reads what it prints and writes."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EXPLAUNCH", ROOT / "build/explaunch")).resolve()

Config = dict[str, Any]
Row = dict[str, float]


class ProgramError(Exception):
    """explaunch exited with an error, which is the message."""


@dataclass(frozen=True)
class Run:
    weights: dict[str, torch.Tensor]
    rows: list[Row]


def explaunch(*arguments: str | Path, folder: Path | None = None) -> str:
    # Ranks may outnumber cores, and must then sleep while they wait.
    waiting = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMP_WAIT_POLICY": "passive"}
    result = subprocess.run(
        [PROGRAM, *arguments],
        cwd=folder,
        env={**waiting, "HWLOC_COMPONENTS": "-gl", **os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ProgramError(result.stderr.strip() or f"exit status {result.returncode}")
    return result.stdout


def resolve(path: Path, overrides: Sequence[str] = (), folder: Path | None = None) -> Config:
    """Gives every option its value. Relative paths in the config start at `folder`."""
    config: Config = yaml.safe_load(explaunch("config", path, *overrides, folder=folder))
    return config


def train(config: Config, output: Path, *overrides: str) -> Run:
    """Trains in the new folder `output`, with `trainer.devices` ranks."""
    path = output.with_suffix(".yaml")
    path.write_text(yaml.safe_dump({**config, "output_dir": str(output)}, sort_keys=False))
    explaunch(path, *overrides)
    lines = (output / "metrics.jsonl").read_text().splitlines()
    return Run(load_file(output / "model.safetensors"), [json.loads(line) for line in lines])


def initial_weights(config: Config, output: Path) -> dict[str, torch.Tensor]:
    overrides = ["trainer.max_steps=0", "trainer.devices=1", "datamodule.val=null"]
    overrides.append("lr_scheduler=null")  # which may watch the validation
    return train(config, output, *overrides).weights


# tests/e2e has these.
NOT_IN_PYTORCH = ("section:", "callback:", "logger:")


def built_in_components() -> list[str]:
    _, *kinds = explaunch("help").split("\n\n")
    listed = "\n".join(kind for kind in kinds if not kind.startswith(NOT_IN_PYTORCH))
    return re.findall(r"^  (\S+)", listed, re.MULTILINE)


def option_defaults(component: str) -> Config:
    """Maps each option to its default, or to None where `help` shows none."""
    options = re.findall(r"^  (\w+)(?: = (.*))?", explaunch("help", component), re.MULTILINE)
    return {name: yaml.safe_load(default) for name, default in options}

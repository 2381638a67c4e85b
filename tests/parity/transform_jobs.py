"""The cases of transform_cases.yaml, and the program that runs many of them at once."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from .program import PROGRAM, Config

GROUPS: dict[str, list[list[Config]]] = {
    group: [each if isinstance(each, list) else [each] for each in cases]
    for group, cases in yaml.safe_load(
        Path(__file__).with_name("transform_cases.yaml").read_text()
    ).items()
}


def make_images(count: int, height: int, width: int, channels: int = 3) -> NDArray[np.uint8]:
    """Slopes of colour with noise, of different contrast, some with flat black and white parts."""
    random = np.random.default_rng(0)
    down, across = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j][..., None]
    slopes = random.normal(size=(2, count, 1, 1, channels))
    noise = random.normal(size=(count, height, width, channels))
    contrast = random.uniform(10, 80, size=(count, 1, 1, 1))
    images = 128 + contrast * (slopes[0] * down + slopes[1] * across + 0.6 * noise)
    return np.asarray(images.clip(0, 255), np.uint8)


def run_jobs(jobs: list[Config], folder: Path) -> list[dict[str, Any]]:
    """transform_images.c lists a job's options. Paths start at `folder`."""
    (folder / "jobs.yaml").write_text(json.dumps(jobs))
    command = [str(PROGRAM.with_name("transform_images")), "jobs.yaml", "."]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    return [json.loads(line) for line in printed.splitlines()]

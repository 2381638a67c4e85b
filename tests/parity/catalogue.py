"""Loads the cases in cases/*.yaml, and writes the data that they train on.

A case is a mapping of overrides of base.yaml. Two keys are not overrides: `ranks` lists the rank
counts to run at, and `data` holds fields of `Data`.
"""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from .comparison import OPTIMIZER_BOUND
from .files import write_files
from .program import Config, resolve
from .tables import write_cifar, write_table
from .targets import KINDS, mixtures
from .tokens import write_token_files

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Data:
    """Noise around a pattern for each class, so that there is something to learn."""

    shape: tuple[int, ...] = (3, 11, 9)
    dtype: str = "float32"
    classes: int = 5
    train: int = 45
    val: int = 23
    ignored: tuple[int, ...] = ()  # samples whose label is -100
    idx_folder: str | None = None  # also writes MNIST's files there
    table: bool = False  # also writes CSV files
    cifar: bool = False  # also writes the files of CIFAR10 and CIFAR100
    vocabulary: int | None = None  # also writes text and token files
    files: bool = False  # also writes image folders and tar shards
    targets: str | None = None  # a kind in targets.py, instead of the class of each sample
    target_shape: tuple[int, ...] = ()

    def write(self, folder: Path) -> None:
        if self.vocabulary:
            write_token_files(folder, self.vocabulary)
        random = np.random.default_rng(0)
        patterns = random.normal(size=(self.classes, *self.shape))
        for split, idx_prefix, count in ("train", "train", self.train), ("val", "t10k", self.val):
            targets = random.integers(self.classes, size=count)
            inputs = 0.5 * patterns[targets] + random.normal(size=(count, *self.shape))
            if self.dtype == "uint8":
                inputs = np.clip(128 + 50 * inputs, 0, 255)
            targets[[index for index in self.ignored if index < count]] = -100
            if self.targets:
                targets = KINDS[self.targets](mixtures(inputs, self.target_shape), self.classes)
            np.save(folder / f"{split}-inputs.npy", inputs.astype(self.dtype))
            np.save(folder / f"{split}-targets.npy", targets)
            if self.files:
                write_files(folder / split, inputs.astype(self.dtype), targets)
            if self.table:
                write_table(folder, split, inputs, targets)
            if self.cifar:
                write_cifar(folder, split, inputs, targets)
            if self.idx_folder:
                write_idx(folder / self.idx_folder / f"{idx_prefix}-images-idx3-ubyte", inputs)
                write_idx(folder / self.idx_folder / f"{idx_prefix}-labels-idx1-ubyte.gz", targets)


def write_idx(path: Path, values: NDArray[Any]) -> None:
    header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
    content = header + values.astype(np.uint8).tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@dataclass(frozen=True)
class Case:
    settings: Config
    ranks: list[int]
    data: Data
    weight_bound: float | None = None

    def prepare(self, folder: Path, *overrides: str) -> Config:
        """Writes the data into `folder`, and returns the resolved config."""
        self.data.write(folder)
        own = [f"{key}={flow_text(value)}" for key, value in self.settings.items()]
        return resolve(FOLDER / "base.yaml", [*own, *overrides], folder)


def flow_text(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False).strip()[1:-1]


def load_cases() -> dict[str, Case]:
    cases = {}
    for path in sorted(FOLDER.glob("cases/*.yaml")):
        for name, settings in yaml.safe_load(path.read_text()).items():
            overrides = {key: settings[key] for key in settings if key not in ("ranks", "data")}
            data = Data(**settings.get("data", {}))
            bound = OPTIMIZER_BOUND if path.stem == "optimizers" else None
            cases[f"{path.stem}.{name}"] = Case(overrides, settings.get("ranks", [1]), data, bound)
    return cases


CASES = load_cases()

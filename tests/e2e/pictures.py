"""Small image folders and tar shards, and a config that trains on them."""

import io
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

CONFIG = """\
task: Classification
datamodule:
  train:
    dataset: {_target_: ImageFolder, root: train}
    batch_size: 4
model:
  _target_: Sequential
  layers:
    - Flatten
    - {_target_: Linear, out_features: 3}
optimizer: {_target_: SGD, lr: 0.01}
trainer: {max_epochs: 2, log_every_n_steps: 1}
"""
LOADER = "datamodule.train"
DATASET = f"{LOADER}.dataset"


def picture(seed: int, height: int = 12, width: int = 16) -> np.ndarray:
    """Smooth, so that JPEG keeps it nearly as it is: [height, width, 3]."""
    corners = np.random.default_rng(seed).integers(30, 226, (2, 3, 3), np.uint8)
    return np.asarray(Image.fromarray(corners).resize((width, height), Image.BILINEAR))


def noise(seed: int, height: int, width: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def save(path: Path, pixels: np.ndarray, **options: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def make_folder(root: Path, classes: str = "abc", each: int = 5, suffix: str = "png") -> list[Path]:
    """A class's pictures are the same in any folder. Returns them in the dataset's order."""
    paths = []
    for name in classes:
        for index in range(each):
            paths.append(root / name / f"{index:03}.{suffix}")
            save(paths[-1], picture(1000 * ord(name) + index))
    return paths


def make_varied_folder(root: Path, count: int = 14) -> None:
    """Noise, which shows any shift, in several sizes, samplings and orientations."""
    for index in range(count):
        exif = Image.Exif()
        exif[0x0112] = 1 + index % 8
        save(
            root / "abc"[index % 3] / f"{index}.jpg",
            noise(index, 50 + 9 * index, 170 - 7 * index),
            subsampling=index % 3,
            progressive=index % 4 == 0,
            exif=exif,
        )


def as_arrays(paths: list[Path], folder: Path, classes: str = "abc") -> str:
    """Saves what Pillow decodes, and returns a TensorDataset of that."""
    images = [np.asarray(Image.open(path).convert("RGB")).transpose(2, 0, 1) for path in paths]
    np.save(folder / "images.npy", np.stack(images))
    np.save(folder / "labels.npy", [classes.index(path.parent.name) for path in paths])
    return "{_target_: TensorDataset, inputs: images.npy, targets: labels.npy}"


def npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def save_tar(path: Path, members: Iterable[tuple[str, bytes]], **options: Any) -> None:
    with tarfile.open(path, "w", **options) as tar:
        for name, content in members:
            about = tarfile.TarInfo(name)
            about.size = len(content)
            tar.addfile(about, io.BytesIO(content))


def assert_same(actual: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> None:
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(actual[name], values, name)

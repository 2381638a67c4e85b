"""Tiny configs and data files."""

import gzip
from pathlib import Path

import numpy as np

FEATURES = 6
CLASSES = 3

CONFIG = """\
task: Classification
datamodule:
  train:
    dataset: {_target_: TensorDataset, inputs: train_x.npy, targets: train_y.npy}
    batch_size: 8
  val:
    dataset: {_target_: TensorDataset, inputs: val_x.npy, targets: val_y.npy}
    batch_size: 16
model:
  _target_: Sequential
  layers:
    - {_target_: Linear, out_features: 11}
    - ReLU
    - {_target_: Linear, out_features: 3}
optimizer:
  _target_: SGD
  lr: 0.1
trainer:
  max_epochs: 2
  log_every_n_steps: 1
"""


def layers(*items: str) -> str:
    """The override for a model of these layers and a linear head."""
    return f"model.layers=[{', '.join([*items, linear(CLASSES)])}]"


def linear(outputs: int) -> str:
    return f"{{_target_: Linear, out_features: {outputs}}}"


def save_split(folder: Path, split: str, inputs: np.ndarray, labels: np.ndarray) -> None:
    np.save(folder / f"{split}_x.npy", inputs)
    np.save(folder / f"{split}_y.npy", labels)


def make_split(
    folder: Path, split: str, count: int, shape: tuple[int, ...] = (FEATURES,)
) -> tuple[np.ndarray, np.ndarray]:
    """Saves samples whose label is their largest leading element. float16 holds them exactly."""
    inputs = np.random.default_rng(count).normal(size=(count, *shape))
    inputs = inputs.astype(np.float16).astype(np.float32)
    labels = inputs.reshape(count, -1)[:, :CLASSES].argmax(axis=1)
    save_split(folder, split, inputs, labels)
    return inputs, labels


def save_idx(path: Path, array: np.ndarray) -> None:
    content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    content += array.astype(np.uint8).tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def make_mnist(folder: Path, suffix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Saves a training set of 20 small pictures under MNIST's file names."""
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (20, 5, 4), np.uint8)
    labels = random.integers(0, CLASSES, 20)
    save_idx(folder / f"train-images-idx3-ubyte{suffix}", images)
    save_idx(folder / f"train-labels-idx1-ubyte{suffix}", labels)
    return images, labels

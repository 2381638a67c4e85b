"""Writes and reads image folders and tar shards, and pads sequences as PyTorch does."""

import io
import itertools
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchvision.datasets import ImageFolder
from torchvision.transforms.functional import to_tensor

from .program import Config

# torchvision's order is by folder and then by name, as Python sorts texts.
FOLDERS = ["", "b", "b/c", "b-c", "B"]


def encode_array(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_files(root: Path, images: NDArray[Any], labels: NDArray[Any]) -> None:
    """A tree of JPEGs and PNGs, and a shard that has them and a sequence of any length for each."""
    with tarfile.open(root.with_suffix(".tar"), "w") as tar:
        for index, (image, label) in enumerate(zip(images, labels, strict=True)):
            suffix = "png" if index % 3 == 0 else "jpg"
            path = root / f"class {label * 3}" / FOLDERS[index % 5] / f"{index}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.transpose(1, 2, 0)).save(path)
            sequence = image.reshape(-1)[: 1 + index % 6].astype(np.int64)
            members = {
                suffix: path.read_bytes(),
                "cls": str(label).encode(),
                "ids.npy": encode_array(sequence % 11),
                "tags.npy": encode_array(sequence % 11 % 5),
            }
            for extension, content in members.items():
                about = tarfile.TarInfo(f"{index}.{extension}")
                about.size = len(content)
                tar.addfile(about, io.BytesIO(content))


def open_image_folder(dataset: Config) -> Any:
    return ImageFolder(dataset["root"], to_tensor, allow_empty=dataset["allow_empty"])


def decode(name: str, content: bytes) -> Tensor:
    if name.endswith(".npy"):
        return torch.from_numpy(np.load(io.BytesIO(content)))
    if name.endswith(".cls"):
        return torch.tensor(int(content))
    image: Tensor = to_tensor(Image.open(io.BytesIO(content)).convert("RGB"))
    return image


def open_tar(dataset: Config) -> list[tuple[Tensor, Tensor]]:
    """One shard only."""
    with tarfile.open(dataset["urls"]) as tar:
        files = [(each.name, (tar.extractfile(each) or io.BytesIO()).read()) for each in tar]
    samples = []
    for _, group in itertools.groupby(files, lambda file: file[0].partition(".")[0]):
        parts = {name.partition(".")[2]: (name, content) for name, content in group}
        extension = next(each for each in dataset["input"].split(";") if each in parts)
        samples.append((decode(*parts[extension]), decode(*parts[dataset["target"]])))
    return samples


def pad_samples(samples: list[tuple[Tensor, Tensor]], collate: Config) -> Any:
    if collate["_target_"] != "pad_sequence":
        return samples
    longest = torch.zeros(collate["max_length"], dtype=torch.int64)  # only sets the length
    inputs, targets = map(list, zip(*samples, (longest, longest), strict=True))
    padded = pad_sequence(inputs, True, collate["padding_value"]), pad_sequence(targets, True, -100)
    return list(zip(*padded, strict=True))[:-1]

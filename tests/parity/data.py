"""Builds a config's datasets and loaders. Without a sampler, they keep the files' order."""

import gzip
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, TensorDataset, default_collate
from torchvision.transforms import ToTensor

from .components import components_in, construct
from .files import open_image_folder, open_tar, pad_samples
from .orders import Order
from .philox import FAKE_DATA_STREAM, random_words
from .program import Config
from .tables import open_cifar
from .tokens import open_fake_tokens, open_shards, open_text
from .transforms import Transforms

Batch = tuple[Tensor, Tensor]


def open_tensors(dataset: Config) -> TensorDataset:
    inputs, targets = (torch.from_numpy(np.load(dataset[key])) for key in ("inputs", "targets"))
    are_images = inputs.dtype == torch.uint8 and inputs.dim() > 2
    return TensorDataset(inputs / 255 if are_images else inputs.float(), targets)


class FakeData(Dataset[Batch]):
    """torchvision's options, with explaunch's random numbers."""

    def __init__(self, dataset: Config) -> None:
        self.options = dataset

    def __len__(self) -> int:
        return int(self.options["size"])

    def __getitem__(self, index: int) -> Batch:
        shape, sample = self.options["image_size"], index + self.options["random_offset"]
        pixels = math.prod(shape)
        (words,) = random_words(0, FAKE_DATA_STREAM, 0, range(sample, sample + 1), 5 + pixels // 4)
        image = torch.from_numpy(words[4:].view(np.uint8)[:pixels]).view(shape)
        return image / 255, torch.tensor(int(words[0]) * self.options["num_classes"] >> 32)


def open_mnist(dataset: Config) -> Any:
    """torchvision reads only its own layout, uncompressed, so the files are copied into that."""
    root, raw = Path(dataset["root"]), Path(dataset["_target_"], "raw")
    with tempfile.TemporaryDirectory() as copy:
        (copy / raw).mkdir(parents=True)
        for path in [*root.glob("*-ubyte*"), *(root / raw).glob("*-ubyte*")]:
            content = path.read_bytes()
            content = gzip.decompress(content) if path.suffix == ".gz" else content
            (copy / raw / path.stem).write_bytes(content)
        return construct({**dataset, "root": copy, "transform": ToTensor(), "download": False})


# Each gives pairs of a float tensor and a target, before the config's transforms.
OPENERS: dict[str, Callable[[Config], Any]] = {
    "CIFAR10": open_cifar,
    "CIFAR100": open_cifar,
    "FakeData": FakeData,
    "FakeTokens": open_fake_tokens,
    "FashionMNIST": open_mnist,
    "ImageFolder": open_image_folder,
    "MNIST": open_mnist,
    "Opened": lambda dataset: dataset["samples"],
    "TensorDataset": open_tensors,
    "TextDataset": open_text,
    "TokenDataset": open_shards,
    "WebDataset": open_tar,
}


class Transformed(Dataset[Batch]):
    def __init__(
        self, dataset: Config, batch_size: int, seed: int, crop: int | None = None
    ) -> None:
        self.samples = OPENERS[dataset["_target_"]](dataset)
        self.batch_size, self.step = batch_size, 0
        self.transforms = Transforms(dataset.get("transform") or [], seed, crop)

    def collate(self, samples: list[Batch]) -> Any:
        self.step += 1
        return self.transforms.of_batch(default_collate(samples), self.step - 1)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Batch:
        x, target = self.samples[index]
        return self.transforms.of_sample(x, target, (self.step, index % self.batch_size))

    def __getitems__(self, indices: list[int]) -> list[Batch]:
        samples = enumerate(self.samples[index] for index in indices)
        return [self.transforms.of_sample(x, y, (self.step, row)) for row, (x, y) in samples]


def count_crops(loader: Config) -> int:
    """Over how many crops an evaluation averages the outputs."""
    names = {each["_target_"] for each in components_in(loader["dataset"].get("transform") or [])}
    return 10 if "TenCrop" in names else 5 if "FiveCrop" in names else 1


def build_loader(
    loader: Config, ranks: int, seed: int, crop: int | None = None
) -> DataLoader[Batch]:
    total = loader["batch_size"] * (1 if loader["batch_size_in_total"] else ranks)
    dataset = Transformed(loader["dataset"], total, seed, crop)
    sampler = (loader["batch_sampler"] or loader)["sampler"]
    return DataLoader(
        dataset,
        total,
        sampler=Order(sampler, dataset.samples, seed) if sampler else None,
        drop_last=loader["drop_last"],
        collate_fn=lambda samples: dataset.collate(pad_samples(samples, loader["collate_fn"])),
    )

"""Times PyTorch's DataLoader alone, with Pillow's images and with tensors, and prints JSON."""

import itertools
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, io, transforms
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Arrays:
    """As torchvision's CIFAR10 holds its images, or as a tensor."""

    def __init__(self, folder: Path, as_pillow: bool, transform: Any) -> None:
        images = np.load(folder / "inputs.npy")
        self.images = images.transpose(0, 2, 3, 1).copy() if as_pillow else images
        self.convert: Any = Image.fromarray if as_pillow else torch.from_numpy
        self.labels = np.load(folder / "targets.npy").tolist()
        self.transform = transform

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.transform(self.convert(self.images[index])), self.labels[index]


def make_dataset(kind: str, folder: Path, as_pillow: bool) -> Any:
    module = transforms if as_pillow else v2
    crop = module.RandomResizedCrop(224) if kind == "JPEGs" else module.RandomCrop(32, padding=4)
    floats = transforms.ToTensor() if as_pillow else v2.ToDtype(torch.float32, scale=True)
    steps = [crop, module.RandomHorizontalFlip(), floats, module.Normalize(MEAN, STD, inplace=True)]
    if kind != "JPEGs":
        return Arrays(folder, as_pillow, module.Compose(steps))
    decode = datasets.folder.pil_loader if as_pillow else io.decode_image
    return datasets.ImageFolder(folder / "photos", module.Compose(steps), loader=decode)


def samples_per_s(dataset: Any, batch: int, workers: int, seconds: float) -> float:
    """Workers deliver in rounds, so the clock starts and stops at the end of one."""
    loader = DataLoader(dataset, batch, True, num_workers=workers, persistent_workers=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for _ in range(3 * workers):
        next(batches)
    started, samples = time.perf_counter(), 0
    while time.perf_counter() - started < seconds:
        samples += sum(len(next(batches)[1]) for _ in range(workers))
    return samples / (time.perf_counter() - started)


def main(kind: str, folder: str, batch: str, seconds: str, workers: str) -> None:
    speeds = {
        f"DataLoader, {name}": samples_per_s(
            make_dataset(kind, Path(folder), name == "Pillow"),
            int(batch),
            int(workers),
            float(seconds),
        )
        for name in ("Pillow", "tensors")
    }
    print(json.dumps(speeds))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Times lists of transforms beside torchvision's, on decoded images and one thread."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from parity.program import PROGRAM, Config
from parity.transform_jobs import make_images, run_jobs
from parity.transforms import build
from PIL import Image
from torchvision.transforms import v2

from .machine import describe_hardware, describe_versions

# Each starts from images of the size before its name. Conversion and Normalize follow them all.
PIPELINES = """
375x500 ImageNet training: [&cut {RandomResizedCrop: {size: 224}}, &flip RandomHorizontalFlip]
375x500 ImageNet evaluation: [Resize: {size: 256}, CenterCrop: {size: 224}]
375x500 Bicubic evaluation: [Resize: {size: 256, interpolation: bicubic}, CenterCrop: {size: 224}]
375x500 Colour jitter:
  [*cut, *flip, &jitter {ColorJitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1}}]
375x500 RandAugment: [*cut, *flip, RandAugment]
375x500 TrivialAugmentWide: [*cut, *flip, TrivialAugmentWide: {interpolation: bilinear}]
375x500 AugMix: [*cut, *flip, AugMix]
375x500 SimCLR: [*cut, *flip, *jitter, RandomGrayscale, GaussianBlur: {kernel_size: 23}]
224x224 Rotation: [RandomRotation: {degrees: 30}]
224x224 Bilinear affine: [RandomAffine: {degrees: 30, shear: 10, interpolation: bilinear}]
224x224 Elastic: [ElasticTransform]
224x224 Noise: [GaussianNoise]
32x32 CIFAR AutoAugment: [RandomCrop: {size: 32, padding: 4}, *flip, AutoAugment: {policy: cifar10}]
32x32 CIFAR enlarged: [Resize: {size: 224}]
"""
ENDING: list[Config] = [
    {"_target_": "ToImage"},
    {"_target_": "ToDtype", "dtype": "float32", "scale": True},
    {"_target_": "Normalize", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
]


def as_component(entry: Any) -> Config:
    if isinstance(entry, str):
        return {"_target_": entry}
    ((name, options),) = entry.items()
    return {"_target_": name, **options}


def time_ours(components: list[Config], images: Any, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "images.npy"), images)
        job = {"transform": components, "images": "images.npy", "seconds": seconds}
        (result,) = run_jobs([job], Path(folder))
    return float(result["seconds"])


def time_theirs(components: list[Config], images: list[Any], seconds: float) -> float:
    pipeline = v2.Compose([build(each) for each in components])
    try:
        pipeline(images[0])
    except ValueError:  # not for PIL images
        return float("inf")
    began, done = time.process_time(), 0
    while time.process_time() - began < seconds:
        pipeline(images[done % len(images)])
        done += 1
    return (time.process_time() - began) / done


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench transforms", description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each figure (1)")
    seconds = parser.parse_args(words).seconds
    torch.set_num_threads(1)
    print("| Microseconds an image | Source | explaunch | On tensors | On PIL images | Ratio |")
    print("|---|---|--:|--:|--:|--:|")
    for title, entries in yaml.safe_load(PIPELINES).items():
        size, name = title.split(" ", 1)
        components = [*map(as_component, entries), *ENDING]
        height, width = map(int, size.split("x"))
        images = make_images(8, height, width)
        tensors = [torch.from_numpy(each).permute(2, 0, 1) for each in images]
        ours = time_ours(components, images, seconds)
        theirs = [
            time_theirs(components, inputs, seconds)
            for inputs in (tensors, [Image.fromarray(each) for each in images])
        ]
        figures = [f"{each * 1e6:,.0f}".replace("inf", "") for each in (ours, *theirs)]
        print(
            f"| {name} | {size} | {' | '.join(figures)} | {min(theirs) / ours:.1f}x |", flush=True
        )
    print("\n- explaunch's figure includes the fused tail, run here on the host")
    print(f"- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch', 'torchvision', 'pillow'])}")

"""Times the data loader beside PyTorch's DataLoader, and its start-up at ten times the data."""

import argparse
import io
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from .contenders import PROGRAM, steady_speed
from .machine import count_cores, describe_hardware, describe_versions
from .process import Observation, observe

PEER = Path(__file__).with_name("loading_peer.py")
# A child starts with its parent's peak memory, so a small process has to do the measuring.
REPORT_PEAK = (
    "import os, resource, sys; status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024); sys.exit(status)"
)
PHOTOS, CLASSES = 32, 10
NORMALIZE = {"_target_": "Normalize", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
TAIL = ["RandomHorizontalFlip", NORMALIZE]


def make_photo(seed: int) -> bytes:
    """As large as ImageNet's usual JPEG, 500 x 375 and about 110 kB, with detail at every scale."""
    random = np.random.default_rng(seed)
    pixels = np.full((375, 500, 3), 128.0)
    for size in (4, 16, 64, 256, 512):
        grain = random.normal(128, 18, (size, size, 1)) + random.normal(0, 6, (size, size, 3))
        layer = Image.fromarray(grain.clip(0, 255).astype(np.uint8))
        pixels += np.asarray(layer.resize((500, 375), Image.Resampling.BICUBIC)) - 128.0
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=91)
    return file.getvalue()


def make_folder(root: Path, count: int) -> dict[str, Any]:
    """Hard links, so that a large folder takes no room."""
    for label in range(CLASSES):
        (root / str(label)).mkdir(parents=True)
    paths = [root / str(index % CLASSES) / f"n01440764_{index}.JPEG" for index in range(count)]
    for index, path in enumerate(paths):
        if index < PHOTOS:
            path.write_bytes(make_photo(index))
        else:
            os.link(paths[index % PHOTOS], path)
    crop = {"_target_": "RandomResizedCrop", "size": 224}
    return {"_target_": "ImageFolder", "root": str(root), "transform": [crop, *TAIL]}


def make_arrays(folder: Path, count: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    paths = {name: str(folder / f"{name}.npy") for name in ("inputs", "targets")}
    np.save(paths["inputs"], random.integers(0, 256, (count, 3, 32, 32), np.uint8))
    np.save(paths["targets"], random.integers(0, CLASSES, count))
    crop = {"_target_": "RandomCrop", "size": 32, "padding": 4}
    return {"_target_": "TensorDataset", **paths, "transform": [crop, *TAIL]}


def train(loader: dict[str, Any], steps: int) -> tuple[Observation, list[dict[str, Any]]]:
    """The smallest model that reads every value of a batch. PyTorch's side runs none."""
    pool = {"_target_": "AdaptiveAvgPool2d", "output_size": 1}
    layers = [pool, "Flatten", {"_target_": "Linear", "out_features": CLASSES}]
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "output_dir": f"{folder}/run",
            "task": "Classification",
            "datamodule": {"train": loader},
            "model": {"_target_": "Sequential", "layers": layers},
            "optimizer": {"_target_": "SGD", "lr": 0.01},
            "trainer": {
                "accelerator": "cpu",
                "max_steps": steps,
                "log_every_n_steps": max(1, steps // 8),
            },
        }
        Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-S", "-c", REPORT_PEAK, str(PROGRAM), f"{folder}/config.yaml"]
        observation = observe(command, {"XDG_CACHE_HOME": folder})
        lines = Path(folder, "run/metrics.jsonl").read_text().splitlines()
    return observation, [json.loads(line) for line in lines]


def time_peer(kind: str, folder: Path, batch: int, seconds: float) -> dict[str, float]:
    command = [sys.executable, str(PEER), kind, str(folder), str(batch), str(seconds)]
    speeds: dict[str, float] = json.loads(observe([*command, str(count_cores())], {}).lines[-1])
    return speeds


def compare(
    kind: str, folder: Path, loaders: dict[str, dict[str, Any]], steps: int, repeats: int
) -> list[str]:
    """Takes turns, and holds each of ours against the fastest of PyTorch's pipelines."""
    ours: dict[str, list[float]] = {name: [] for name in loaders}
    theirs: dict[str, list[float]] = {}
    batch = next(iter(loaders.values()))["batch_size"]
    for _ in range(repeats):
        for name, loader in loaders.items():
            ours[name].append(steady_speed(train(loader, steps)[1]))
        for name, speed in time_peer(kind, folder, batch, 1.5).items():
            theirs.setdefault(name, []).append(speed)
    best = max(map(statistics.median, theirs.values()))
    return [
        f"| {kind} | {name} | {statistics.median(speeds):,.0f} "
        f"| {statistics.median(speeds) / best:.2f}x |"
        for name, speeds in (ours | theirs).items()
    ]


def compare_loaders(folder: Path, repeats: int) -> list[str]:
    cores = count_cores()
    photos = {"dataset": make_folder(folder / "photos", 4096 * cores), "batch_size": 64}
    arrays = {"dataset": make_arrays(folder, 50000), "batch_size": 128}
    on_photos = {
        "explaunch": photos,
        "explaunch, scaled_decoding": photos | {"scaled_decoding": True},
    }
    on_arrays = {"explaunch": arrays, "explaunch, stream": arrays | {"stream": True}}
    return [
        "| Data | Loader | Samples/s | Against PyTorch's best |",
        "|---|---|--:|--:|",
        *compare("JPEGs", folder, on_photos, 32 * cores, repeats),
        *compare("arrays", folder, on_arrays, 800 * cores, repeats),
    ]


def measure_growth(folder: Path, images: int, repeats: int) -> list[str]:
    lines = ["| Images | To step 1 (s) | Peak memory (MiB) |", "|--:|--:|--:|"]
    for count in (images // 100, images // 10, images):
        loader = {"dataset": make_folder(folder / str(count), count), "batch_size": 8}
        runs = [train(loader, 1)[0] for _ in range(repeats)]
        seconds = statistics.median(run.first_step_s or 0 for run in runs)
        lines.append(f"| {count:,} | {seconds:.2f} | {max(int(run.lines[-1]) for run in runs)} |")
    return lines


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench loading", description=__doc__)
    parser.add_argument("--images", type=int, default=200_000, help="of the largest tree (200000)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each contender (2)")
    arguments = parser.parse_args(words)
    with tempfile.TemporaryDirectory() as folder:
        print(*compare_loaders(Path(folder), arguments.repeats), "", sep="\n")
        print(*measure_growth(Path(folder), arguments.images, arguments.repeats), "", sep="\n")
    print(f"- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch', 'torchvision', 'pillow'])}")

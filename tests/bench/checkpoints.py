"""Measures the training time that a checkpoint costs, and the time to resume from one."""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import torch

from .contenders import PROGRAM
from .machine import describe_hardware, describe_versions
from .process import observe

WIDTH = 2048
INTERVAL = 60


def write_config(folder: Path, layers: int, device: str) -> Path:
    linear = {"_target_": "Linear", "out_features": WIDTH}
    data = {"_target_": "FakeData", "size": 512, "image_size": [2, 32, 32]}
    config = {
        "task": "Classification",
        "datamodule": {"train": {"dataset": data, "batch_size": 32}},
        "model": {"_target_": "Sequential", "layers": ["Flatten", *[linear, "Tanh"] * layers]},
        "optimizer": {"_target_": "AdamW", "lr": 1e-5},
        "trainer": {"accelerator": device, "log_every_n_steps": 1, "max_steps": 12},
    }
    path = folder / "config.yaml"
    path.write_text(json.dumps(config))
    return path


def step_ends(command: list[str], folder: Path) -> list[float]:
    observe([*command, f"output_dir={folder}"], {})
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["time"] for line in lines]


def seconds_lost(ends: list[float], period: int) -> list[float]:
    """For each save: the half period after it, against the half period before it."""
    half = period // 2
    return [
        ends[save + half] - 2 * ends[save] + ends[save - half]
        for save in range(period - 1, len(ends) - half, period)
    ]


def pytorch_seconds(layers: int, path: Path, device: str) -> tuple[float, float]:
    """Saves durably, as the fit loop would have to, and loads."""
    model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(layers))).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.ones(1, WIDTH, device=device)).sum().backward()
    optimizer.step()
    started = time.perf_counter()
    with path.open("wb") as file:
        torch.save([model.state_dict(), optimizer.state_dict()], file)
        file.flush()
        os.fsync(file.fileno())
    saved = time.perf_counter()
    for owner, state in zip((model, optimizer), torch.load(path), strict=True):
        owner.load_state_dict(state)
    return saved - started, time.perf_counter() - saved


def measure(layers: int, arguments: argparse.Namespace, folder: Path) -> str:
    command = [str(PROGRAM), str(write_config(folder, layers, arguments.device))]
    command.append(f"trainer.devices={arguments.ranks}")
    trial = step_ends(command, folder / "trial")
    size = (folder / "trial/checkpoints/step-12.safetensors").stat().st_size
    # Each write must end within half a period, so that all that it costs is counted.
    period = 2 * round((0.5 + size / 4e8) / ((trial[-1] - trial[1]) / 10))
    saving = [f"trainer.checkpoint_every_n_steps={period}"]
    saving.append(f"trainer.max_steps={period * arguments.saves + period // 2}")
    lost = seconds_lost(step_ends([*command, *saving], folder / "saving"), period)
    resumed = step_ends([*command, "trainer.max_steps=13"], folder / "trial")[-1]
    peer_save, peer_load = pytorch_seconds(layers, folder / "peer.pt", arguments.device)
    typical = statistics.median(lost)
    return (
        f"| {layers * WIDTH * (WIDTH + 1) / 1e6:.0f}M | {size / 2**20:,.0f} | {typical:.3f} "
        f"| {lost[0]:.3f} | {typical / INTERVAL:.2%} | {peer_save:.3f} | {resumed:.3f} "
        f"| {peer_load:.3f} |"
    )


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench checkpoints", description=__doc__)
    parser.add_argument("--layers", type=int, nargs="+", default=[3, 30], help="of 4M each (3 30)")
    parser.add_argument("--saves", type=int, default=5, help="(5)")
    parser.add_argument("--ranks", type=int, default=1, help="(1)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args(words)
    print(
        f"| Parameters | MiB | Seconds lost to a save | To the first | Share of {INTERVAL} s "
        "| `torch.save` | Command to first resumed step | `torch.load` |\n" + "|--:" * 8 + "|"
    )
    for layers in arguments.layers:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(layers, arguments, Path(folder)), flush=True)
    print(f"\n- Settings: AdamW, {arguments.ranks} ranks, the median of {arguments.saves} saves")
    print(f"- Hardware: {describe_hardware(arguments.device)}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch'])}")

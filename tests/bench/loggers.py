"""Times mlp.yaml without loggers and with them, in turns."""

import argparse
import importlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from .contenders import PROGRAM, ROOT
from .machine import describe_hardware, describe_versions
from .process import CommandError, observe


def measure(loggers: dict[str, object], settings: list[str]) -> tuple[float, float]:
    """Seconds from the launch to the last row, and from the command to its exit."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(PROGRAM), str(ROOT / "configs/mlp.yaml"), f"output_dir={folder}", *settings]
        started = time.perf_counter()
        lines = observe([*command, f"logger={json.dumps(loggers)}"], {}).lines
        whole = time.perf_counter() - started
        if failures := [line for line in lines if "warning: the logger" in line]:
            raise CommandError("\n".join(failures))
        last = Path(folder, "metrics.jsonl").read_text().splitlines()[-1]
        return json.loads(last)["time"], whole


def compare(uri: str, arguments: argparse.Namespace) -> None:
    native: dict[str, object] = {"csv": "CSVLogger", "tensorboard": "TensorBoardLogger"}
    native["mlflow"] = {"_target_": "MLFlowLogger", "tracking_uri": uri}
    wandb = {"_target_": "WandbLogger", "offline": True, "python": sys.executable}
    choices = {"None": {}, "CSV, TensorBoard, MLflow": native, "All": native | {"wandb": wandb}}
    settings = [f"trainer.accelerator={arguments.device}", f"trainer.max_epochs={arguments.epochs}"]
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in choices}
    for repeat in range(arguments.repeats):
        for name in list(choices)[:: -1 if repeat % 2 else 1]:
            times[name].append(measure(choices[name], settings))
    print("| Loggers | Seconds to train (range) | Slower | Seconds to exit | Slower |")
    print("|---|--:|--:|--:|--:|")
    medians = {k: [statistics.median(x) for x in zip(*v, strict=True)] for k, v in times.items()}
    for name, (training, whole) in medians.items():
        print(
            f"| {name} | {training:.3f} ({min(times[name])[0]:.3f} to {max(times[name])[0]:.3f}) "
            f"| {training / medians['None'][0] - 1:+.1%} "
            f"| {whole:.3f} | {whole / medians['None'][1] - 1:+.1%} |"
        )


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench loggers", description=__doc__)
    parser.add_argument("--epochs", type=int, default=5, help="(5, as in mlp.yaml)")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each choice (5)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--mlflow", help="a server's URI (a mock, so as not to time a server too)")
    arguments = parser.parse_args(words)
    if min(arguments.epochs, arguments.repeats) < 1:
        parser.error("--epochs and --repeats must be above 0")
    with importlib.import_module("e2e.mock_mlflow").MockMlflow() as mock:
        compare(arguments.mlflow or mock.uri, arguments)
    print(
        f"\n- Settings: {arguments.epochs} epochs, the median of {arguments.repeats} runs, "
        f"wandb offline, {'a real' if arguments.mlflow else 'a mock'} MLflow server"
    )
    print(f"- Hardware: {describe_hardware(arguments.device)}")
    print(f"- Versions: {describe_versions(PROGRAM, ['wandb'])}")

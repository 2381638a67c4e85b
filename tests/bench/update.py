"""Times each element-wise update alone, beside the memory's bandwidth and PyTorch's optimizer."""

import argparse
import inspect
import json
import time
from collections.abc import Callable
from typing import Any

import torch

from .contenders import PROGRAM, STYLES
from .machine import count_cores, describe_hardware
from .process import observe
from .report import table

WIDTH = 2048
SPELLS = 10  # of each timing, whose best counts, as in time_update.c
OPTIMIZERS: dict[str, dict[str, Any]] = {
    "AdamW": {"_target_": "AdamW"},
    "AdamW, two groups": {"_target_": "AdamW", "params": [{"ndim": 1, "weight_decay": 0}]},
    "SGD with momentum": {"_target_": "SGD", "momentum": 0.9},
    **{
        name: {"_target_": name}
        for name in ("Adadelta", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam", "RMSprop", "Rprop")
    },
}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench update", description=__doc__)
    parser.add_argument("--device", choices=STYLES, default="cpu")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--layers", type=int, default=24, help="of 4.2M parameters each (24)")
    parser.add_argument("--threads", type=int, default=count_cores(), help="(one for each core)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each timing (0.5)")
    parser.add_argument("--optimizers", nargs="+", choices=OPTIMIZERS, default=list(OPTIMIZERS))
    arguments = parser.parse_args(words)
    if min(arguments.layers, arguments.threads, arguments.seconds) <= 0:
        parser.error("--layers, --threads and --seconds must be above 0")
    return arguments


def time_each(work: Callable[[], object], arguments: argparse.Namespace) -> float:
    device = torch.get_device_module(arguments.device)
    work()
    device.synchronize()
    spells = []
    for _ in range(SPELLS):
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < arguments.seconds / SPELLS:
            work()
            count += 1
        device.synchronize()
        spells.append((time.perf_counter() - start) / count)
    return min(spells)


def measure_bandwidth(arguments: argparse.Namespace) -> float:
    """Bytes read and written in a second, by the best of three streaming loops."""
    a, b = torch.ones(2, arguments.layers * WIDTH**2, device=arguments.device)
    loops = (2, lambda: a.copy_(b)), (2, lambda: a.mul_(1)), (3, lambda: a.add_(b))
    return max(streams * a.nbytes / time_each(loop, arguments) for streams, loop in loops)


def time_pytorch(config: dict[str, Any], arguments: argparse.Namespace) -> float:
    """Fused where PyTorch has that, and otherwise in its default form."""
    shapes = [(WIDTH, WIDTH), (WIDTH,)] * arguments.layers
    weights = [torch.full(shape, 0.01, device=arguments.device) for shape in shapes]
    for weight in weights:
        weight.grad = weight.clone()
    kind = getattr(torch.optim, config["_target_"])
    accepted = inspect.signature(kind).parameters.keys() - {"params"}
    options = {key: value for key, value in {**config, "fused": True}.items() if key in accepted}
    return time_each(kind(weights, **options).step, arguments)


def compare(name: str, arguments: argparse.Namespace) -> list[str]:
    """Measures the bandwidth anew, so that a slow spell of the machine hits both figures."""
    bandwidth = measure_bandwidth(arguments)
    sizes = arguments.layers, WIDTH, arguments.seconds
    settings = arguments.device, arguments.threads, arguments.precision, *sizes
    command = PROGRAM.with_name("time_update"), *settings, json.dumps(OPTIMIZERS[name])
    parameters, moved, seconds = map(float, observe(list(map(str, command)), {}).lines[-1].split())
    theirs = time_pytorch(OPTIMIZERS[name], arguments)
    return [
        name,
        f"{moved / parameters:.0f}",
        f"{seconds * 1e3:.2f}",
        f"{moved / seconds / 1e9:.1f}",
        f"{bandwidth / 1e9:.1f}",
        f"{moved / seconds / bandwidth:.0%}",
        f"{theirs * 1e3:.2f}",
    ]


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    torch.set_num_threads(arguments.threads)
    heads = ["Optimizer", "Bytes a parameter", "ms", "GB/s", "Memory's", "Share", "PyTorch's ms"]
    print(table(heads, [compare(name, arguments) for name in arguments.optimizers]))
    print(
        f"\n{arguments.layers * (WIDTH + 1) * WIDTH:,} parameters, {arguments.precision}, "
        f"on {describe_hardware(arguments.device)}"
    )

"""Times explaunch and PyTorch processes that stay (peer_server.py), in turns."""

import json
import shlex
import socket
import statistics
import subprocess
import sys
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self, TypeVar

from .contenders import Trial, count_steps, time_explaunch
from .machine import Layout
from .process import CommandError

Key = TypeVar("Key", bound=Hashable)
Timer = Callable[[], float]  # gives samples a second


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Peer:
    """It sleeps between calls, so several may wait beside the one that is timed."""

    def __init__(self, layout: Layout, *options: str, preload: str | None = None) -> None:
        self.layout = layout
        settings = [f"MASTER_PORT={free_port()}"]
        settings += [f"OMP_NUM_THREADS={layout.threads}"] if layout.threads else []
        settings += [f"LD_PRELOAD={preload}"] if preload else []
        # A site may hold OpenBLAS to an older processor's kernels, which would slow the peer.
        unset = ["-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE"] if preload else []
        server = [
            "env",
            *unset,
            *settings,
            sys.executable,
            "-m",
            f"{__package__}.peer_server",
            *options,
        ]
        self.command = layout.launch(server, "--bind-to", "core")
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __enter__(self) -> Self:
        self.answer()  # that it has started
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def answer(self) -> Any:
        lines = []
        for line in self.process.stdout or ():
            if line.startswith("answer "):
                return json.loads(line.removeprefix("answer "))
            lines.append(line.rstrip())
        raise CommandError("\n".join([f"{shlex.join(self.command)} failed:", *lines[-30:]]))

    def ask(self, call: str, **arguments: object) -> Any:
        print(json.dumps({"call": call, **arguments}), file=self.process.stdin, flush=True)
        return self.answer()

    def timer(self, trial: Trial, style: str, **more: object) -> Timer:
        names = "workload", "batch", "device", "precision", "seconds"
        settings = {name: getattr(trial, name) for name in names}
        return lambda: float(self.ask("samples_per_s", style=style, **settings, **more))


def explaunch_timer(trial: Trial, layout: Layout) -> Timer:
    steps = count_steps(trial, layout)
    return lambda: time_explaunch(trial, layout, steps)[1]


def median_speeds(title: str, timers: Mapping[Key, Timer], repeats: int) -> dict[Key, float]:
    """Every timer runs once in each round, so that a slow spell of the machine hits all."""
    speeds: dict[Key, list[float]] = {key: [] for key in timers}
    for _ in range(repeats):
        for key, timer in timers.items():
            speeds[key].append(timer())
    for key, values in speeds.items():
        listed = "; ".join(f"{value:,.1f}" for value in values)
        print(f"{title}, {key}: {listed} samples/s", file=sys.stderr)
    return {key: statistics.median(values) for key, values in speeds.items()}

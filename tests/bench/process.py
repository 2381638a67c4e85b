"""Runs a command, and watches its start-up and memory from outside."""

import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Both sides print this as soon as their first step is done.
FIRST_STEP = re.compile(r"\bstep 1\b")


class CommandError(Exception):
    """The message holds the command, and the end of its output."""


@dataclass(frozen=True)
class Observation:
    lines: list[str]
    first_step_s: float | None
    host_mib: float  # peak resident memory of the largest process


def observe(command: list[str], environment: dict[str, str]) -> Observation:
    lines, first_step = [], None
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout or ():
            if first_step is None and FIRST_STEP.search(line):
                first_step = time.perf_counter() - started
            lines.append(line.rstrip())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise CommandError("\n".join([f"{shlex.join(command)} failed:", *lines[-20:]]))
    return Observation(lines, first_step, usage.ru_maxrss / 1024)


def query_gpus(field: str) -> list[str]:
    """One value for each GPU that CUDA would use."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        command.append(f"--id={visible}")
    return subprocess.check_output(command, text=True).splitlines()


@contextmanager
def watching_gpu_memory(device: str) -> Iterator[list[float]]:
    """Collects the MiB taken since the start, on all GPUs together, CUDA's own included."""
    if device != "cuda":
        yield []
        return
    before = sum(map(float, query_gpus("memory.used")))
    readings = [0.0]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            readings.append(sum(map(float, query_gpus("memory.used"))) - before)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()

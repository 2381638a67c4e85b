"""What the benchmark runs on: rank layouts, hardware and versions."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from .process import query_gpus


@dataclass(frozen=True)
class Layout:
    ranks: int
    threads: int | None = None  # of each rank, on the CPU

    def __str__(self) -> str:
        ranks = f"{self.ranks} rank{'s' * (self.ranks > 1)}"
        return (
            f"{ranks} of {self.threads} thread{'s' * (self.threads > 1)}" if self.threads else ranks
        )

    def launch(self, command: list[str], *mpirun_options: str) -> list[str]:
        if self.ranks == 1:
            return command
        return ["mpirun", "--allow-run-as-root", "-np", str(self.ranks), *mpirun_options, *command]


def processor_has(word: str) -> bool:
    return word in Path("/proc/cpuinfo").read_text().split()


def count_cores() -> int:
    """Physical cores that this process may use."""
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({Path(siblings.format(cpu)).read_text() for cpu in os.sched_getaffinity(0)})


def layouts(device: str) -> list[Layout]:
    """One rank, and one rank for each core or GPU."""
    if device == "cpu":
        return list(dict.fromkeys([Layout(1, count_cores()), Layout(count_cores(), 1)]))
    return list(dict.fromkeys([Layout(1), Layout(len(query_gpus("name")))]))


def describe_hardware(device: str) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    parts = [f"{count_cores()} cores of {names[0] if names else platform.machine()}"]
    parts.append(f"{memory:.0f} GiB of memory")
    if device == "cuda":
        gpus = query_gpus("name")
        parts.append(f"{len(gpus)} x {gpus[0]}, driver {query_gpus('driver_version')[0]}")
    return "; ".join(parts)


def describe_versions(program: Path, packages: list[str]) -> str:
    commands = [str(program), "--version"], ["mpirun", "--version"]
    parts = [subprocess.check_output(command, text=True).splitlines()[0] for command in commands]
    parts += [f"{package} {version(package)}" for package in packages]
    return "; ".join([*parts, f"Python {platform.python_version()}"])

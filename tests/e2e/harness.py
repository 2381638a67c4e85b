"""Starts the real program in a scratch folder, and reads what it leaves behind."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EXPLAUNCH", ROOT / "build" / "explaunch")).resolve()
TIMEOUT = 360 if "SANITIZER_REPORTS" in os.environ else 120
ERROR_PREFIX = "explaunch: error: "
ENDLESS = ("trainer.max_epochs=null", "trainer.max_steps=4000000000")

# Tests start more ranks than there are cores, so waiting must not spin.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMP_WAIT_POLICY": "passive",
    "HWLOC_COMPONENTS": "-gl",
    "TERM": "xterm",
}

Weights = dict[str, np.ndarray]


def read_safetensors(path: Path) -> Weights:
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    dtypes = {"F32": "<f4", "F64": "<f8", "I64": "<i8", "U8": "u1"}
    return {
        name: np.frombuffer(
            content[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]],
            dtypes[entry["dtype"]],
        ).reshape(entry["shape"])
        for name, entry in header.items()
    }


def distance(actual: Weights, expected: Weights) -> float:
    """The largest relative L2 error of any tensor."""
    assert {k: v.shape for k, v in actual.items()} == {k: v.shape for k, v in expected.items()}
    errors = [
        np.linalg.norm(actual[name] - value) / max(np.linalg.norm(value), 1e-3)
        for name, value in expected.items()
    ]
    return float(np.max(errors))


def wait_until(condition: Callable[[], object], seconds: float = TIMEOUT) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)


def compile_plugin(
    source: Path, library: Path, include: Path, *options: str, compiler: str = "cc"
) -> Path:
    command = [
        compiler,
        "-shared",
        "-fPIC",
        f"-I{include}",
        str(source),
        f"-o{library}",
        *options,
        "-lm",
    ]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    return library


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def succeeded(self) -> "Result":
        assert self.status == 0, self.stdout + self.stderr
        return self

    def failed(self, *phrases: str, status: int = 2) -> "Result":
        """Checks for exactly one error message, which holds every phrase."""
        assert self.status == status, self.stdout + self.stderr
        assert self.stderr.count(ERROR_PREFIX) == 1, self.stderr
        for phrase in phrases:
            assert phrase in self.stderr
        return self


@dataclass
class Run:
    """A run folder."""

    folder: Path

    @property
    def weights(self) -> Weights:
        return read_safetensors(self.folder / "model.safetensors")

    @property
    def hparams(self) -> dict[str, Any]:
        return json.loads((self.folder / "hparams.json").read_text())

    @property
    def rows(self) -> list[dict[str, Any]]:
        lines = (self.folder / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def column(self, metric: str, field: str | None = None) -> list[Any]:
        """A metric's values, or another field of the rows that hold it."""
        return [row[field or metric] for row in self.rows if metric in row]

    def files(self) -> dict[str, bytes]:
        paths = [path for path in self.folder.rglob("*") if path.is_file()]
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def wait_for_training(self, rows: int = 1) -> None:
        metrics = self.folder / "metrics.jsonl"
        wait_until(lambda: metrics.exists() and metrics.read_bytes().count(b"\n") >= rows)


class Job:
    """A started command. Its own session tells its processes from all others."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, **(pipes | options)
        )

    def processes(self) -> list[int]:
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.process.pid and state != "Z":
                    found.append(int(path.parent.name))
        return found

    def process_of_rank(self, rank: int) -> int:
        entry = f"OMPI_COMM_WORLD_RANK={rank}".encode()

        def matches() -> list[int]:
            found = []
            for pid in self.processes():
                with contextlib.suppress(OSError):
                    if entry in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                        found.append(pid)
            return found

        wait_until(matches)
        return matches()[0]

    def print_stacks(self) -> None:
        for pid in self.processes() if shutil.which("gdb") else ():
            command = ["gdb", "-batch", "-p", str(pid), "-ex", "thread apply all backtrace"]
            print(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT).stdout)

    def wait(self, timeout: float = TIMEOUT) -> Result:
        try:
            stdout, stderr = self.process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as expired:
            print(expired.stdout, expired.stderr, sep="\n")
            self.print_stacks()
            raise
        return Result(self.process.returncode, (stdout or b"").decode(), (stderr or b"").decode())

    def kill(self) -> None:
        if self.process.returncode is not None:
            return
        self.process.terminate()  # lets mpirun remove its shared memory
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=5)
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait(TIMEOUT)


class Workspace:
    """A working directory with a config.yaml, from which commands run on one kind of device."""

    def __init__(self, path: Path, device: str) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.device_overrides = [f"trainer.accelerator={device}", "trainer.share_gpu=true"]
        if device == "cuda":
            self.device_overrides.append("trainer.devices=1")
        self.jobs: list[Job] = []

    def edit(self, old: str, new: str) -> int:
        """Replaces text in the config, and returns the number of the line where it starts."""
        before, found, after = self.config.read_text().partition(old)
        assert found, old
        self.config.write_text(before + new + after)
        return before.count("\n") + 1

    def start_command(
        self, command: Sequence[object], env: Mapping[str, str] | None = None, **options: Any
    ) -> Job:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "SLURM_"))}
        cache = {"XDG_CACHE_HOME": str(self.path.with_name("cache"))}
        job = Job(
            [str(word) for word in command],
            cwd=self.path,
            env=inherited | ENVIRONMENT | cache | dict(env or {}),
            **options,
        )
        self.jobs.append(job)
        return job

    def start(
        self, *arguments: object, ranks: int = 1, mpirun: Sequence[str] = (), **options: Any
    ) -> Job:
        """Starts explaunch; under mpirun if there are several ranks, or options for it."""
        launcher = ["mpirun", "--oversubscribe", "-np", ranks, *mpirun]
        prefix = launcher if ranks > 1 or mpirun else []
        return self.start_command([*prefix, PROGRAM, *arguments], **options)

    def run(self, *arguments: object, **options: Any) -> Result:
        return self.start(*arguments, **options).wait()

    def start_training(self, *overrides: str, config: object = None, **options: Any) -> Job:
        return self.start(config or self.config.name, *self.device_overrides, *overrides, **options)

    def launch(self, *overrides: str, **options: Any) -> Result:
        """Runs the config as a user would, whatever comes of it."""
        return self.start_training(*overrides, **options).wait()

    def train(self, *overrides: str, **options: Any) -> Run:
        """Trains to the end in a folder of its own."""
        folder = self.path / f"run{len(self.jobs)}"
        self.launch(f"output_dir={folder}", *overrides, **options).succeeded()
        return Run(folder)

    def run_folders(self) -> list[Path]:
        return sorted(path for path in self.path.glob("runs/*/*") if not path.is_symlink())

"""Reads a run back through TensorBoard, MLflow and wandb. Nothing leaves loopback."""

import contextlib
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
import tensorboard_data_server
from harness import TIMEOUT, wait_until
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.data import grpc_provider
from tensorboard.plugins.hparams import metadata
from tracking import WANDB_STEP, Points, points
from wandb.proto.wandb_internal_pb2 import Record

NO_TELEMETRY = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "offline",
}
Scalars = list[tuple[str, int, float]]


def read_scalars(provider: Any) -> Scalars:
    runs = provider.read_scalars(
        RequestContext(), experiment_id="", plugin_name="scalars", downsample=10**6
    )
    series = [each for tags in runs.values() for each in tags.items()]
    return sorted((tag, point.step, point.value) for tag, values in series for point in values)


def read_session(provider: Any) -> tuple[dict[str, Any], int]:
    """The hyperparameters and the status, as the HParams page finds them."""
    runs = provider.list_tensors(RequestContext(), experiment_id="", plugin_name="hparams")
    (tags,) = runs.values()
    start = metadata.parse_session_start_info_plugin_data(
        tags[metadata.SESSION_START_INFO_TAG].plugin_content
    )
    end = metadata.parse_session_end_info_plugin_data(
        tags[metadata.SESSION_END_INFO_TAG].plugin_content
    )
    return {k: getattr(v, v.WhichOneof("kind")) for k, v in start.hparams.items()}, end.status


class PythonLoader:
    """TensorBoard with --load_fast=false, which keeps what it has read between looks."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        self.events = EventMultiplexer(tensor_size_guidance={"scalars": 0})

    def look(self) -> Any:
        self.events.AddRunsFromDirectory(self.folder).Reload()
        return MultiplexerDataProvider(self.events, self.folder)


@contextlib.contextmanager
def fast_loader(folder: Path, port_file: Path) -> Iterator[Any]:
    """TensorBoard's default, a server in Rust, which loads in the background."""
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", "--host=127.0.0.1"]
    command += ["--port=0", f"--port-file={port_file}", "--samples-per-plugin=scalars=all"]
    command += ["--checksum", "--reload=1", "--die-after-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        wait_until(lambda: port_file.exists() and port_file.read_text().endswith("\n"))
        address = f"127.0.0.1:{int(port_file.read_text())}"
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            yield grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))


class MlflowServer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.uri = f"http://127.0.0.1:{self.port}"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", "--workers=1"]
        command += [f"--port={self.port}", "--backend-store-uri=sqlite:///mlflow.db"]
        self.process = subprocess.Popen(
            command, cwd=self.folder, env=os.environ | NO_TELEMETRY, start_new_session=True
        )
        wait_until(self.is_up, 5 * TIMEOUT)

    def is_up(self) -> bool:
        assert self.process and self.process.poll() is None
        with contextlib.suppress(OSError):
            return bool(self.ask("experiments/search", max_results=1))
        return False

    def stop(self) -> None:
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process = None

    def ask(self, call: str, body: object = None, **query: object) -> Any:
        request = urllib.request.Request(
            f"{self.uri}/api/2.0/mlflow/{call}?{urllib.parse.urlencode(query)}",
            json.dumps(body).encode() if body else None,
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request, timeout=TIMEOUT) as reply:
            return json.load(reply)

    def runs(self, experiment: str, filter: str = "") -> list[dict[str, Any]]:
        known = self.ask("experiments/search", max_results=100)["experiments"]
        ids = [each["experiment_id"] for each in known if each["name"] == experiment]
        return list(
            self.ask("runs/search", {"experiment_ids": ids, "filter": filter}).get("runs", [])
        )

    def points(self, run: dict[str, Any]) -> Points:
        history = []
        for latest in run["data"]["metrics"]:
            query = {"run_id": run["info"]["run_id"], "metric_key": latest["key"]}
            history += self.ask("metrics/get-history", max_results=25000, **query)["metrics"]
        history.sort(key=lambda each: each["timestamp"])
        return {(each["key"], each["step"]): float(each["value"]) for each in history}


def read_wandb(path: Path) -> Iterator[Any]:
    """The records of a .wandb file, which are in pieces that never cross a block's end."""
    block, header, ends_record = 32768, 7, (1, 4)
    content, position, record = path.read_bytes(), header, b""
    while position + header <= len(content):
        if block - position % block < header:
            position += block - position % block
            continue
        _, length, kind = struct.unpack_from("<IHB", content, position)
        record += content[position + header : position + header + length]
        position += header + length
        if kind in ends_record and position <= len(content):
            yield Record.FromString(record)
            record = b""


def wandb_records(folder: Path, kind: str) -> list[Any]:
    paths = sorted(folder.glob("wandb/offline-run-*/*.wandb"))
    records = [record for path in paths for record in read_wandb(path)]
    return [getattr(record, kind) for record in records if record.HasField(kind)]


def wandb_values(items: Any) -> dict[str, Any]:
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def wandb_points(folder: Path) -> Points:
    return points((wandb_values(row.item) for row in wandb_records(folder, "history")), WANDB_STEP)

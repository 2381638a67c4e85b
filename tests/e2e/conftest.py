"""Fixtures: `workspace` runs on the CPU, and `training` once for each kind of device."""

import functools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "resuming")

from harness import PROGRAM, TIMEOUT, Workspace  # noqa: E402
from mock_mlflow import MockMlflow  # noqa: E402
from samples import CONFIG, make_split  # noqa: E402
from troubles import build_library  # noqa: E402


@functools.cache
def count_gpus():
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=TIMEOUT)
    return sum(line.startswith("GPU") for line in listing.stdout.splitlines())


@pytest.fixture
def gpus():
    if not count_gpus():
        pytest.skip("this machine has no GPU")
    if not PROGRAM.with_name("libexplaunch_cuda.so").exists():
        pytest.skip("explaunch was built without CUDA")
    return count_gpus()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpus")
    return request.param


@pytest.fixture(autouse=True)
def sanitizer_reports(request, monkeypatch):
    """Under ci/sanitize, a report from any process fails the test that started it."""
    if not (folder := os.environ.get("SANITIZER_REPORTS")):
        yield
        return
    prefix = re.sub(r"\W", "_", request.node.nodeid)[:200]
    for variable in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
        monkeypatch.setenv(variable, f"{os.environ[variable]} log_path={folder}/{prefix}")
    yield
    for report in Path(folder).glob(f"{prefix}.*"):
        assert b"\nSUMMARY: " not in report.read_bytes(), f"see {report.name} below"


def open_workspace(path, device):
    workspace = Workspace(path, device)
    workspace.config.write_text(CONFIG)
    make_split(path, "train", 37)
    make_split(path, "val", 21)
    yield workspace
    for job in workspace.jobs:
        job.kill()


@pytest.fixture
def workspace(tmp_path):
    yield from open_workspace(tmp_path, "cpu")


@pytest.fixture
def training(tmp_path, device):
    yield from open_workspace(tmp_path, device)


@pytest.fixture
def mlflow():
    with MockMlflow() as server:
        yield server


@pytest.fixture(scope="session")
def meddler(tmp_path_factory):
    """The override that loads tests/plugins/meddler.c."""
    return f"plugins=[{build_library('meddler', tmp_path_factory.mktemp('meddler'))}]"


@pytest.fixture(scope="session")
def troubles(tmp_path_factory):
    """The override that loads the plugin."""
    return f"plugins=[{build_library('troubles', tmp_path_factory.mktemp('troubles'))}]"


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized(reason): skips if the program has a sanitizer")


@functools.cache
def has_sanitizer():
    return bool(re.search(rb"__[at]san_init", PROGRAM.read_bytes()))


def pytest_runtest_setup(item):
    if (marker := item.get_closest_marker("unsanitized")) and has_sanitizer():
        pytest.skip(f"under a sanitizer, {marker.args[0]}")


def pytest_sessionstart(session):
    # In a background job SIGINT is ignored, and the programs under test would inherit that.
    # xdist's workers inherit the remedy, and may not be in their main thread here.
    if not hasattr(session.config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if not PROGRAM.exists():
        pytest.exit(f"{PROGRAM} is missing: run ci/build, or set EXPLAUNCH", returncode=2)


def pytest_terminal_summary(terminalreporter):
    """Points out the registered components that no test here names."""
    text = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    listing = subprocess.check_output([PROGRAM, "help"], text=True, timeout=TIMEOUT)
    groups = re.findall(
        r"^(?:dataset|transform|optimizer|scheduler):\n((?:  .*\n)+)", listing, re.M
    )
    names = [line.split()[0] for group in groups for line in group.splitlines()]
    if untested := [name for name in names if not re.search(rf"\b{name}\b", text)]:
        terminalreporter.write_line(f"No end-to-end test names {', '.join(untested)}", yellow=True)

"""One run is killed, resumed while its MLflow server goes down, and finished. All must agree."""

import contextlib
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from clients import (
    NO_TELEMETRY,
    MlflowServer,
    PythonLoader,
    fast_loader,
    read_scalars,
    read_session,
    wandb_points,
    wandb_records,
    wandb_values,
)
from harness import PROGRAM, ROOT, Run, Workspace, compile_plugin, wait_until
from resuming import saved_steps
from samples import CONFIG, make_split
from tensorboard.plugins.hparams import api_pb2
from tracking import csv_points, logger, points

SECRET = "hunter2-from-the-environment"
ENVIRONMENT = NO_TELEMETRY | {"PHRASE": SECRET, "WANDB_API_KEY": SECRET}
ODD_TAGS = {"a@1": "é" * 9000, "../x//": "odd", "note": "${oc.env:PHRASE}"}


def as_scalars(values):
    return sorted((name, step, float(np.float32(value))) for (name, step), value in values.items())


def steps_in_mlflow(server):
    runs = server.runs("config")
    return {each["step"] for run in runs for each in run["data"].get("metrics", [])}


@contextlib.contextmanager
def open_workspace(path, server):
    """Its config has every logger, and a gate that the tests may move."""
    workspace = Workspace(path, "cpu")
    source = ROOT / "tests/plugins/gate.c"
    plugin = compile_plugin(source, path / "gate.so", PROGRAM.parent / "include")
    workspace.config.write_text(f"{CONFIG}plugins: [{plugin}]\noutput_dir: out\n")
    workspace.device_overrides += [logger(label) for label in ("csv", "tensorboard", "wandb")]
    workspace.device_overrides.append(logger("mlflow", tracking_uri=server.uri, tags=ODD_TAGS))
    make_split(path, "train", 37)
    make_split(path, "val", 21)
    try:
        yield workspace
    finally:
        for job in workspace.jobs:
            job.kill()


def gate(step):
    """Training waits after that step until there is a file called `open`."""
    return f"callbacks.gate={{_target_: Gate, step: {step}}}"


def has_step(provider, step):
    return any(each == step for _, each, _ in read_scalars(provider))


def tell_story(workspace, server, watchers):
    run = Run(workspace.path / "out")
    limits = "trainer.max_epochs=12", "trainer.checkpoint_every_n_steps=20"

    def start(every, until):
        job = workspace.start_training(
            *limits, f"trainer.log_every_n_steps={every}", gate(until), env=ENVIRONMENT
        )
        wait_until(lambda: until in steps_in_mlflow(server))
        return job

    # The trackers get rows from after the checkpoint, at steps that the next launch does not log.
    job = start(every=3, until=33)
    wait_until(lambda: saved_steps(run) == [20])
    wait_until(lambda: all(has_step(look(), 33) for look in watchers))
    wait_until(lambda: list(run.folder.glob("loggers/wandb/wandb/*/*.wandb")))
    job.process.kill()
    job.wait()
    wait_until(lambda: not job.processes())

    job = start(every=4, until=44)
    server.stop()
    (workspace.path / "open").touch()
    assert "the logger mlflow is behind" in job.wait().succeeded().stderr
    server.start()
    workspace.run(run.folder / "config.yaml", env=ENVIRONMENT).succeeded()
    return SimpleNamespace(run=run, server=server, watchers=watchers, points=points(run.rows))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def story(tmp_path_factory, server):
    path = tmp_path_factory.mktemp("story")
    with open_workspace(path, server) as workspace, fast_loader(path, path / "port") as fast:
        yield tell_story(workspace, server, [PythonLoader(path).look, lambda: fast])


def test_csv(story):
    assert csv_points(story.run) == story.points
    assert ("train/loss", 60) in story.points and ("train/loss", 33) not in story.points


def check_tensorboard(provider, story):
    assert read_scalars(provider) == as_scalars(story.points)
    parameters, status = read_session(provider)
    assert parameters["optimizer.lr"] == 0.1 and parameters["optimizer._target_"] == "SGD"
    assert parameters["optimizer.nesterov"] is False and "world_size" not in parameters
    assert status == api_pb2.STATUS_SUCCESS


def test_tensorboard_python_loader(story):
    check_tensorboard(PythonLoader(story.run.folder).look(), story)


def test_tensorboard_loaders_that_watched_it_all(story):
    for look in story.watchers:
        wait_until(lambda look=look: read_scalars(look()) == as_scalars(story.points))


def test_tensorboard_fast_loader(story, tmp_path):
    with fast_loader(story.run.folder, tmp_path / "port") as provider:
        wait_until(lambda: len(read_scalars(provider)) >= len(story.points))
        check_tensorboard(provider, story)


def test_mlflow(story):
    (run,) = story.server.runs("config")
    assert run["info"]["status"] == "FINISHED"
    assert story.points.items() <= story.server.points(run).items()
    params, tags = ({e["key"]: e["value"] for e in run["data"][k]} for k in ("params", "tags"))
    assert params["optimizer.lr"] == "0.1" and not params.keys() & {"world_size", "hosts"}
    assert (tags["world_size"], tags["trainer.log_every_n_steps"]) == ("1", "4")
    assert {"é" * 5000, "odd", "${oc.env:PHRASE}"} <= set(tags.values())
    assert story.server.runs("config", f"tags.explaunch_id = '{tags['explaunch_id']}'") == [run]


def test_wandb(story):
    folder = story.run.folder / "loggers/wandb"
    assert story.points.items() <= wandb_points(folder).items()
    runs = wandb_records(folder, "run")
    assert len({run.run_id for run in runs}) == 1
    assert wandb_values(runs[-1].config.update)["optimizer.lr"] == 0.1
    assert wandb_records(folder, "exit")[-1].exit_code == 0
    for kind in "output_raw", "stats", "files":
        assert not wandb_records(folder, kind)


def test_no_client_keeps_a_secret(story):
    database = (story.server.folder / "mlflow.db").read_bytes()
    assert not any(SECRET.encode() in each for each in [database, *story.run.files().values()])


def test_wandb_leaves_pandas_unimported(server, tmp_path):
    """To import it can take longer than a stopped run waits."""
    (tmp_path / "pandas.py").write_text("open('imported', 'w').close()\nDataFrame = set\n")
    with open_workspace(tmp_path, server) as workspace:
        workspace.launch("name=lean", env=ENVIRONMENT | {"PYTHONPATH": str(tmp_path)}).succeeded()
    assert wandb_records(tmp_path / "out/loggers/wandb", "exit")
    assert not (tmp_path / "imported").exists()


def test_stopped_and_then_failed(server, tmp_path):
    def statuses():
        (run,) = server.runs("ends")
        return run["info"]["status"], wandb_records(wandb, "exit")[-1].exit_code

    wandb = tmp_path / "out/loggers/wandb"
    with open_workspace(tmp_path, server) as workspace:
        job = workspace.start_training("name=ends", gate(2), env=ENVIRONMENT)
        wait_until(lambda: server.runs("ends") and list(wandb.glob("wandb/*/*.wandb")))
        job.process.send_signal(signal.SIGUSR1)
        (tmp_path / "open").touch()
        assert job.wait().status == 75
        assert statuses() == ("KILLED", 75) and wandb_records(wandb, "preempting")

        (tmp_path / "out/model.safetensors.partial").mkdir()
        workspace.launch("name=ends", env=ENVIRONMENT).failed("model.safetensors", status=1)
        assert statuses() == ("FAILED", 1)
    assert read_session(PythonLoader(tmp_path).look())[1] == api_pb2.STATUS_FAILURE

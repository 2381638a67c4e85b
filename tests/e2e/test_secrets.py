"""Values from the environment decide the run, and stay out of everything that it leaves."""

import json
import shutil

import pytest
from harness import Run

TOKEN = "s3cr3t-t0ken-Zq9"
RATE = "0.0731"


@pytest.fixture
def hidden(workspace):
    """The data's folder and the learning rate come from the environment, which is returned."""
    folder = workspace.path / TOKEN
    folder.mkdir()
    shutil.move(workspace.path / "train_x.npy", folder)
    workspace.edit("train_x.npy", '"${oc.env:DATA}/train_x.npy"')
    workspace.edit("lr: 0.1", "lr: ${oc.env:RATE,0.1}")
    return {"DATA": str(folder), "RATE": RATE}


@pytest.mark.parametrize("ranks", [1, 2])
def test_nothing_that_a_run_leaves_holds_a_value(workspace, hidden, ranks):
    result = workspace.launch("print_config=true", "logging=debug", env=hidden, ranks=ranks)
    run = Run(*workspace.run_folders())
    files = run.files() | {"console": (result.succeeded().stdout + result.stderr).encode()}
    assert [name for name, content in files.items() if TOKEN.encode() in content] == []
    with_rate = {name for name, content in files.items() if RATE.encode() in content}
    assert with_rate <= {"metrics.jsonl", "train.log", "console"}  # as the metric train/lr
    assert run.hparams["optimizer.lr"] == "${oc.env:RATE}"
    assert run.hparams["datamodule.train.dataset.inputs"] == "${oc.env:DATA}/train_x.npy"


def test_value_identifies_the_run_as_if_it_were_written(workspace, hidden):
    workspace.launch(env=hidden).succeeded()
    (first,) = workspace.run_folders()
    assert "already finished" in workspace.launch(f"optimizer.lr={RATE}", env=hidden).stdout
    changed = workspace.launch(env=hidden | {"RATE": "0.0732"}).succeeded()
    assert "optimizer.lr: was" in changed.stdout
    assert RATE not in changed.stdout
    shutil.rmtree(first)
    workspace.launch(f"optimizer.lr={RATE}", env=hidden).succeeded()
    assert json.loads((first / "run.json").read_text())["identity"]["optimizer.lr"] == float(RATE)
    assert "already finished" in workspace.launch(env=hidden).succeeded().stdout


def test_saved_config_runs_with_the_same_environment_only(workspace, hidden):
    saved = workspace.train(env=hidden).folder / "config.yaml"
    assert "already finished" in workspace.launch(config=saved, env=hidden).succeeded().stdout
    workspace.launch(config=saved, env={"DATA": hidden["DATA"]}).failed("environment has no RATE")
    workspace.launch(config=saved, env=hidden | {"RATE": "0.5"}).failed("another experiment")


def test_relative_path_and_name_from_the_environment(workspace, hidden):
    env = {"DATA": TOKEN, "NAME": "private"}
    workspace.launch("name=${oc.env:NAME}", env=env).succeeded()
    saved = workspace.run_folders()[0] / "config.yaml"
    assert f"{workspace.path}/${{oc.env:DATA}}/train_x.npy" in saved.read_text()
    assert "private" not in saved.read_text()
    assert "already finished" in workspace.launch(config=saved, env=env).succeeded().stdout


def test_saved_config_does_not_follow_a_variable_to_another_folder(workspace):
    workspace.launch("output_dir=job-${oc.env:JOB}", env={"JOB": "1234567"}).succeeded()
    saved = "job-1234567/config.yaml"
    workspace.launch(config=saved, env={"JOB": "1234568"}).failed("no longer leads to this run")
    result = workspace.launch("output_dir=job-1234567", config=saved).succeeded()
    assert "already finished" in result.stdout


def test_using_a_run_needs_only_the_variables_that_it_reads(workspace, hidden):
    run = workspace.train(env=hidden)
    metrics = json.loads(workspace.run("eval", run.folder).succeeded().stdout)
    assert metrics["val/loss"] == run.column("val/loss")[-1]
    assert (
        len(workspace.run("predict", run.folder, "val_x.npy").succeeded().stdout.splitlines()) == 21
    )


@pytest.mark.parametrize(
    "override, value",
    [
        ("optimizer.lr=${oc.env:X}", TOKEN),
        ("optimizer.lr=${oc.env:X}", "-731"),
        ("optimizer=${oc.env:X}", "Zq9"),
        ("optimizer=${oc.env:X}", "first-part.second-part"),
        ("trainer.precision=${oc.env:X}", TOKEN * 30),
        ("datamodule.val.dataset.inputs=/no/${oc.env:X}.npy", TOKEN),
        ("seed=${${oc.env:X}}", TOKEN),
    ],
)
def test_error_names_the_variable_and_not_its_value(workspace, override, value):
    result = workspace.launch(override, env={"X": value}).failed("${oc.env:X}")
    assert value[:10] not in result.stderr


def test_listed_variable_and_unused_default_are_recorded(workspace, hidden):
    assert workspace.train("record_env=[RATE]", env=hidden).hparams["optimizer.lr"] == float(RATE)
    assert workspace.train(env={"DATA": hidden["DATA"]}).hparams["optimizer.lr"] == 0.1

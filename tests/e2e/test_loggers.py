"""Loggers follow a run through every way that a launch can end, and never get in its way."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import harness
import pytest
import yaml
from harness import ENDLESS, PROGRAM, ROOT, TIMEOUT, Run, compile_plugin, wait_until
from resuming import STATEFUL, meddle, status
from tracking import (
    FAKE_WANDB,
    csv_points,
    logger,
    points,
    read_table,
    wandb_calls,
    wandb_points,
)

LONG = (*ENDLESS, "datamodule.val=null", "trainer.log_every_n_steps=500", "output_dir=out")


@pytest.fixture
def every_logger(mlflow, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", FAKE_WANDB["PYTHONPATH"])
    others = [logger(label) for label in ("csv", "tensorboard", "wandb")]
    return [*others, logger("mlflow", tracking_uri=mlflow.uri)]


@pytest.fixture
def out(workspace):
    return Run(workspace.path / "out")


def assert_all_agree(run, tracked):
    expected = points(run.rows)
    assert expected and csv_points(run) == expected
    # These two cannot take back what a resume has dropped.
    assert expected.items() <= tracked.points.items()
    assert expected.items() <= wandb_points(run).items()


def test_each_logger_gets_each_row_once(workspace, mlflow, every_logger):
    run = workspace.train(*every_logger, ranks=2)
    tracked = mlflow.only_run
    assert_all_agree(run, tracked)
    assert len(tracked.metrics) == len(points(run.rows))
    assert len(wandb_calls(run, "log")) == len(run.rows)
    assert (tracked.statuses, wandb_calls(run, "finish")) == (["RUNNING", "FINISHED"], [0])
    (init,) = wandb_calls(run, "init")
    assert (init["config"]["optimizer.lr"], dict(tracked.params)["optimizer.lr"]) == (0.1, "0.1")
    assert tracked.tags["world_size"] == "2" and "world_size" not in init["config"]
    assert wandb_calls(run, "summary")[0]["launch"]["world_size"] == 2
    assert init["name"] == tracked.name == f"config/{run.folder.name}"
    written = yaml.safe_load((run.folder / "loggers/csv/hparams.yaml").read_text())
    assert written == {k: v for k, v in run.hparams.items() if not k.startswith("logger")}


def test_stopped_killed_and_extended_run_is_one_run(workspace, mlflow, every_logger, meddler, out):
    command = (*STATEFUL, *every_logger, meddler, "output_dir=out")
    command += ("trainer.checkpoint_every_n_steps=4",)
    stop = meddle(event="batch", step=2, signal=signal.SIGUSR1)
    assert workspace.launch(*command, stop).status == 75
    assert mlflow.only_run.statuses == ["RUNNING", "KILLED"]
    assert (wandb_calls(out, "mark_preempting"), wandb_calls(out, "finish")) == ([None], [75])
    kill = meddle(event="batch", step=11, signal=signal.SIGKILL)
    assert workspace.launch(*command, kill).status == -signal.SIGKILL
    workspace.launch(*command, ranks=2).succeeded()
    assert_all_agree(out, mlflow.only_run)
    workspace.launch(*command, "trainer.max_steps=17").succeeded()
    tracked = mlflow.only_run
    assert_all_agree(out, tracked)
    assert tracked.statuses[-3:] == ["FINISHED", "RUNNING", "FINISHED"]
    assert len(tracked.params) == len(dict(tracked.params))
    assert (tracked.tags["trainer.max_steps"], tracked.tags["world_size"]) == ("17", "1")
    assert len({(init["id"], str(init["config"])) for init in wandb_calls(out, "init")}) == 1
    *earlier, newest = sorted(out.folder.glob("loggers/tensorboard/events.out.tfevents.*"))
    assert newest.read_bytes() and not any(path.read_bytes() for path in earlier)


def test_rows_replaced_in_a_launch_without_loggers_are_sent_again(
    workspace, mlflow, every_logger, out
):
    workspace.launch("output_dir=out", *every_logger).succeeded()
    shutil.rmtree(out.folder / "checkpoints")
    (out.folder / "model.safetensors").unlink()
    workspace.launch("output_dir=out").succeeded()
    assert "already finished" in workspace.launch("output_dir=out", *every_logger).stdout
    assert_all_agree(out, mlflow.only_run)


def test_branch_has_a_run_of_its_own(workspace, mlflow, every_logger):
    source = workspace.train(*every_logger)
    branch = workspace.train(*every_logger, f"resume={source.folder}", "trainer.max_epochs=3")
    for run, tracked in zip((source, branch), mlflow.runs.values(), strict=True):
        assert tracked.points == wandb_points(run) == points(run.rows)
    assert wandb_calls(source, "init")[0]["id"] != wandb_calls(branch, "init")[0]["id"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_diverged_run_is_failed(workspace, mlflow, every_logger, out, ranks):
    result = workspace.launch("output_dir=out", "optimizer.lr=1e30", *every_logger, ranks=ranks)
    result.failed("not finite", status=1)
    assert (mlflow.only_run.statuses[-1], wandb_calls(out, "finish")) == ("FAILED", [1])


def test_watchdog_closes_the_loggers(workspace, mlflow, every_logger, out):
    job = workspace.start_training(*LONG, *every_logger, "trainer.timeout=3", ranks=2)
    wait_until(lambda: wandb_calls(out, "log") and mlflow.runs and mlflow.only_run.metrics)
    os.kill(job.process_of_rank(1), signal.SIGSTOP)
    job.wait().failed("rank 1", status=1)
    assert (mlflow.only_run.statuses[-1], wandb_calls(out, "finish")) == ("FAILED", [1])


def test_bridge_closes_its_run_when_the_job_is_killed(workspace, every_logger, out):
    job = workspace.start_training(*LONG, *every_logger)
    wait_until(lambda: wandb_calls(out, "log"))
    job.process.kill()
    job.wait()
    wait_until(lambda: not job.processes())
    assert wandb_calls(out, "finish") == [1]


def test_sweep_has_a_run_for_each_trial(workspace, mlflow, every_logger):
    search = ["optimizer.lr=choice(0.1, 0.001)", "sweep={method: halving, reduction_factor: 2}"]
    settings = ["trainer.accelerator=cpu", "trainer.devices=1", "output_dir=sweep"]
    workspace.run("sweep", "config.yaml", *search, *settings, *every_logger).succeeded()
    ends = {"finished": "FINISHED", "stopped": "KILLED"}
    trials = [Run(folder) for folder in sorted(workspace.path.glob("sweep/trial-*"))]
    assert sorted(map(status, trials)) == sorted(ends)
    for run, tracked in zip(trials, mlflow.runs.values(), strict=True):
        assert_all_agree(run, tracked)
        assert tracked.statuses[-1] == ends[status(run)]


def test_hung_loggers_hold_up_neither_training_nor_the_others_nor_a_stop(
    workspace, mlflow, every_logger, out, tmp_path
):
    source = ROOT / "tests/plugins/journal.c"
    plugin = compile_plugin(source, tmp_path / "journal.so", PROGRAM.parent / "include")
    patient = [f"logger.{label}.close_timeout=9999" for label in ("mlflow", "wandb", "journal")]
    command = (*LONG, *every_logger, f"plugins=[{plugin}]", logger("journal"), *patient)
    mlflow.awake.clear()
    job = workspace.start_training(
        *command, "logger.journal.hangs=true", env={"WANDB_HANGS_IN": "log"}
    )
    wait_until(lambda: mlflow.requests and wandb_calls(out, "log"))
    table = out.folder / "loggers/csv/metrics.csv"
    wait_until(table.exists)
    size = table.stat().st_size
    wait_until(lambda: table.stat().st_size > size)
    job.process.send_signal(signal.SIGUSR1)
    result = job.wait()
    assert result.status == 75 and result.stderr.count("did not end in time") == 3
    assert csv_points(out) == points(out.rows) and not job.processes()

    mlflow.awake.set()
    assert workspace.launch(*command, "trainer.max_time=0.001").status == 75
    assert_all_agree(out, mlflow.only_run)
    lines = (out.folder / "loggers/journal/journal.txt").read_text().splitlines()
    journal = {(name, int(step)): float(value) for name, step, value in map(str.split, lines)}
    assert journal == points(out.rows)


def test_finished_run_catches_up_once(workspace, mlflow, every_logger, out):
    mlflow.refusal = 503
    result = workspace.launch("output_dir=out", *every_logger, env={"WANDB_FAILS_IN": "log"})
    assert result.succeeded().stderr.count(f"explaunch {out.folder}/config.yaml") == 2
    mlflow.refusal = None
    workspace.run(out.folder / "config.yaml").succeeded()
    assert_all_agree(out, mlflow.only_run)
    assert mlflow.only_run.statuses[-1] == "FINISHED"
    before = out.files(), len(mlflow.requests)
    workspace.run(out.folder / "config.yaml").succeeded()
    assert (out.files(), len(mlflow.requests)) == before


def test_loggers_are_no_part_of_the_identity_and_a_dev_run_has_none(
    workspace, mlflow, every_logger
):
    workspace.launch("debug=true", *every_logger).succeeded()
    assert not mlflow.requests and not (workspace.path / "runs").exists()
    workspace.launch().succeeded()
    assert "already finished" in workspace.launch(*every_logger).succeeded().stdout
    assert_all_agree(Run(*workspace.run_folders()), mlflow.only_run)


def test_secrets_reach_no_file_message_or_tracker(workspace, mlflow, every_logger, out):
    secrets = {"PHRASE": "hunter2-phrase", "WANDB_API_KEY": "hunter2-key"}
    secrets |= {"MLFLOW_TRACKING_TOKEN": "hunter2-token"}
    keys = ["name", "logger.csv.prefix", "logger.mlflow.run_name", "logger.mlflow.tags.note"]
    keys += ["logger.wandb.notes", "logger.wandb.name"]
    command = ["output_dir=out", *every_logger, *(f"{key}=${{oc.env:PHRASE}}" for key in keys)]
    mlflow.refusal = 401
    refused = workspace.launch(*command, env=secrets | {"WANDB_FAILS_IN": "init"}).succeeded()
    assert "HTTP 401" in refused.stderr and "the key $WANDB_API_KEY is wrong" in refused.stderr
    mlflow.refusal = None
    result = workspace.launch(*command, env=secrets).succeeded()
    assert mlflow.only_run.tags["note"] == "${oc.env:PHRASE}"
    sent = [body for _, _, body in mlflow.requests]
    assert "hunter2" not in str([refused, result, out.files(), sent])


def test_csv_columns_appear_over_time_and_text_stays_text(workspace):
    prefix = '=SUM(1,2)"\né'
    run = workspace.train(
        logger("csv", prefix=prefix),
        "trainer={max_steps: 1200, val_every_n_steps: 700, log_every_n_steps: 1}",
    )
    table = read_table(run.folder / "loggers/csv")
    assert [float(row["time"]) for row in table] == run.column("time")
    expected = {(f"'{prefix}-{name}", step): v for (name, step), v in points(run.rows).items()}
    assert points(table) == expected


@pytest.mark.parametrize(
    ("version", "names"), [(None, ["version_0", "version_1"]), (7, ["version_7", "version_7-2"])]
)
def test_runs_never_share_a_folder_under_save_dir(workspace, version, names):
    shared = logger("csv", save_dir="logs", name="mine", version=version)
    runs = [workspace.train(shared, f"seed={seed}") for seed in (0, 1)]
    workspace.launch(shared, f"output_dir={runs[0].folder}", "trainer.max_epochs=3").succeeded()
    folders = sorted(workspace.path.glob("logs/mine/*"))
    assert [folder.name for folder in folders] == names
    assert [points(read_table(each)) for each in folders] == [points(run.rows) for run in runs]


def test_logger_that_cannot_start_says_why(workspace, tmp_path):
    (tmp_path / "wandb.py").write_text("raise ModuleNotFoundError(name='wandb')")
    broken = [logger("wandb"), logger("csv", save_dir="config.yaml")]
    broken.append("logger.other={_target_: WandbLogger, python: /no/python}")
    result = workspace.launch(*broken, env={"PYTHONPATH": str(tmp_path)}).succeeded()
    for phrase in "has no wandb", "cannot run /no/python", "the logger csv is behind":
        assert phrase in result.stderr


def test_slow_import_of_wandb_is_hurried_at_the_end(workspace, tmp_path):
    fake = Path(FAKE_WANDB["PYTHONPATH"], "wandb.py").read_text()
    (tmp_path / "wandb.py").write_text(f"{fake}\nsum(range(10**6))\nimport colorsys\n")
    paced = logger("wandb", start_up_share=1e-6)
    run = workspace.train(paced, env={"PYTHONPATH": str(tmp_path)})
    assert wandb_points(run) == points(run.rows)


def test_moved_install_finds_its_helpers(workspace, mlflow, every_logger, tmp_path, monkeypatch):
    command = ["cmake", "--install", PROGRAM.parent, "--prefix", tmp_path / "first"]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    prefix = (tmp_path / "first").rename(tmp_path / "a prefix")
    monkeypatch.setattr(harness, "PROGRAM", prefix / "bin/explaunch")
    assert_all_agree(workspace.train(*every_logger), mlflow.only_run)
    assert "libcurl" not in subprocess.check_output(["ldd", PROGRAM], text=True)


@pytest.mark.parametrize(
    ("override", "phrase"),
    [
        ("logger=MLFlowLogger", "set MLFLOW_TRACKING_URI"),
        ("logger=CSVLoger", "CSVLogger"),
        (logger("mlflow", tracking_uri="file:./mlruns"), "run `mlflow server`"),
        (logger("mlflow", tracking_uri="http://me:a/b@127.0.0.1"), "%2F"),
        (logger("mlflow", tags=["a"]), "must be a mapping"),
        (logger("wandb", log_model=True), "not uploaded"),
        (logger("wandb", mode="online"), "offline is true"),
    ],
)
def test_bad_settings_are_refused_before_there_is_a_run(workspace, override, phrase):
    workspace.launch(override, env={"MLFLOW_TRACKING_URI": ""}).failed(phrase)
    assert not workspace.run_folders()

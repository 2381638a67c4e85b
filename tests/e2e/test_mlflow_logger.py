"""MLFlowLogger's limits, credentials and recoveries, against a mock server."""

import base64
import json
import shutil
import signal
import ssl
import subprocess

import pytest
from harness import ENDLESS, TIMEOUT, Run, wait_until
from mock_mlflow import MockMlflow
from tracking import logger, points

MLFLOW = logger("mlflow")
BASIC = "Basic " + base64.b64encode(b"me:hunter2/x").decode()


@pytest.fixture
def mlflow(mlflow, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow.uri)
    return mlflow


def test_names_values_and_requests_stay_within_the_limits(workspace, mlflow):
    tags = {f"tag{i}": "\t" * 9000 for i in range(150)} | {"a@1": "x", "a#1": "y", "../é//": "z"}
    workspace.config.write_text(
        workspace.config.read_text()
        + f"logger: {json.dumps({'_target_': 'MLFlowLogger', 'tags': tags, 'prefix': 'é' * 245})}"
    )
    run = workspace.train("trainer.max_epochs=120", "name=a&b = 'c'?")
    tracked = mlflow.only_run
    assert tracked.experiment == "a&b = 'c'?" and tracked.statuses[-1] == "FINISHED"
    assert sorted(tracked.points.values()) == sorted(points(run.rows).values())
    assert {"x", "y", "z"} <= set(tracked.tags.values()) and tracked.tags["tag149"] == "\t" * 5000


def test_value_that_is_not_finite_is_nan(workspace, mlflow):
    run = workspace.train()
    with (run.folder / "metrics.jsonl").open("a") as file:
        file.write('damaged\n{"step": 11, "val/loss": null}\n{"step": 12, "val/')
    workspace.launch(MLFLOW, f"output_dir={run.folder}").succeeded()
    assert mlflow.only_run.metrics[-1].items() >= {"step": 11, "value": "NaN"}.items()


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"TOKEN": "hunter2\n"}, "Bearer hunter2"),
        ({"TOKEN": "other", "USERNAME": "me", "PASSWORD": "hunter2/x"}, BASIC),
    ],
)
def test_credentials_from_the_environment(workspace, mlflow, variables, header):
    workspace.train(MLFLOW, env={f"MLFLOW_TRACKING_{k}": v for k, v in variables.items()})
    assert {authorization for _, authorization, _ in mlflow.requests} == {header}


def test_password_in_the_uri_is_used_and_never_stored(workspace, mlflow):
    mlflow.refusal = 403
    uri = mlflow.uri.replace("//", "//me:hunter2%2Fx@")
    result = workspace.launch(
        logger("mlflow", tracking_uri=uri), "print_config=true", "logging=debug", "output_dir=out"
    ).succeeded()
    assert {authorization for _, authorization, _ in mlflow.requests} == {BASIC}
    seen = str([result, Run(workspace.path / "out").files()])
    assert "HTTP 403" in seen and "hunter2" not in seen and BASIC not in seen


def test_requeued_job_takes_the_password_from_the_config_and_not_its_record(workspace, mlflow):
    uri = mlflow.uri.replace("//", "//me:hunter2%2Fx@")
    workspace.edit("task:", f"logger: {{_target_: MLFlowLogger, tracking_uri: '{uri}'}}\ntask:")
    limit, job = "trainer.max_time=${oc.env:LEFT}", {"EXPLAUNCH_JOB": "1"}
    assert workspace.launch(limit, env=job | {"LEFT": "0.001"}).status == 75
    (record,) = workspace.path.glob(".explaunch-job-*")
    assert "hunter2" not in record.read_text()
    mlflow.requests.clear()
    assert "requeued" in workspace.launch(limit, env=job | {"LEFT": "1000"}).succeeded().stdout
    assert {authorization for _, authorization, _ in mlflow.requests} == {BASIC}


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_variables(workspace, tmp_path):
    key, certificate, both = (tmp_path / name for name in ("key", "certificate", "both"))
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, timeout=TIMEOUT)
    both.write_text(key.read_text() + certificate.read_text())
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(both)
    tls.verify_mode = ssl.CERT_REQUIRED
    client, trusted = {"CLIENT_CERT_PATH": both}, {"SERVER_CERT_PATH": certificate}
    cases = [(client, 0), (trusted, 0), (client | trusted, 1), (client | {"INSECURE_TLS": 1}, 2)]
    with MockMlflow(tls) as server:
        for variables, runs in cases:
            env = {f"MLFLOW_TRACKING_{k}": str(v) for k, v in variables.items()}
            workspace.train(logger("mlflow", tracking_uri=server.uri), env=env)
            assert len(server.runs) == runs


def test_outage_is_made_up_for_in_the_same_launch(workspace, mlflow):
    run = Run(workspace.path / "out")
    settings = "datamodule.val=null", "trainer.log_every_n_steps=2000", "output_dir=out"
    job = workspace.start_training(*ENDLESS, *settings, MLFLOW)
    wait_until(lambda: mlflow.runs and mlflow.only_run.metrics)
    mlflow.refusal, requests = 503, len(mlflow.requests)
    wait_until(lambda: len(mlflow.requests) > requests + 2)
    mlflow.refusal, metrics = None, len(mlflow.only_run.metrics)
    wait_until(lambda: len(mlflow.only_run.metrics) > metrics)
    job.process.send_signal(signal.SIGTERM)
    result = job.wait()
    assert result.stderr.count("will try again later") == 1 and "works again" in result.stdout
    assert mlflow.only_run.points == points(run.rows)


@pytest.mark.parametrize("call", ["experiments/create", "runs/create", "runs/log-batch"])
def test_lost_answer_makes_no_second_run(workspace, mlflow, call):
    mlflow.loses_answer_to = call
    run = workspace.train(MLFLOW)
    assert mlflow.only_run.points == points(run.rows)


def test_server_that_lacks_the_run_gets_all_of_it(workspace, mlflow):
    run = workspace.train(MLFLOW)
    mlflow.runs.clear()
    workspace.launch(MLFLOW, f"output_dir={run.folder}", "trainer.max_epochs=3").succeeded()
    assert mlflow.only_run.points == points(run.rows) and mlflow.only_run.params


def test_setting_that_changes_becomes_a_tag(workspace, mlflow):
    run = workspace.train(MLFLOW)
    moved = shutil.copy(workspace.path / "train_x.npy", workspace.path / "moved.npy")
    key = "datamodule.train.dataset.inputs"
    more = f"output_dir={run.folder}", "trainer.max_epochs=3", f"{key}={moved}"
    workspace.launch(MLFLOW, *more).succeeded()
    assert dict(mlflow.only_run.params)[key].endswith("train_x.npy")
    assert mlflow.only_run.tags[key] == str(moved)


def test_experiment_and_run_from_the_environment(workspace, mlflow):
    workspace.train(MLFLOW, env={"MLFLOW_EXPERIMENT_NAME": "named"})
    (run_id,) = mlflow.runs
    other = workspace.train(MLFLOW, "seed=1", env={"MLFLOW_RUN_ID": run_id})
    assert mlflow.only_run.points == points(other.rows)
    workspace.train(MLFLOW, env={"MLFLOW_EXPERIMENT_ID": "0"})
    assert [run.experiment for run in mlflow.runs.values()] == ["named", "named"]

"""What a job keeps from launch to launch, and the PBS script. No scheduler runs here."""

import json
import os

import pytest
from harness import PROGRAM, ROOT, Run

FIRST = {"SLURM_JOB_ID": "41", "SLURM_JOB_END_TIME": "4000000000"}
REQUEUED = FIRST | {"SLURM_RESTART_COUNT": "1"}
BRIEF = "trainer.max_time=${oc.env:SECONDS_LEFT}"


def launch(workspace, job, *overrides, stops=False, **options):
    env = job | {"SECONDS_LEFT": "0.001" if stops else "1000"}
    result = workspace.launch(BRIEF, *overrides, env=env, **options)
    assert result.status == (75 if stops else 0), result.stderr
    return result


def records(workspace):
    return list(workspace.path.glob(".explaunch-job-*"))


def model(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize("change", ["edited", "removed"])
def test_requeued_job_keeps_the_config_that_it_started_with(workspace, change):
    expected = model(workspace.train(ranks=2).folder)
    launch(workspace, FIRST, stops=True, ranks=2)
    if change == "edited":
        workspace.edit("lr: 0.1", "lr: 0.5")
    else:
        workspace.config.unlink()
    result = launch(workspace, REQUEUED, ranks=2)
    assert "keeps the config" in result.stdout and "Continuing at step" in result.stdout
    (folder,) = workspace.run_folders()
    assert folder.parent.name == "config" and model(folder) == expected
    assert not records(workspace)


@pytest.mark.parametrize(
    "job, overrides",
    [(FIRST, ()), (REQUEUED | {"SLURM_JOB_ID": "42"}, ()), (REQUEUED, ("seed=0",))],
    ids=["not requeued", "another job", "another command"],
)
def test_any_other_launch_reads_the_edited_config(workspace, job, overrides):
    launch(workspace, FIRST, stops=True)
    workspace.edit("lr: 0.1", "lr: 0.5")
    launch(workspace, job, *overrides)
    rates = {Run(folder).hparams["optimizer.lr"] for folder in workspace.run_folders()}
    assert rates == {0.1, 0.5}


def test_resume_false_starts_afresh_only_in_the_first_launch(workspace):
    launch(workspace, {})
    launch(workspace, FIRST, "resume=false", stops=True)
    assert "Continuing at step" in launch(workspace, REQUEUED, "resume=false").stdout
    first, second = workspace.run_folders()
    assert model(first) == model(second)


def test_requeued_branch_keeps_its_folder_when_its_source_moves_on(workspace):
    branch = "resume=runs/config/latest", "trainer.max_epochs=4"
    launch(workspace, {})
    stopped = launch(workspace, FIRST, *branch, stops=True)
    folder = (workspace.path / "runs/config/latest").resolve()
    assert f"`explaunch {folder}/config.yaml` continues" in stopped.stdout + stopped.stderr
    launch(workspace, {}, "seed=1")
    assert f"from {folder}/" in launch(workspace, REQUEUED, *branch).stdout
    assert model(folder) == model(workspace.train("trainer.max_epochs=4").folder)


def test_environment_is_read_anew_and_never_stored(workspace):
    workspace.edit("train_x.npy", "'${oc.env:STAGED}'")
    for name in ("first-place.npy", "second-place.npy"):
        os.link(workspace.path / "train_x.npy", workspace.path / name)
    launch(workspace, FIRST | {"STAGED": "first-place.npy"}, stops=True)
    assert "first-place" not in records(workspace)[0].read_text()
    (workspace.path / "first-place.npy").unlink()
    assert "Continuing" in launch(workspace, REQUEUED | {"STAGED": "second-place.npy"}).stdout


def test_damaged_record_is_an_error_with_a_remedy(workspace):
    launch(workspace, FIRST, stops=True)
    (record,) = records(workspace)
    record.write_text(record.read_text()[:50])
    workspace.launch(BRIEF, env=REQUEUED).failed(record.name, "remove that file")


def test_record_of_an_earlier_version_is_read(workspace):
    launch(workspace, FIRST, stops=True)
    (record,) = records(workspace)
    record.write_text(json.dumps(json.loads(record.read_text())[0]["config"]))
    workspace.config.unlink()
    assert "Continuing at step" in launch(workspace, REQUEUED).stdout


@pytest.mark.parametrize("ranks", [1, 2])
def test_requeued_sweep_keeps_its_trials_and_its_folder(workspace, ranks):
    def sweep(job, seconds):
        overrides = "optimizer=choice(fast, slow)", "resume=false", "trainer.devices=1", BRIEF
        command = "sweep", "config.yaml", "trainer.accelerator=cpu", *overrides
        return workspace.run(*command, env=job | {"SECONDS_LEFT": seconds}, ranks=ranks)

    group = workspace.path / "optimizer"
    group.mkdir()
    (group / "fast.yaml").write_text("{_target_: SGD, lr: 'choice(0.1, 0.2)'}")
    (group / "slow.yaml").write_text("{_target_: Adam, lr: 0.001}")
    sweep({}, "1000").succeeded()
    assert sweep(FIRST, "0.001").status == 75
    (group / "slow.yaml").unlink()
    workspace.edit("max_epochs: 2", "max_epochs: 3")
    assert sweep(REQUEUED, "1000").succeeded().stdout.count("keeps the config") == 1
    whole, requeued = ((folder / "sweep.json").read_text() for folder in workspace.run_folders())
    assert requeued == whole and not records(workspace)


def run_pbs_job(workspace, number, **variables):
    """Runs the script as PBS would. Gives its status, and the variables of the next job."""
    stubs, submitted = workspace.path / "bin", workspace.path / f"after{number}"
    stubs.mkdir(exist_ok=True)
    (stubs / "qsub").write_text(
        f'#!/bin/bash\ntest -f "$3" && for name in ${{2//,/ }}; do echo "$name=${{!name}}"; done'
        f" >'{submitted}'\n"
    )
    (stubs / "qsub").chmod(0o755)
    (workspace.path / "nodes").write_text("localhost\nlocalhost\n")
    env = variables | {
        "PATH": f"{stubs}:{os.environ['PATH']}",
        "PBS_JOBID": f"{number}.server",
        "PBS_NODEFILE": str(workspace.path / "nodes"),
        "PBS_O_WORKDIR": str(workspace.path),
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    command = ["env", "--chdir=/", ROOT / "configs/pbs.sh"]
    status = workspace.start_command(command, env).wait().status
    lines = submitted.read_text().splitlines() if submitted.exists() else []
    return status, dict(line.split("=", 1) for line in lines)


def test_pbs_script_submits_itself_until_the_run_is_done(workspace):
    expected = model(workspace.train(ranks=2).folder)
    overrides = " ".join([*workspace.device_overrides, BRIEF])
    job = {"CONFIG": "config.yaml", "OVERRIDES": overrides, "EXPLAUNCH": str(PROGRAM)}
    status, second = run_pbs_job(workspace, 1, **job, SECONDS_LEFT="0.001")
    assert (status, second) == (75, job | {"EXPLAUNCH_JOB": "1.server"})
    workspace.edit("lr: 0.1", "lr: -1")
    assert run_pbs_job(workspace, 2, **second, SECONDS_LEFT="1000") == (0, {})
    assert [model(folder) for folder in workspace.run_folders()] == [expected]
    assert run_pbs_job(workspace, 3, **job, SECONDS_LEFT="1000") == (2, {})

"""Going on from a run that has finished: in its own folder, or in a new one."""

import shutil
import signal

import pytest
from harness import Run, distance
from resuming import KEEP_ALL, STATEFUL, assert_same_run, checkpoint, meddle, results, status
from samples import layers, linear, make_split


@pytest.mark.parametrize("first", [0, 7, 10])
def test_higher_limit_extends_as_if_the_run_had_never_ended(training, first):
    run = training.train(*STATEFUL, f"trainer.max_steps={first}")
    training.launch("trainer.max_steps=12", config=run.folder / "config.yaml").succeeded()
    assert_same_run(run, training.train(*STATEFUL))
    assert "already finished" in training.launch(config=run.folder / "config.yaml").stdout


def test_run_that_a_callback_ended_says_why_it_is_not_extended(workspace):
    run = workspace.train("callbacks={_target_: EarlyStopping, stopping_threshold: 100}")
    rows = results(run)
    result = workspace.launch("trainer.max_epochs=9", config=run.folder / "config.yaml")
    assert f"resume={run.folder}" in result.succeeded().stderr and results(run) == rows


def test_lower_limit_is_refused(workspace):
    run = workspace.train()
    before = run.files()
    workspace.launch(f"output_dir={run.folder}", "trainer.max_epochs=1").failed(
        "higher limit", "was 2, now 1"
    )
    assert run.files() == before


def test_schedule_of_inferred_length_is_branched_instead(workspace):
    run = workspace.train("lr_scheduler=CosineAnnealingLR")
    before, saved = run.files(), run.folder / "config.yaml"
    workspace.launch("trainer.max_epochs=4", config=saved).failed(f"resume={run.folder}")
    for expected in "Branching at step 10 ", "already finished":
        result = workspace.launch("trainer.max_epochs=4", f"resume={run.folder}", config=saved)
        assert expected in result.succeeded().stdout
    assert run.files() == before
    rates = Run(workspace.path / f"{run.folder.name}-2").column("train/lr")
    assert rates[:10] == run.column("train/lr") and rates[10] == pytest.approx(0.05)


def test_run_without_checkpoints_is_not_restarted_by_a_higher_limit(workspace):
    run = workspace.train()
    shutil.rmtree(run.folder / "checkpoints")
    before = run.files()
    workspace.launch(f"output_dir={run.folder}", "trainer.max_epochs=3").failed(
        "no checkpoint", "weights"
    )
    assert run.files() == before


def test_first_command_leaves_an_extended_run_alone(workspace):
    workspace.launch().succeeded()
    (folder,) = workspace.run_folders()
    workspace.launch("trainer.max_epochs=3", config=folder / "config.yaml").succeeded()
    before = Run(folder).files()
    workspace.launch().succeeded()
    assert "already finished" in workspace.launch().succeeded().stdout
    assert Run(folder).files() == before and len(workspace.run_folders()) == 2


def test_branch_takes_the_full_state_and_the_earlier_rows(training):
    whole = training.train(*STATEFUL, *KEEP_ALL)
    before = whole.files()
    assert_same_run(training.train(*STATEFUL, f"resume={checkpoint(whole, 4)}"), whole)
    slower = training.train(*STATEFUL, f"resume={checkpoint(whole, 6)}", "optimizer.lr=0.01")
    halved = [rate if i < 2 else rate / 2 for i, rate in enumerate(whole.column("train/lr"))]
    assert slower.column("train/lr") == pytest.approx(halved)
    assert whole.files() == before


@pytest.mark.parametrize("again", ["command", "saved config"])
def test_stopped_branch_continues_without_its_source(workspace, meddler, again):
    workspace.launch(*STATEFUL, meddler, "trainer.max_steps=5").succeeded()
    (source,) = workspace.run_folders()
    command = *STATEFUL, meddler, "resume=runs/config/latest"
    assert (
        workspace.launch(*command, meddle(event="batch", step=7, signal=signal.SIGUSR2)).status
        == 75
    )
    shutil.rmtree(source)
    (branch,) = map(Run, workspace.run_folders())
    if again == "command":
        workspace.launch(*command).succeeded()
    else:
        workspace.launch("callbacks=null", config=branch.folder / "config.yaml").succeeded()
    assert workspace.run_folders() == [branch.folder] and status(branch) == "finished"
    assert_same_run(branch, workspace.train(*STATEFUL))


@pytest.mark.parametrize("place", ["output_dir=elsewhere", "name=other"])
def test_stopped_branch_can_be_branched_with_the_same_settings(workspace, place):
    source = workspace.train("trainer.max_epochs=1")
    assert workspace.launch(f"resume={source.folder}", "trainer.max_time=0.001").status == 75
    result = workspace.launch("resume=runs/config/latest", place).succeeded()
    assert "Branching at step 6 " in result.stdout


def test_branch_with_no_step_left_is_refused(workspace):
    workspace.launch().succeeded()
    branch = "resume=runs/config/latest", "trainer.max_epochs=3"
    workspace.launch(*branch, "optimizer.lr=0.01").succeeded()
    workspace.launch(*branch, "optimizer.lr=0.02").failed("is at step 15", "raise max_steps")
    assert "already finished" in workspace.launch(*branch, "optimizer.lr=0.01").stdout
    assert len(workspace.run_folders()) == 2


def test_bad_branches_create_no_run(workspace):
    run = workspace.train()
    source = f"resume={run.folder}"
    workspace.edit("max_epochs: 2", "max_epochs: 3")
    workspace.launch("resume=flase").failed("resume", "flase", "true, false")
    workspace.launch("resume=.").failed("not a run folder")
    workspace.launch(f"resume={run.folder}/model.safetensors").failed("no checkpoint", "`weights`")
    workspace.launch(source, "trainer.max_epochs=1").failed("step 10", "raise max_steps")
    workspace.launch(source, "optimizer=AdamW").failed("exp_avg", "`weights`")
    workspace.launch(source, layers(linear(5)), ranks=2).failed("0.weight", "[5, 6]")
    assert not list(workspace.path.glob("runs/*/*"))


def test_branch_is_not_validated_on_samples_that_its_source_learned(workspace):
    split = ("datamodule.val=null", "datamodule.split={val: 0.25}")
    source = workspace.train(*split)
    branch = (f"resume={source.folder}", "trainer.max_epochs=3")
    assert workspace.train(*split, *branch).rows[-1]["step"] > source.rows[-1]["step"]
    workspace.launch(*split, *branch, "datamodule.split.seed=1").failed("split.seed: was")
    make_split(workspace.path, "train", 38)
    workspace.launch(*split, *branch, ranks=2).failed("train data: was", "`weights`")
    assert not workspace.run_folders()
    assert workspace.train(*branch).rows[-1]["val/samples"] == 21


def test_checkpoint_serves_as_weights(workspace):
    run = workspace.train(*STATEFUL)
    started = workspace.train(*STATEFUL, f"weights={checkpoint(run, 12)}", "trainer.max_steps=0")
    assert distance(started.weights, run.weights) == 0


def test_sweep_of_branches_divides_the_steps_that_are_left(workspace):
    source = workspace.train()
    search = (
        *workspace.device_overrides,
        "optimizer.lr=choice(0.001, 0.1)",
        "sweep={method: halving, ranks_per_trial: 2}",
        "trainer.max_epochs=4",
    )
    workspace.run("sweep", "config.yaml", *search, ranks=2).succeeded()
    (plain,) = workspace.run_folders()
    workspace.run("sweep", "config.yaml", *search, f"resume={source.folder}", ranks=2).succeeded()
    (branched,) = set(workspace.run_folders()) - {plain}
    assert [Run(trial).rows[-1]["step"] for trial in sorted(branched.glob("trial-*"))] == [15, 20]

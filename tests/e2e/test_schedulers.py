"""Schedulers: exact resumes, the nestings that PyTorch refuses, and bad settings."""

import re

import pytest
from harness import Run

STEPS = 24
LIMITS = "trainer.max_epochs=null", f"trainer.max_steps={STEPS}"
TABLE = "{_target_: Piecewise, points: [0, 9, 20], values: [1, 0.8, 0.95]}"
# No validation can gain that much, so each one after the first is bad.
STUCK = "factor: 0.5, threshold: 100, threshold_mode: abs"
DECAY = "{_target_: ExponentialLR, gamma: 0.9}"
OPTIONS = {
    "ChainedScheduler": f"schedulers: [{DECAY}, {{_target_: CosineAnnealingLR, eta_min: 0.01}},"
    f" {{_target_: ReduceLROnPlateau, patience: 1, {STUCK}}}]",
    "ConstantLR": "total_iters: 15",
    "CosineAnnealingLR": "eta_min: 0.01",
    "CosineAnnealingWarmRestarts": "T_0: 3, T_mult: 2",
    "CyclicLR": "base_lr: 0.01, max_lr: 0.1, step_size_up: 4, mode: triangular2",
    "ExponentialLR": "gamma: 0.9",
    "LambdaLR": f"lr_lambda: {TABLE}",
    "LinearLR": "total_iters: 15",
    "MultiStepLR": "milestones: [4, 17]",
    "MultiplicativeLR": f"lr_lambda: {TABLE}",
    "OneCycleLR": "max_lr: 0.1",
    "PolynomialLR": "total_iters: 30, power: 2",
    "ReduceLROnPlateau": f"patience: 2, cooldown: 1, {STUCK}",
    "SequentialLR": "milestones: [7, 14], schedulers: [{_target_: OneCycleLR, max_lr: 0.1},"
    " {_target_: SWALR, swa_lr: 0.05}, CosineAnnealingLR]",
    "StepLR": "step_size: 5",
    "SWALR": "swa_lr: 0.01, anneal_epochs: 18",
}


def scheduler(name, options, interval="step"):
    return f"lr_scheduler={{_target_: {name}, interval: {interval}, {options}}}"


def rates(workspace, *settings):
    return workspace.train(*LIMITS, *settings).column("train/lr")


def test_every_scheduler_has_a_resume_case(workspace):
    listed = workspace.run("help").stdout.partition("\nscheduler:\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"^  (\w+)", listed, re.M)) == set(OPTIONS)


@pytest.mark.parametrize("name", OPTIONS)
def test_resumes_exactly(workspace, name):
    settings = (*LIMITS, scheduler(name, OPTIONS[name]), "trainer.val_every_n_steps=2")
    whole = workspace.train(
        *settings, "trainer.checkpoint_every_n_steps=1", f"trainer.keep_checkpoints={STEPS}"
    )
    assert len(set(whole.column("train/lr"))) > 1
    for step in 5, 10, 14:
        checkpoint = whole.folder / "checkpoints" / f"step-{step}.safetensors"
        resumed = workspace.train(*settings, f"resume={checkpoint}")
        assert resumed.column("train/lr") == whole.column("train/lr")
        assert resumed.files()["model.safetensors"] == whole.files()["model.safetensors"]


@pytest.mark.parametrize("end", [8, 9])
def test_an_extended_plateau_run_equals_a_longer_one(workspace, end):
    plateau = scheduler("ReduceLROnPlateau", f"patience: 1, {STUCK}")
    settings = (*LIMITS, plateau, "trainer.val_every_n_steps=2", "output_dir=extended")
    workspace.launch(*settings, f"trainer.max_steps={end}").succeeded()
    workspace.launch(*settings, ranks=2).succeeded()
    expected = [0.1 * 0.5 ** max((step - 2) // 4, 0) for step in range(STEPS)]
    assert Run(workspace.path / "extended").column("train/lr") == expected


@pytest.mark.parametrize(
    ("name", "options", "extends"),
    [
        ("CosineAnnealingLR", "T_max: 9", True),
        ("CosineAnnealingLR", "eta_min: 0", False),
        ("OneCycleLR", "max_lr: 0.1, cycle_momentum: false", False),
        ("SequentialLR", f"milestones: [4], schedulers: [CosineAnnealingLR, {DECAY}]", True),
        ("SequentialLR", f"milestones: [4], schedulers: [{DECAY}, CosineAnnealingLR]", False),
        ("SequentialLR", f"milestones: [12], schedulers: [{DECAY}, CosineAnnealingLR]", True),
        ("ChainedScheduler", f"schedulers: [{DECAY}, CosineAnnealingLR]", False),
    ],
)
def test_only_a_length_from_the_limit_forbids_extending(workspace, name, options, extends):
    settings = scheduler(name, options), "output_dir=run"
    workspace.launch(*settings).succeeded()
    result = workspace.launch(*settings, "trainer.max_epochs=3")
    result.succeeded() if extends else result.failed("cannot be extended")


def test_the_validation_period_identifies_a_plateau_run(workspace):
    for schedule, runs in ("CosineAnnealingLR", 1), ("ReduceLROnPlateau", 3):
        for period in 2, 3:
            settings = f"lr_scheduler={schedule}", f"trainer.val_every_n_steps={period}"
            workspace.launch(*settings).succeeded()
        assert len(workspace.run_folders()) == runs


def test_lists_may_leave_out_an_empty_first_group(workspace):
    groups = "optimizer.params=[{params: '0.*', name: body}, {params: '2.*', name: head}]"
    cycle = "max_lr: [%s0.02, 0.2], max_momentum: [%s0.5, 0.9], base_momentum: 0.1"
    short, full = (
        workspace.train(groups, scheduler("OneCycleLR", cycle % (first, first)))
        for first in ("", "0, ")
    )
    assert max(short.column("train/lr/body")) == pytest.approx(0.02)
    assert max(short.column("train/lr/head")) == pytest.approx(0.2)
    assert short.files()["model.safetensors"] == full.files()["model.safetensors"]


def test_momentum_cannot_cycle_without_one(workspace):
    cycle = scheduler("OneCycleLR", "max_lr: 0.1")
    workspace.launch("optimizer=Adagrad", cycle).failed("cycle_momentum", "set this to false")


def test_a_nested_sequence_equals_the_flat_one(workspace):
    settle = "{_target_: SWALR, swa_lr: 0.02}"
    inner = (
        f"{{_target_: SequentialLR, milestones: [6], schedulers: [{settle}, CosineAnnealingLR]}}"
    )
    nested = f"milestones: [5, 18], schedulers: [{DECAY}, {inner}, LinearLR]"
    flat = f"milestones: [5, 11, 18], schedulers: [{DECAY}, {settle}, CosineAnnealingLR, LinearLR]"
    assert rates(workspace, scheduler("SequentialLR", nested)) == rates(
        workspace, scheduler("SequentialLR", flat)
    )


def test_a_chain_in_a_sequence_starts_anew(workspace):
    chain = f"{{_target_: ChainedScheduler, schedulers: [ConstantLR, {DECAY}]}}"
    sequence = scheduler("SequentialLR", f"milestones: [7], schedulers: [{DECAY}, {chain}]")
    expected = [0.1 * 0.9**step for step in range(7)]
    expected += [0.1 * 0.9**step / (3 if step < 5 else 1) for step in range(STEPS - 7)]
    assert rates(workspace, sequence) == pytest.approx(expected, rel=1e-12)


def test_a_plateau_after_a_warm_up_counts_from_its_milestone(workspace):
    plateau = f"{{_target_: ReduceLROnPlateau, patience: 1, {STUCK}}}"
    warm_up = "{_target_: ConstantLR, factor: 0.25}"
    sequence = f"milestones: [2], schedulers: [{warm_up}, {plateau}]"
    settings = scheduler("SequentialLR", sequence, "epoch"), "trainer.val_every_n_steps=2"
    expected = [0.025] * 10 + [0.1 * 0.5 ** (step // 4) for step in range(STEPS - 10)]
    assert rates(workspace, *settings) == expected


@pytest.mark.parametrize(
    ("schedule", "phrases"),
    [
        ("{_target_: ExponentialLR, gamma: 0.9}", ["lr_scheduler.gamma", "interval: step"]),
        (
            f"{{_target_: ChainedScheduler, schedulers: [CosineAnnealingLR, {DECAY}]}}",
            ["schedulers.1.gamma", "outermost"],
        ),
        ("{_target_: ReduceLROnPlateau, monitor: val/los}", ["monitor", "val/loss"]),
        ("{_target_: ReduceLROnPlateau, factor: 1}", ["factor", "out of range"]),
        ("{_target_: OneCycleLR, max_lr: [0.1, 0.2]}", ["max_lr", "1 parameter group"]),
        ("{_target_: OneCycleLR, max_lr: 0.1, total_steps: 9}", ["total_steps", "for 10"]),
        ("{_target_: OneCycleLR, max_lr: 0.1, steps_per_epoch: 5}", ["needs `epochs`"]),
        ("{_target_: CosineAnnealingLR, last_epoch: 3}", ["last_epoch", "out of range"]),
        (
            "{_target_: LambdaLR, lr_lambda: {_target_: Piecewise, points: [0, 5], values: 1}}",
            ["values", "one for each point"],
        ),
        (
            "{_target_: LambdaLR, lr_lambda: {_target_: Piecewise, points: [5,5], values: [1,0]}}",
            ["points", "above the one before"],
        ),
    ],
)
def test_bad_settings_stop_the_run_before_it_starts(workspace, schedule, phrases):
    workspace.launch(f"lr_scheduler={schedule}").failed(*phrases)
    assert not workspace.run_folders()


def test_a_plateau_needs_validation_data(workspace):
    result = workspace.launch("lr_scheduler=ReduceLROnPlateau", "datamodule.val=null")
    result.failed("needs validation data")


def test_eval_finds_a_run_that_its_cycle_just_covers(workspace):
    cycle = scheduler("OneCycleLR", "max_lr: 0.1, total_steps: 8")
    settings = cycle, "datamodule.train.drop_last=true"
    workspace.launch(*settings).succeeded()
    workspace.run("eval", "config.yaml", *workspace.device_overrides, *settings).succeeded()

"""Events, the built-in callbacks, and the test split."""

import shutil
import signal

import numpy as np
import pictures
import pytest
from harness import Run, distance, read_safetensors
from resuming import (
    KEEP_ALL,
    STATEFUL,
    assert_same_run,
    checkpoint,
    killed_after,
    meddle,
    saved_steps,
    status,
)

BEST = "callbacks.best={_target_: ModelCheckpoint, save_top_k: 2}"
EARLY = "callbacks.early={_target_: EarlyStopping, patience: 3}"
TEST = "datamodule.test=${datamodule.val}"


@pytest.fixture
def overfitting(training):
    """Some validation labels are wrong, so that the loss there falls and then rises."""
    labels = np.load(training.path / "val_y.npy")
    labels[::4] = (labels[::4] + 1) % 3
    np.save(training.path / "val_y.npy", labels)
    training.edit("max_epochs: 2", "max_epochs: 100")
    training.edit("lr: 0.1", "lr: 0.3")
    return training


def ranked_steps(run):
    scored = sorted(zip(run.column("val/loss"), run.column("val/loss", "step"), strict=True))
    return [step for _, step in scored]


def test_events_come_in_order_and_state_survives(training, meddler):
    def events(*overrides):
        command = meddler, "output_dir=out", "trainer.checkpoint_every_n_steps=5", *overrides
        lines = training.launch(*command, ranks=2).succeeded().stdout.splitlines()
        return [line.removeprefix("event ") for line in lines if line.startswith("event ")]

    tracing = meddle(traces=True)
    batches = [f"batch {step} {(step - 1) // 5} {step}" for step in range(1, 9)]
    assert events(tracing, "trainer.max_steps=6") == [
        "start 0 0 0", *batches[:5], "epoch 5 0 5", "validation 5 0 5", "checkpoint 5 0 5",
        batches[5], "checkpoint 6 1 6", "validation 6 1 6", "end 6 1 6",
    ]  # fmt: skip
    assert events(tracing, "trainer.max_steps=8")[:3] == ["start 6 1 6", *batches[6:]]


def test_callback_on_one_rank_ends_the_run_for_all(training, meddler):
    stopper = meddle(_target_="Stopper", event="epoch", step=5, rank=1, stops=True)
    run = training.train(meddler, stopper, ranks=2)
    assert "A callback ended the run at step 5 of 10" in (run.folder / "train.log").read_text()
    assert (run.rows[-1]["step"], run.column("val/loss", "step"), status(run)) == (
        5,
        [5],
        "finished",
    )


@pytest.mark.parametrize(
    "name, event, remedy",
    [("Meddler", "epoch", ".changes_result = true"), ("Stopper", "batch", "set it in `epoch`")],
)
def test_stop_that_would_go_unnoticed_is_an_error(workspace, meddler, name, event, remedy):
    callback = meddle(_target_=name, event=event, step=5, stops=True)
    workspace.launch(meddler, callback, "output_dir=out").failed(name, remedy)
    assert status(Run(workspace.path / "out")) == "failed"


def test_early_stopping_and_best_files_at_any_rank_count(overfitting):
    one, two = (overfitting.train(EARLY, BEST, TEST, ranks=ranks) for ranks in (1, 2))
    best = ranked_steps(one)[0]
    assert 5 < best < 400
    for run in one, two:
        assert run.rows[-1]["step"] == best + 3 * 5
        assert saved_steps(run, "best/best") == sorted(ranked_steps(one)[:2])
        assert (run.folder / "best.safetensors").resolve().name == f"step-{best}.safetensors"
        assert run.column("test/loss") == [min(run.column("val/loss"))]
    kept = [read_safetensors(run.folder / "best.safetensors") for run in (one, two)]
    assert distance(*kept) < 1e-4
    for flags, which, loss in (
        ([], "best", min),
        (["--checkpoint=last"], "last", lambda all: all[-1]),
    ):
        figures = overfitting.run("eval", one.folder, *flags).succeeded().json
        assert (figures["checkpoint"], figures["val/loss"]) == (which, loss(one.column("val/loss")))


def test_patience_and_the_best_file_survive_an_interruption(overfitting, meddler):
    whole = overfitting.train(EARLY, BEST, meddler)
    best, run = ranked_steps(whole)[0], Run(overfitting.path / "out")
    command = EARLY, BEST, meddler, "output_dir=out"
    after_two_bad = meddle(event="validation", step=best + 10, signal=signal.SIGTERM)
    assert overfitting.launch(*command, after_two_bad).status == 75
    kept = (run.folder / "best.safetensors").stat()
    result = overfitting.launch(*command).succeeded()
    assert result.stdout.count(" val/top") + result.stdout.count("val/macro_f1") == 1
    assert_same_run(run, whole)
    assert (run.folder / "best.safetensors").stat().st_mtime_ns == kept.st_mtime_ns


def test_best_file_keeps_the_class_names(workspace):
    workspace.config.write_text(pictures.CONFIG)
    pictures.make_folder(workspace.path / "train")
    pictures.make_folder(workspace.path / "val", "bc")
    val = "datamodule.val={dataset: {_target_: ImageFolder, root: val}, batch_size: 4}"
    run = workspace.train(val, BEST)
    shutil.rmtree(workspace.path / "train")
    shutil.copy(run.folder / "best.safetensors", workspace.path / "alone.safetensors")
    alone = workspace.run("eval", "config.yaml", val, "--checkpoint=alone.safetensors").succeeded()
    assert alone.json["val/loss"] == pytest.approx(min(run.column("val/loss")), rel=1e-5)


def test_best_files_from_after_the_checkpoint_are_written_again(overfitting):
    whole = overfitting.train(EARLY, BEST, *KEEP_ALL)
    run = killed_after(whole, 3, overfitting)
    overfitting.launch(EARLY, BEST, f"output_dir={run.folder}").succeeded()
    files = [
        {k: v for k, v in each.files().items() if k.startswith("best")} for each in (run, whole)
    ]
    assert files[0] == files[1] and len(files[0]) == 3


def test_best_files_go_back_to_the_checkpoint_after_a_kill(workspace, meddler):
    run = Run(workspace.path / "out")
    every_step = "trainer.val_every_n_steps=1", "trainer.checkpoint_every_n_steps=4"
    command = meddler, BEST, "optimizer.lr=0.01", "output_dir=out", *every_step
    workspace.launch(*command, meddle(event="batch", step=8, signal=signal.SIGKILL))
    assert ranked_steps(run)[:5] == [7, 4, 6, 5, 3]
    assert {3, 4} <= set(saved_steps(run, "best/best"))
    workspace.launch(*command, "trainer.val_every_n_steps=100").succeeded()
    assert set(ranked_steps(run)[:2]) == {4, 10}
    kept = {path.name for path in (run.folder / "best/best").iterdir()}
    assert kept == {"step-4.safetensors", "step-10.safetensors"}


def test_best_file_of_a_removed_callback_is_not_the_result(workspace):
    run = workspace.train(BEST, "trainer.max_epochs=1")
    workspace.launch(f"output_dir={run.folder}").succeeded()
    assert workspace.run("eval", run.folder).json["val/loss"] == run.column("val/loss")[-1]
    assert saved_steps(run, "best/best") == [5]


@pytest.mark.parametrize(
    "options, steps",
    [
        ("min_delta: 100, patience: 2", 15),
        ("monitor: val/accuracy, stopping_threshold: 0.01", 5),
        ("divergence_threshold: 0.01", 5),
        ("mode: max, patience: 1", 10),
    ],
)
def test_early_stopping_options(workspace, options, steps):
    run = workspace.train(
        "trainer.max_epochs=9", f"callbacks={{_target_: EarlyStopping, {options}}}"
    )
    assert run.rows[-1]["step"] == steps


def test_accuracy_is_maximised_and_each_label_has_its_files(workspace):
    by_accuracy = "callbacks.accuracy={_target_: ModelCheckpoint, monitor: val/accuracy}"
    every = "callbacks.all={_target_: ModelCheckpoint, save_top_k: -1}"
    run = workspace.train(by_accuracy, every, "callbacks.off=null", "trainer.val_every_n_steps=1")
    scores = run.column("val/accuracy")
    assert saved_steps(run, "best/accuracy") == [scores.index(max(scores)) + 1]
    assert saved_steps(run, "best/all") == list(range(1, 11))
    assert (run.folder / "best.safetensors").resolve().parent.name == "accuracy"


@pytest.mark.parametrize(
    "overrides, phrases",
    [
        (
            ["callbacks={_target_: EarlyStopping, monitor: val/acuracy}"],
            ["monitor", "val/accuracy?"],
        ),
        (["callbacks={_target_: ModelCheckpoint, monitor: val_loss}"], ["val/loss?"]),
        (["callbacks=EarlyStopping", "datamodule.val=null"], ["needs validation data"]),
        (["callbacks=[WeightAveraging, EMAWeightAveraging]"], ["one average"]),
        (["callbacks=[ModelCheckpoint, ModelCheckpoint]"], ["label for each"]),
        (["callbacks={../up: ModelCheckpoint}"], ["cannot name a folder"]),
    ],
)
def test_bad_callbacks_fail_before_a_run_exists(workspace, overrides, phrases):
    workspace.launch(*overrides, ranks=2).failed(*phrases)
    assert not workspace.run_folders()


def test_only_callbacks_that_change_the_result_identify_the_run(workspace):
    workspace.launch().succeeded()
    assert "already finished" in workspace.launch(BEST, "trainer.val_every_n_steps=2").stdout
    workspace.launch(EARLY).succeeded()
    workspace.launch(EARLY, "trainer.val_every_n_steps=2").succeeded()
    assert len(workspace.run_folders()) == 3


@pytest.mark.parametrize(
    "options, steps, decay",
    [
        ("_target_: WeightAveraging", range(1, 13), None),
        ("_target_: EMAWeightAveraging, decay: 0.75", range(1, 13), 0.75),
        (
            "_target_: WeightAveraging, update_starting_at_epoch: 1, update_every_n_steps: 3",
            [7, 10],
            None,
        ),
        ("_target_: WeightAveraging, update_starting_at_step: 50, use_buffers: false", [12], None),
    ],
)
def test_average_is_of_the_right_weights(training, options, steps, decay):
    run = training.train(*STATEFUL, *KEEP_ALL, f"callbacks={{{options}}}", TEST, ranks=2)
    history = [read_safetensors(checkpoint(run, step)) for step in steps]
    expected = run.weights
    for name in (name for name in expected if "num_batches" not in name):
        expected[name] = history[0][f"model/{name}"]
        for count, weights in enumerate(history[1:], start=2):
            rate = 1 - decay if decay else 1 / count
            expected[name] = expected[name] + rate * (weights[f"model/{name}"] - expected[name])
    assert distance(read_safetensors(run.folder / "ema.safetensors"), expected) < 1e-6
    figures = training.run("eval", run.folder, ranks=2).succeeded().json
    assert figures["checkpoint"] == "ema"
    assert figures["val/loss"] == run.column("val/loss")[-1] == run.column("test/loss")[0]


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_averaging_leaves_training_alone_and_resumes(training, precision):
    settings = (*STATEFUL, f"trainer.precision={precision}")
    ema = "callbacks={_target_: EMAWeightAveraging, decay: 0.8}"
    whole = training.train(*settings, *KEEP_ALL, ema)
    assert distance(whole.weights, training.train(*settings).weights) == 0
    run = killed_after(whole, 10, training)
    figures = training.run("eval", run.folder, "--checkpoint=ema").succeeded().json
    assert figures["val/loss"] == whole.column("val/loss")[1]
    training.launch(*settings, ema, f"output_dir={run.folder}").succeeded()
    assert_same_run(run, whole)
    assert run.files()["ema.safetensors"] == whole.files()["ema.safetensors"]


def test_branch_starts_an_average_where_it_begins(workspace):
    source = workspace.train(*STATEFUL, *KEEP_ALL)
    branch = workspace.train(
        *STATEFUL, f"resume={checkpoint(source, 10)}", "callbacks=WeightAveraging"
    )
    last = [read_safetensors(checkpoint(source, step))["model/0.weight"] for step in (11, 12)]
    averaged = read_safetensors(branch.folder / "ema.safetensors")["0.weight"]
    np.testing.assert_allclose(averaged, np.mean(last, axis=0), atol=1e-6)


def test_branch_that_thaws_a_layer_averages_from_its_weights(workspace):
    ema = "callbacks={_target_: EMAWeightAveraging, decay: 0.75}"
    source = workspace.train(ema, "freeze=['0.*']")
    branch = workspace.train(
        ema, f"resume={source.folder}", "trainer.max_epochs=null", "trainer.max_steps=11", ranks=2
    )
    expected = 0.75 * source.weights["0.weight"] + 0.25 * branch.weights["0.weight"]
    averaged = read_safetensors(branch.folder / "ema.safetensors")["0.weight"]
    np.testing.assert_allclose(averaged, expected, atol=1e-6)


def test_device_stats(training):
    run = training.train("callbacks=DeviceStatsMonitor")
    for name in "allocated_mib", "free_mib", "host_peak_mib":
        assert len(run.column(f"device/{name}")) == 10 and min(run.column(f"device/{name}")) > 0
    assert max(run.column("device/cpu_percent")) > 0


def test_test_split_is_scored_once_at_the_end(training):
    result = training.launch(TEST, "output_dir=out", ranks=2).succeeded()
    run = Run(training.path / "out")
    assert run.column("test/samples") == [21] and "test/loss" in run.rows[-1]
    assert run.column("test/loss") == run.column("val/loss")[-1:]
    table = [line.split() for line in result.stdout.splitlines()]
    assert ["metric", "train", "val", "test"] in table
    assert [
        "loss",
        *(f"{run.column(f'{p}/loss')[-1]:.5g}" for p in ("train", "val", "test")),
    ] in table


def test_learning_rate_monitor_follows_each_group(training):
    run = training.train(
        "optimizer={_target_: SGD, momentum: 0.9, weight_decay: 0.01}",
        "optimizer.params=[{name: biases, ndim: 1, weight_decay: 0}]",
        "lr_scheduler={_target_: OneCycleLR, max_lr: 0.1}",
        "callbacks={_target_: LearningRateMonitor, log_momentum: true, log_weight_decay: true}",
    )
    assert run.column("train/momentum")[:3] == pytest.approx([0.95, 0.9, 0.85])
    assert run.column("train/momentum/biases") == run.column("train/momentum")
    assert set(run.column("train/weight_decay")) == {0.01}
    assert set(run.column("train/weight_decay/biases")) == {0}

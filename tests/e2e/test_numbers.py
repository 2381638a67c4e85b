"""The config decides the result: ranks, micro-batches and reruns do not change it."""

import math

import numpy as np
import pytest
from harness import ROOT, Run, distance
from samples import layers, linear, make_split, save_split

ROUNDING = 1e-4
IN_ORDER = "datamodule.train.shuffle=false"
DROPOUT = layers(linear(32), "ReLU", "{_target_: Dropout, p: 0.3}")
BATCH_NORM = layers("BatchNorm1d", linear(11), "ReLU")
CONVOLUTION = layers(
    "{_target_: Conv2d, out_channels: 5, kernel_size: 3, padding: 1, bias: false}",
    "BatchNorm2d",
    "ReLU",
    "{_target_: MaxPool2d, kernel_size: 2}",
    "Flatten",
)


def softmax(weights, inputs):
    scores = np.exp(inputs.astype(np.float64) @ weights["0.weight"].T + weights["0.bias"])
    return scores / scores.sum(axis=1, keepdims=True)


def descend(weights, inputs, labels):
    """One SGD step of softmax regression, on the mean over the counted targets."""
    inputs, labels = inputs[labels >= 0], labels[labels >= 0]
    error = (softmax(weights, inputs) - np.eye(3)[labels]) / max(len(labels), 1)
    return {
        "0.weight": weights["0.weight"] - 0.1 * error.T @ inputs,
        "0.bias": weights["0.bias"] - 0.1 * error.sum(axis=0),
    }


def assert_trains_like_numpy(training, inputs, labels, batch, *overrides, ranks):
    save_split(training.path, "train", inputs, labels)
    settings = (layers(), IN_ORDER, f"datamodule.train.batch_size={batch}", *overrides)
    expected = training.train(*settings, "trainer.max_steps=0").weights
    for first in range(0, len(inputs), batch):
        expected = descend(expected, inputs[first : first + batch], labels[first : first + batch])
    for count in ranks:
        run = training.train(*settings, "trainer.max_epochs=1", ranks=count)
        assert distance(run.weights, expected) < 1e-5, f"{count} ranks"
        assert all(math.isfinite(loss) for loss in run.column("train/loss"))


def assert_same_at_ranks(training, *overrides, ranks):
    alone = training.train(*overrides)
    for count in ranks:
        run = training.train(*overrides, ranks=count)
        assert run.hparams["world_size"] == count
        assert distance(run.weights, alone.weights) < ROUNDING, f"{count} ranks"
        for metric in ("train/loss", "val/loss"):
            assert run.column(metric) == pytest.approx(alone.column(metric), rel=ROUNDING)
    return alone


def make_images(training):
    make_split(training.path, "train", 23, (2, 7, 5))
    make_split(training.path, "val", 9, (2, 7, 5))


@pytest.mark.parametrize("count, ranks", [(101, 1), (101, 2), (101, 3), (101, 4), (2, 4)])
def test_evaluation_counts_each_sample_once(training, count, ranks):
    inputs, labels = make_split(training.path, "val", count)
    run = training.train(layers(), ranks=ranks)
    chances = softmax(run.weights, inputs)
    row = run.rows[-1]
    assert row["val/samples"] == count
    assert row["val/accuracy"] == pytest.approx(np.mean(chances.argmax(axis=1) == labels))
    assert row["val/loss"] == pytest.approx(-np.log(chances[range(count), labels]).mean(), rel=1e-5)


def test_dropout_draws_the_same_at_any_rank_count(training):
    steps = "trainer.max_epochs=10"
    run = assert_same_at_ranks(training, DROPOUT, steps, ranks=(2, 3, 4))
    assert run.rows[-1]["step"] == 50
    split = training.train(
        DROPOUT, steps, "trainer.micro_batch_size=3", "datamodule.train.num_workers=4", ranks=2
    )
    assert distance(split.weights, run.weights) < ROUNDING
    without = training.train(DROPOUT, steps, "model.layers.2.p=0")
    assert distance(without.weights, run.weights) > 0.01


def test_micro_batches_weigh_by_their_counted_targets(training):
    inputs, labels = make_split(training.path, "train", 300)
    labels[1:101] = labels[200:] = -100  # leaves 1, 99 and none
    assert_trains_like_numpy(
        training, inputs, labels, 300, "trainer.micro_batch_size=100", ranks=(1, 2, 3)
    )


def test_step_with_no_counted_target_changes_nothing(training):
    inputs, labels = make_split(training.path, "train", 24)
    labels[8:16] = -100
    assert_trains_like_numpy(training, inputs, labels, 8, ranks=(1, 2))


def test_short_last_batch_uses_the_mean_of_its_own_samples(training):
    inputs, labels = make_split(training.path, "train", 10)
    assert_trains_like_numpy(
        training, inputs, labels, 8, "trainer.micro_batch_size=2", ranks=(1, 3)
    )


def test_ranks_with_no_sample_keep_step(training):
    inputs, labels = make_split(training.path, "train", 9)
    assert_trains_like_numpy(training, inputs, labels, 8, ranks=(4,))


@pytest.mark.parametrize("micro_batch", ["null", 4])
def test_batch_norm_is_the_same_at_any_rank_count(training, micro_batch):
    make_images(training)
    settings = ("datamodule.train.batch_size=7", f"trainer.micro_batch_size={micro_batch}")
    assert_same_at_ranks(training, CONVOLUTION, *settings, ranks=(2, 3))


@pytest.mark.parametrize("micro_batch, groups", [("null", []), (4, [4])])
def test_running_statistics_cover_the_batch_or_each_micro_batch(training, micro_batch, groups):
    inputs, _ = make_split(training.path, "train", 7)
    settings = (IN_ORDER, "trainer.max_steps=1", f"trainer.micro_batch_size={micro_batch}")
    weights = training.train(BATCH_NORM, *settings, ranks=2).weights
    variance = sum(len(part) * part.var(axis=0, ddof=1) for part in np.split(inputs, groups)) / 7
    np.testing.assert_allclose(weights["0.running_mean"], 0.1 * inputs.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(weights["0.running_var"], 0.9 + 0.1 * variance, rtol=1e-5)
    assert weights["0.num_batches_tracked"] == 1


@pytest.mark.parametrize("ranks, micro_batch", [(1, "null"), (3, 2)])
def test_scheduler_advances_once_for_each_update(training, ranks, micro_batch):
    run = training.train(
        "lr_scheduler=CosineAnnealingLR", f"trainer.micro_batch_size={micro_batch}", ranks=ranks
    )
    expected = [0.05 * (1 + math.cos(math.pi * step / 10)) for step in range(10)]
    assert run.column("train/lr") == pytest.approx(expected)


def test_batch_size_for_each_rank(training):
    each = ("datamodule.train.batch_size=4", "datamodule.train.batch_size_in_total=false")
    assert distance(training.train(*each, ranks=2).weights, training.train().weights) < ROUNDING


@pytest.mark.parametrize("ranks", [1, 3])
def test_divergence_stops_every_rank(training, ranks):
    result = training.launch("optimizer.lr=1e30", "output_dir=out", ranks=ranks)
    result.failed("not finite at step 2", "learning rate", status=1)
    assert not (training.path / "out/model.safetensors").exists()
    assert Run(training.path / "out").column("train/loss", "step") == [1]


def test_overflow_on_one_rank_stops_every_rank(training):
    inputs, labels = make_split(training.path, "train", 37)
    inputs[23] = 3e38  # the last rank's sample in step 3
    save_split(training.path, "train", inputs, labels)
    doubled = "datamodule.train.dataset.transform={_target_: Normalize, mean: 0, std: 0.5}"
    training.launch(layers(), IN_ORDER, doubled, ranks=3).failed("not finite at step 3", status=1)


@pytest.mark.parametrize("split, label", [("train", 3), ("train", -1), ("val", 1.5)])
def test_label_outside_the_classes_is_named(training, split, label):
    inputs, labels = make_split(training.path, split, 20)
    save_split(training.path, split, inputs, np.where(np.arange(20) == 13, label, labels))
    training.launch().failed("sample 13", f"{split}_y.npy", f"label {label}", "0 to 2")


@pytest.mark.parametrize("ranks, precision", [(1, "fp32"), (3, "fp32"), (2, "bf16")])
def test_rerun_gives_the_same_bits(training, ranks, precision):
    make_images(training)
    settings = (CONVOLUTION, "optimizer=AdamW", f"trainer.precision={precision}")
    first, second = (training.train(*settings, ranks=ranks) for _ in range(2))
    assert first.files()["model.safetensors"] == second.files()["model.safetensors"]
    assert first.column("train/loss") == second.column("train/loss")


def test_seed_changes_the_initial_weights(training):
    first, second = (training.train("trainer.max_steps=0", f"seed={seed}") for seed in (0, 1))
    assert distance(first.weights, second.weights) > 0.5


def test_each_epoch_and_seed_has_its_own_order_of_all_samples(training):
    # With no updates, the loss of a batch of one tells which sample it was.
    inputs, labels = make_split(training.path, "train", 12)
    orders = set()
    for seed in (0, 1):
        run = training.train(
            layers(), "optimizer.lr=0", "datamodule.train.batch_size=1", f"seed={seed}"
        )
        losses = -np.log(softmax(run.weights, inputs)[range(12), labels])
        drawn = [int(np.abs(losses - loss).argmin()) for loss in run.column("train/loss")]
        orders |= {tuple(drawn[:12]), tuple(drawn[12:])}
    assert [sorted(order) for order in orders] == [list(range(12))] * 4


@pytest.mark.parametrize("ranks", [1, 2])
def test_bf16_stays_near_fp32_and_saves_fp32(training, ranks):
    exact = training.train(layers()).weights
    rounded = training.train(layers(), "trainer.precision=bf16-mixed", ranks=ranks).weights
    assert 1e-5 < distance(rounded, exact) < 2e-2
    assert {value.dtype for value in rounded.values()} == {np.dtype(np.float32)}


def test_mlp_reaches_the_accuracy_of_pytorch_on_fashion_mnist(training):
    last = training.train(config=ROOT / "configs/mlp.yaml").rows[-1]
    assert last["val/samples"] == 10000
    assert last["val/accuracy"] >= 0.884

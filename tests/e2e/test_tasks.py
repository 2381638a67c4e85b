"""Each task's metrics where rounding could spoil them, and targets that do not fit."""

import numpy as np
import pytest
from samples import linear

BINARY = "task={_target_: Classification, loss: BCEWithLogitsLoss}"
UNTRAINED = "trainer.max_steps=0"
# Until it is trained, this gives its inputs back in evaluation.
IDENTITY = "model={_target_: BatchNorm1d, eps: 1e-30}"


def save(workspace, inputs=None, targets=None):
    for split in "train", "val":
        for suffix, array in ("x", inputs), ("y", targets):
            if array is not None:
                np.save(workspace.path / f"{split}_{suffix}.npy", array)


def with_value(shape, place, value):
    array = np.zeros(shape)
    array[place] = value
    return array


@pytest.mark.parametrize(
    "task, targets, phrases",
    [
        ("task=Regression", np.zeros(37), ["[37]", "[3]", "never broadcast"]),
        ("task=Regression", np.zeros((37, 3, 2)), ["[37, 3, 2]", "never broadcast"]),
        ("task=Regression", with_value((37, 3), (5, 1), np.nan), ["sample 5", "finite"]),
        ("task=Regression", with_value((37, 3), (36, 2), -1e39), ["sample 36", "finite"]),
        ("task=Classification", np.ones((37, 3)), ["sample 0", "BCEWithLogitsLoss"]),
        ("task=Classification", with_value((37, 3), (2, 0), np.inf), ["sample 2", "probability"]),
        (BINARY, np.zeros(37), ["CrossEntropyLoss"]),
        (BINARY, with_value((37, 3), (9, 0), 2), ["sample 9", "probability"]),
    ],
)
def test_unfit_targets(workspace, task, targets, phrases):
    save(workspace, targets=targets)
    workspace.launch(task).failed("train_y.npy", *phrases)


@pytest.mark.parametrize(
    "task, phrases",
    [
        ("Classification, loss: MSELoss", ["task.loss", "Regression"]),
        ("Regression, loss: CrossEntropyLoss", ["task.loss", "Classification"]),
        ("LanguageModeling, loss: L1Loss", ["task.loss", "CrossEntropyLoss"]),
        ("LanguageModeling", ["[length, vocabulary]"]),
        ("Classification, classes: [cat, dog]", ["task.classes", "2 names", "3 outputs"]),
        ("Classification, loss: {_target_: CrossEntropyLoss, ignore_index: 0}", ["probabilities"]),
        (
            "Classification, loss: {_target_: BCEWithLogitsLoss, pos_weight: [1, 2]}",
            ["pos_weight", "3 classes"],
        ),
    ],
)
def test_unfit_task(workspace, task, phrases):
    save(workspace, targets=np.full((37, 3), 1 / 3))
    workspace.launch(f"task={{_target_: {task}}}").failed(*phrases)


def test_bad_pixel_names_its_sample(workspace):
    save(workspace, np.zeros((9, 3, 5)), with_value((9, 5), (7, 4), 255))
    workspace.launch(IDENTITY).failed("sample 7", "label 255", "ignore_index")


@pytest.mark.parametrize("ranks", [1, 2])
def test_r2_of_targets_with_a_large_mean(training, ranks):
    random = np.random.default_rng(0)
    targets = (1e5 + random.normal(size=(101, 2))).astype(np.float32)
    outputs = (targets + 0.5 * random.normal(size=targets.shape)).astype(np.float32)
    save(training, outputs, targets)
    run = training.train("task=Regression", IDENTITY, UNTRAINED, ranks=ranks)
    errors = outputs.astype(float) - targets
    expected = np.mean(1 - np.mean(errors**2, axis=0) / targets.astype(float).var(axis=0))
    assert 0.5 < expected < 0.9
    assert run.column("val/r2") == pytest.approx([expected], rel=1e-5)


def test_bf16_does_not_round_targets(training):
    save(training, np.full((8, 1), 1024.0), np.full(8, 1025.0))
    run = training.train("task=Regression", IDENTITY, UNTRAINED, "trainer.precision=bf16")
    assert run.column("val/loss") == run.column("val/mae") == [1]


def test_metric_with_no_value_is_left_out(training):
    save(training, np.ones((8, 1)), np.zeros(8))
    (row,) = training.train("task=Regression", IDENTITY, UNTRAINED).rows
    assert row["val/mse"] == 1
    assert row["val/r2"] == 0
    assert "val/relative_l2" not in row


@pytest.mark.parametrize("classes", [37, 2**15 + 1])
def test_logits_far_apart(training, classes):
    random = np.random.default_rng(0)
    logits = (random.normal(size=(12, classes)) * np.logspace(0, 3, 12)[:, None]).astype(np.float32)
    places = np.arange(12)
    labels = np.argsort(-logits)[places, places]
    save(training, logits, labels)
    (row,) = training.train(IDENTITY, UNTRAINED).rows
    losses = np.logaddexp.reduce(logits.astype(float), axis=1) - logits[places, labels]
    assert row["val/loss"] == pytest.approx(losses.mean(), rel=1e-5)
    assert (row["val/accuracy"], row["val/top5"]) == (1 / 12, 5 / 12)
    assert ("val/macro_f1" in row) == (classes == 37)


def test_first_of_equal_logits_wins(training):
    save(training, np.zeros((10, 40)), np.array([0, 0, 0, 1, 4, 5, 16, 17, 32, 39]))
    run = training.train(IDENTITY, "optimizer.lr=0", "datamodule.train.batch_size=10")
    assert set(run.column("train/accuracy") + run.column("val/accuracy")) == {0.3}
    assert set(run.column("val/top5")) == {0.5}


def test_counts_past_what_a_float_holds(workspace):
    pixels = 2**24 // 3 + 2
    save(workspace, np.ones((3, 1, pixels), np.uint8), np.arange(3 * pixels).reshape(3, -1) > 1)
    batches = [f"datamodule.{split}.batch_size=3" for split in ("train", "val")]
    (row,) = workspace.train(BINARY, IDENTITY, UNTRAINED, *batches).rows
    assert row["val/accuracy"] == (3 * pixels - 2) / (3 * pixels)


def test_language_model_from_arrays(training):
    tokens = np.random.default_rng(0).integers(0, 11, (40, 6))
    save(training, tokens, np.where(tokens == 3, -100, (tokens + 1) % 11))
    embedding = "{_target_: Embedding, num_embeddings: 11, embedding_dim: 9}"
    overrides = ("task=LanguageModeling", f"model.layers=[{embedding}, {linear(11)}]")
    row = training.train(*overrides, "optimizer.lr=2").rows[-2:]
    assert row[0]["perf/tokens_per_s"] == pytest.approx(6 * row[0]["perf/samples_per_s"])
    assert row[1]["val/perplexity"] == pytest.approx(np.exp(row[1]["val/loss"]))
    assert row[1]["val/accuracy"] == 1

    tokens[17, 2] = 11
    save(training, tokens)
    training.launch(*overrides).failed("sample 17", "train_x.npy")
    for no_id in -1, 0.5, 2**24 + 1:
        save(training, np.where(tokens == 11, no_id, tokens))
        training.launch(*overrides).failed("Embedding")

"""`wire_precision: bf16` rounds the gradients that ranks exchange, and nothing else."""

import numpy as np
import pytest
from harness import distance
from resuming import assert_same_run
from samples import layers, linear, make_split

WIRE = "trainer.wire_precision=bf16"
# Large enough for several buckets.
MODEL = layers(linear(600), "BatchNorm1d", "ReLU", linear(600), "ReLU")


@pytest.mark.parametrize("settings", [(), ("trainer.micro_batch_size=50",)], ids=["whole", "cut"])
def test_only_the_gradient_is_rounded(training, settings):
    make_split(training.path, "train", 301)  # a count that bf16 cannot hold
    settings += (MODEL, "datamodule.train.batch_size=301", "datamodule.val=null")
    start = training.train(*settings, "trainer.max_steps=0").weights
    settings += ("trainer.max_steps=1",)
    run, exact = (training.train(*settings, *wire, ranks=2) for wire in ([WIRE], []))
    for metric in ("train/loss", "train/accuracy"):
        assert run.column(metric) == exact.column(metric)
    weights, expected = run.weights, exact.weights
    for name in ("1.running_mean", "1.running_var"):
        assert np.array_equal(weights[name], expected[name])
    for name in ("0.weight", "3.weight", "5.weight"):
        error = np.linalg.norm(weights[name] - expected[name])
        assert 1e-4 < error / np.linalg.norm(expected[name] - start[name]) < 1e-2


# A sharded update takes each part of the gradient from another rank's copy.
def test_all_ranks_get_the_same_bits(training):
    sharded = training.train(MODEL, WIRE, "trainer.shard_optimizer=true", ranks=3)
    assert_same_run(sharded, training.train(MODEL, WIRE, ranks=3))


def test_one_rank_rounds_nothing(workspace):
    assert distance(workspace.train(WIRE).weights, workspace.train().weights) == 0


def test_any_ranks_refuses_it(workspace):
    result = workspace.launch(WIRE, "trainer.reproducible=any_ranks", "trainer.micro_batch_size=2")
    result.failed("trainer.wire_precision", "any_ranks forbids")

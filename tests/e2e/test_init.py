"""The `init` list: what it applies to, that no machine changes it, and its errors."""

import numpy as np
import pytest
from samples import layers, linear

INITIAL = "trainer.max_steps=0"
WIDE = layers(linear(300), "BatchNorm1d", linear(150), linear(170), linear(190))


def init(*entries):
    return f"init=[{', '.join(f'{{_target_: {entry}}}' for entry in entries)}]"


RANDOM = init(
    "trunc_normal_, params: '*.bias', a: 1, b: 1.1",
    "kaiming_normal_, params: 0.weight",
    "orthogonal_, params: [2.weight, 3.weight]",
    "sparse_, params: 4.weight, sparsity: 0.4",
)


def test_the_same_at_any_rank_and_thread_count(training):
    runs = [
        training.train(
            INITIAL, WIDE, RANDOM, "trainer.accelerator=cpu", env={"OMP_NUM_THREADS": "1"}
        ),
        training.train(INITIAL, WIDE, RANDOM, env={"OMP_NUM_THREADS": "3"}),
        training.train(INITIAL, WIDE, RANDOM, ranks=2),
    ]
    assert len({run.files()["model.safetensors"] for run in runs}) == 1
    reseeded = training.train(INITIAL, WIDE, RANDOM, "seed=1").weights
    for name in "0.bias", "0.weight", "2.weight", "4.weight":
        assert not np.array_equal(reseeded[name], runs[0].weights[name])


def test_later_entries_and_weights_win_and_the_rest_stays(workspace):
    plain = workspace.train(INITIAL, WIDE)
    entries = init(
        "eye_, params: ['1.*', '2.*']",  # suits only the last, which nothing later takes
        "constant_, params: '[12].*', ndim: 1, val: 7",
        "zeros_, params: 1.bias",
    )
    weights = workspace.train(INITIAL, WIDE, entries).weights
    assert (weights["1.weight"] == 7).all()
    assert (weights["2.bias"] == 7).all()
    assert not weights["1.bias"].any()
    assert np.array_equal(weights["2.weight"], np.eye(150, 300))
    for name in "0.weight", "1.running_var", "3.bias":
        assert np.array_equal(weights[name], plain.weights[name])
    source = f"weights={{path: {plain.folder}/model.safetensors, skip: 2.bias}}"
    loaded = workspace.train(INITIAL, WIDE, entries, source).weights
    assert np.array_equal(loaded["2.weight"], plain.weights["2.weight"])
    assert (loaded["2.bias"] == 7).all()


def test_bounds_far_from_the_mean(workspace):
    entries = init(
        "trunc_normal_, params: 0.weight, a: 30, b: 1e30",
        "trunc_normal_, params: 0.bias, std: 1e-9, a: 1, b: 2",
    )
    weights = workspace.train(INITIAL, WIDE, entries).weights
    assert weights["0.weight"].min() >= 30
    assert (weights["0.weight"] - 30).mean() == pytest.approx(1 / 30, rel=0.1)
    assert (weights["0.bias"] == 1).all()


@pytest.mark.parametrize(
    ("entry", "phrases"),
    [
        ("zeros_, params: [0.bias, bias]", ["init.0.params", "did you mean '*.bias'"]),
        ("zeros_, params: '*.bias', ndim: 2", ["init.0.ndim"]),
        ("zeros_", ["needs 'params'"]),
        ("kaiming_normal_, params: '*'", ["0.bias", "at least 2", "ndim"]),
        ("dirac_, params: 0.weight", ["at least 3"]),
        ("uniform_, params: '*', a: 2", ["init.0.a", "above"]),
        ("constant_, params: '*', val: 1e39", ["not finite"]),
        ("xavier_normal_, params: 0.weight, gain: swish", ["gain", "leaky_relu"]),
    ],
)
def test_bad_entries(workspace, entry, phrases):
    workspace.launch(init(entry)).failed(*phrases)
    assert not workspace.run_folders()

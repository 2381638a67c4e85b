"""Rate functions, schedulers and initialisers from a plugin."""

import numpy as np
import pytest
from harness import PROGRAM, ROOT
from test_plugins import compile_plugin


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """The override that loads it."""
    source, library = ROOT / "tests/plugins/recipes.c", tmp_path_factory.mktemp("plugin") / "a.so"
    return f"plugins={compile_plugin(source, library, PROGRAM.parent / 'include', '-Werror')}"


def test_a_rate_function(workspace, plugin):
    factors = 1 / np.sqrt(np.arange(1, 11))
    for name, expected in ("LambdaLR", factors), ("MultiplicativeLR", factors.cumprod()):
        schedule = f"lr_scheduler={{_target_: {name}, interval: step, lr_lambda: InverseRoot}}"
        assert workspace.train(plugin, schedule).column("train/lr") == pytest.approx(0.1 * expected)


def test_a_scheduler_that_holds_built_in_ones(workspace, plugin):
    inner = "{_target_: SequentialLR, interval: step, milestones: 4, schedulers: [LinearLR, %s]}"
    cosine, averaging = inner % "CosineAnnealingLR", inner % "{_target_: SWALR, swa_lr: 0}"
    outer = "lr_scheduler={_target_: Halved, interval: step, schedulers: %s}"
    whole = workspace.train(f"lr_scheduler={cosine}").column("train/lr")
    assert workspace.train(plugin, outer % cosine).column("train/lr") == [r / 2 for r in whole]
    workspace.launch(plugin, outer % averaging).failed("SWALR cannot run inside a plugin's")


def test_an_initialiser(workspace, plugin):
    signs, normal = (
        workspace.train(plugin, "trainer.max_steps=0", f"init={{_target_: {name}, params: '*'}}")
        for name in ("signs_", "normal_")
    )
    for name, values in normal.weights.items():
        assert np.array_equal(signs.weights[name], np.sign(values))

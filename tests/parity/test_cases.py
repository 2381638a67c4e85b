"""Every case matches PyTorch, and a small change to the arithmetic would be noticed."""

from pathlib import Path

import pytest

from .catalogue import CASES
from .comparison import compare


@pytest.mark.parametrize(
    ("name", "ranks"), [(name, ranks) for name, case in CASES.items() for ranks in case.ranks]
)
def test_matches_pytorch(name: str, ranks: int, device: list[str], tmp_path: Path) -> None:
    config = CASES[name].prepare(tmp_path, *device, f"trainer.devices={ranks}")
    comparison = compare(config, tmp_path, weight_bound=CASES[name].weight_bound)
    print(comparison)
    assert comparison.matches
    assert comparison.movement > 10 * comparison.gaps["parameters"].bound


@pytest.mark.parametrize(
    ("change", "quantity"),
    [
        ("optimizer.momentum=0.89", "parameters"),
        ("optimizer.lr=0.020001", "train/lr"),
        ("model.layers.1={_target_: BatchNorm2d, momentum: 0.11}", "buffers"),
        ("datamodule.val.drop_last=true", "val/loss"),
        ("trainer.log_every_n_steps=2", "train/loss"),
    ],
)
def test_notices_a_difference(change: str, quantity: str, tmp_path: Path) -> None:
    case = CASES["training.batch_norm"]
    config = case.prepare(tmp_path, "trainer.accelerator=cpu")
    comparison = compare(config, tmp_path, reference_config=case.prepare(tmp_path, change))
    assert not comparison.gaps[quantity].passes
    assert not comparison.matches

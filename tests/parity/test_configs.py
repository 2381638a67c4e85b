"""The example configs, as written, reach PyTorch's results, and PyTorch can use their weights."""

from pathlib import Path

import pytest

from .comparison import ACCURACY_BOUND, BOUNDS
from .program import ROOT, resolve, train
from .reference import Reference


# The accuracy is the middle of what PyTorch reaches on the config over three seeds.
@pytest.mark.full_run
@pytest.mark.parametrize(("name", "ranks", "accuracy"), [("mlp", 3, 0.8895), ("cnn", 2, 0.9125)])
def test_reaches_pytorchs_accuracy(
    name: str, ranks: int, accuracy: float, device: list[str], tmp_path: Path
) -> None:
    config = resolve(ROOT / f"configs/{name}.yaml", [*device, f"trainer.devices={ranks}"])
    run = train(config, tmp_path / "run")
    logged = run.rows[-1]
    loaded = Reference(config, run.weights).validate()
    print(f"explaunch: {logged}\nPyTorch with its weights: {loaded}")
    assert logged["val/accuracy"] == pytest.approx(accuracy, abs=ACCURACY_BOUND)
    assert loaded["val/samples"] == logged["val/samples"] == 10_000
    assert loaded["val/loss"] == pytest.approx(logged["val/loss"], rel=BOUNDS["fp32"])
    # Rounding may flip one near tie.
    assert loaded["val/accuracy"] == pytest.approx(logged["val/accuracy"], abs=1.5 / 10_000)

"""Every depth of ResNet has torchvision's tensors, and starts from its distributions."""

import math
from pathlib import Path

import pytest
import torch

from .catalogue import Case, Data
from .comparison import comparable
from .program import initial_weights
from .reference import Reference
from .test_initialisation import distribution_gap

COMPARED_VALUES = 4096


@pytest.mark.parametrize("depth", [18, 34, 50, 101, 152])
def test_initial_tensors(depth: int, tmp_path: Path) -> None:
    model = {"_target_": "ResNet", "depth": depth, "num_classes": 5}
    if depth > 34:  # narrow, to be quick
        model |= {"groups": 2, "width_per_group": 2, "zero_init_residual": True}
    config = comparable(
        Case({"model": model}, [1], Data()).prepare(tmp_path, "trainer.accelerator=cpu")
    )
    ours = initial_weights(config, tmp_path / "run")
    torch.manual_seed(0)
    theirs = Reference(config).model.state_dict()
    assert {name: value.shape for name, value in ours.items()} == {
        name: value.shape for name, value in theirs.items()
    }
    for name, value in theirs.items():
        actual, expected = (each.flatten()[:COMPARED_VALUES] for each in (ours[name], value))
        if expected.min() == expected.max():
            assert actual.equal(expected), name
        else:  # equal distributions exceed this once in a million times
            assert distribution_gap(actual, expected) < math.sqrt(14.5 / len(expected)), name

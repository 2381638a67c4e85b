"""Initial weights follow the same distributions as PyTorch's."""

import math
from pathlib import Path

import torch
from torch import Tensor

from .catalogue import Case, Data
from .comparison import comparable
from .program import initial_weights
from .reference import Reference

# Wide enough that even a bias tells a wrong scale from the right one.
LAYERS = [
    {"_target_": "Conv2d", "out_channels": 1500, "kernel_size": [3, 2]},
    "BatchNorm2d",
    {"_target_": "Conv2d", "out_channels": 1200, "kernel_size": 2, "groups": 100},
    "Flatten",
    {"_target_": "Linear", "out_features": 1000},
    "BatchNorm1d",
]


def distribution_gap(first: Tensor, second: Tensor) -> float:
    """The Kolmogorov-Smirnov statistic of two samples of one size."""
    first, second = first.flatten().sort().values, second.flatten().sort().values
    points = torch.cat([first, second])
    below = [torch.searchsorted(sample, points, right=True) for sample in (first, second)]
    return int((below[0] - below[1]).abs().max()) / len(first)


def test_default_distributions(device: list[str], tmp_path: Path) -> None:
    case = Case({"model.layers": LAYERS}, [1], Data(shape=(3, 4, 3)))
    config = comparable(case.prepare(tmp_path, *device))
    ours = initial_weights(config, tmp_path / "run")
    torch.manual_seed(0)
    theirs = Reference(config).model.state_dict()
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        assert (ours[name].shape, ours[name].dtype) == (expected.shape, expected.dtype), name
        if expected.min() == expected.max():
            assert ours[name].equal(expected), name
        else:  # equal distributions exceed this once in 10,000 times
            assert distribution_gap(ours[name], expected) < math.sqrt(9.9 / expected.numel()), name

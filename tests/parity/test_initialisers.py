"""Each entry of `init` gives the distribution, or the structure, that PyTorch's function gives."""

import math
from pathlib import Path
from typing import Any

import pytest
import torch
from torch import Tensor, nn

from .catalogue import Case, Data
from .comparison import comparable
from .program import Config, explaunch, initial_weights
from .test_initialisation import distribution_gap

NONLINEARITIES = ["linear", "conv2d", "conv_transpose1d", "sigmoid", "tanh", "relu", "selu"]
OF_KERNELS: list[tuple[str, Config]] = [
    ("zeros_", {}),
    ("ones_", {}),
    ("constant_", {"val": -0.3}),
    ("uniform_", {}),
    ("uniform_", {"a": -3, "b": -1}),
    ("normal_", {}),
    ("normal_", {"mean": 2, "std": 0.1}),
    ("trunc_normal_", {}),
    ("trunc_normal_", {"mean": 1, "std": 0.5, "a": 0.8, "b": 3}),
    ("trunc_normal_", {"std": 2, "a": -0.3, "b": 0.9}),
    ("trunc_normal_", {"mean": 1, "a": -6, "b": -3}),
    ("dirac_", {}),
    ("dirac_", {"groups": 4}),
    ("xavier_uniform_", {}),
    ("xavier_uniform_", {"gain": "leaky_relu"}),
    ("xavier_normal_", {}),
    ("xavier_normal_", {"gain": 0.4}),
    ("kaiming_uniform_", {}),
    ("kaiming_uniform_", {"a": 2, "mode": "fan_out"}),
    ("kaiming_normal_", {}),
    ("kaiming_normal_", {"a": 0.5, "mode": "fan_out"}),
    *(("kaiming_normal_", {"a": 3, "nonlinearity": name}) for name in NONLINEARITIES),
    ("orthogonal_", {"gain": "tanh"}),
]
OF_MATRICES: list[tuple[str, Config]] = [
    ("orthogonal_", {}),
    ("orthogonal_", {"gain": 2}),
    ("eye_", {}),
    ("eye_", {}),
    ("sparse_", {"sparsity": 0.1}),
    ("sparse_", {"sparsity": 0.77, "std": 2}),
]


def check_orthogonal(ours: Tensor, gain: float) -> None:
    matrix = ours.flatten(1).double() / gain
    matrix = matrix.T if len(matrix) < matrix.shape[1] else matrix
    assert (matrix.T @ matrix - torch.eye(matrix.shape[1])).abs().max() < 1e-5
    # Without the signs of R's diagonal, this one would lean to one side.
    assert abs(matrix.diagonal().sum()) < 4 * math.sqrt(matrix.shape[1] / len(matrix))


def check_sparse(ours: Tensor, theirs: Tensor) -> None:
    zeros = ours == 0
    assert zeros.sum(0).equal((theirs == 0).sum(0))
    share, columns = zeros.double().mean(), ours.shape[1]
    spread = math.sqrt(share * (1 - share) / columns)
    assert (zeros.double().mean(1) - share).abs().max() < 5 * spread
    assert len(zeros.unique(dim=1).T) == columns


def check(name: str, options: dict[str, Any], ours: Tensor) -> None:
    if isinstance(options.get("gain"), str):
        options = {"gain": nn.init.calculate_gain(options["gain"])}
    theirs = getattr(nn.init, name)(torch.empty_like(ours), **options)
    if name in ("zeros_", "ones_", "constant_", "eye_", "dirac_"):
        assert ours.equal(theirs)
        return
    assert distribution_gap(ours, theirs) < math.sqrt(9.9 / ours.numel())
    assert float(ours.std()) == pytest.approx(float(theirs.std()), rel=0.02)
    if name == "trunc_normal_":
        assert options.get("a", -2) <= ours.min() < ours.max() <= options.get("b", 2)
    if name == "orthogonal_":
        check_orthogonal(ours, options.get("gain", 1))
    if name == "sparse_":
        check_sparse(ours, theirs)


@pytest.mark.filterwarnings("ignore:mean is more than 2 std")
def test_values(device: list[str], tmp_path: Path) -> None:
    kernel = {"_target_": "Conv2d", "kernel_size": [3, 2], "padding": "same"}
    layers: list[Any] = [{**kernel, "out_channels": 148}]
    layers += [{**kernel, "out_channels": (92, 148)[i % 2]} for i in range(len(OF_KERNELS))]
    layers.append("Flatten")
    layers += [{"_target_": "Linear", "out_features": size} for size in (301, 522) * 3]
    places = [*range(1, len(OF_KERNELS) + 1), *range(len(OF_KERNELS) + 2, len(layers))]
    entries = dict(zip(places, OF_KERNELS + OF_MATRICES, strict=True))
    init = [
        {"_target_": f"torch.nn.init.{name}", "params": f"{place}.weight", **options}
        for place, (name, options) in entries.items()
    ]
    case = Case({"model.layers": layers, "init": init}, [1], Data(shape=(3, 2, 2)))
    weights = initial_weights(comparable(case.prepare(tmp_path, *device)), tmp_path / "run")
    torch.manual_seed(0)
    for place, (name, options) in entries.items():
        print(name, options)
        check(name, options, weights[f"{place}.weight"])


def test_every_initialiser_of_pytorch_is_there_and_checked() -> None:
    listed = explaunch("help").partition("\ninitialiser:\n")[2].partition("\n\n")[0]
    names = {line.split()[0] for line in listed.splitlines()}
    assert names == {name for name in nn.init.__all__ if name.endswith("_")}
    assert names == {name for name, _ in OF_KERNELS + OF_MATRICES}

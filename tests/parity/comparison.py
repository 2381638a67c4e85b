"""Trains one config in explaunch and in PyTorch from the same weights, and measures the gaps."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from .components import components_in
from .program import Config, Run, initial_weights, train
from .reference import Reference

BOUNDS = {"fp32": 1e-4, "bf16": 2e-2}
OPTIMIZER_BOUND = 1e-5  # of the weights, in the cases that test an optimizer
ACCURACY_BOUND = 0.005
SHARES = ("accuracy", "top5", "macro_f1")
RATE_BOUND = 1e-9
ROUNDING_FACTOR = 10  # a bound may rise to this many times PyTorch's own fp32-to-fp64 gap
COUNTS = {"step", "epoch", "samples", "val/samples", "integer buffers"}


@dataclass(frozen=True)
class Gap:
    """The relative L2 error of all of a quantity's values together."""

    quantity: str
    error: float
    bound: float

    @property
    def passes(self) -> bool:
        return self.error <= self.bound


@dataclass(frozen=True)
class Comparison:
    gaps: dict[str, Gap]
    movement: float  # the error that the parameters would have without any training

    @property
    def matches(self) -> bool:
        return all(gap.passes for gap in self.gaps.values())

    def __str__(self) -> str:
        lines = [f"{'':20} {'error':>8} {'bound':>8}"]
        for gap in self.gaps.values():
            verdict = "ok" if gap.passes else "DIFFERS"
            lines.append(f"{gap.quantity:20} {gap.error:8.1e} {gap.bound:8.1e}  {verdict}")
        return "\n".join([*lines, f"Training moved the parameters by {self.movement:.1e}."])


def joined(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([torch.empty(0), *(tensor.double().flatten() for tensor in tensors)])


def quantities(run: Run, parameters: set[str]) -> dict[str, Tensor]:
    buffers = [run.weights[name] for name in sorted(run.weights.keys() - parameters)]
    found = {
        "parameters": joined(run.weights[name] for name in sorted(parameters)),
        "buffers": joined(each for each in buffers if each.is_floating_point()),
        "integer buffers": joined(each for each in buffers if not each.is_floating_point()),
    }
    for key in sorted({key for row in run.rows for key in row}):
        if key != "time" and not key.startswith("perf/"):
            values = [row[key] for row in run.rows if key in row]
            found[key] = torch.tensor(values, dtype=torch.float64)
    return {name: values for name, values in found.items() if len(values)}


def relative_error(actual: Tensor | None, expected: Tensor | None) -> float:
    if actual is None or expected is None or actual.shape != expected.shape:
        return math.inf
    return 0 if actual.equal(expected) else float((actual - expected).norm() / expected.norm())


def bound_of(quantity: str, precision: str) -> float:
    if quantity in COUNTS:
        return 0
    if quantity.startswith("train/lr"):
        return RATE_BOUND
    # Rounding can flip a near tie, which moves an accuracy by a whole sample.
    return max(BOUNDS[precision], ACCURACY_BOUND if quantity.endswith(SHARES) else 0)


def comparable(config: Config) -> Config:
    """Turns off shuffling and TF32, and settles the number of ranks."""
    config = copy.deepcopy(config)
    for loader in filter(None, map(config["datamodule"].get, ("train", "val", "test"))):
        loader["shuffle"] = False
    trainer = config["trainer"]
    trainer["devices"] = trainer["devices"] or 1
    trainer["precision"] = trainer["precision"].replace("tf32", "fp32")
    return config


def compare(
    config: Config,
    folder: Path,
    reference_config: Config | None = None,
    weight_bound: float | None = None,
) -> Comparison:
    """`config` is resolved. PyTorch trains `reference_config` instead, if there is one."""
    config, reference_config = comparable(config), comparable(reference_config or config)
    initial = initial_weights(config, folder / "initial")
    reference = Reference(reference_config, initial)
    parameters = {name for name, _ in reference.model.named_parameters()}
    actual = quantities(train(config, folder / "trained"), parameters)
    expected = quantities(reference.train(), parameters)

    precision = config["trainer"]["precision"]
    if any(each["_target_"] == "Muon" for each in components_in(config["optimizer"])):
        precision = "bf16"  # in which it orthogonalises
    gaps = {
        name: Gap(
            name, relative_error(actual.get(name), expected.get(name)), bound_of(name, precision)
        )
        for name in {**expected, **actual}
    }
    if weight_bound and precision == "fp32":
        gaps["parameters"] = replace(gaps["parameters"], bound=weight_bound)
    if not all(gap.passes for gap in gaps.values()):
        exact = quantities(Reference(reference_config, initial, torch.float64).train(), parameters)
        for name, values in expected.items():
            rounding = ROUNDING_FACTOR * relative_error(values, exact[name])
            gaps[name] = replace(gaps[name], bound=max(gaps[name].bound, rounding))
    untrained = quantities(Run(initial, []), parameters)["parameters"]
    return Comparison(gaps, relative_error(untrained, expected["parameters"]))

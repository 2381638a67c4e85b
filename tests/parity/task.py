"""Builds a config's task: what it computes from a model's outputs and the targets."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .components import construct
from .program import Config


@dataclass(frozen=True)
class Mean:
    """A batch's value, and its weight among batches."""

    value: Tensor
    count: float


# From outputs and targets to metrics by name. `loss` is the one that is minimised.
Task = Callable[[Tensor, Tensor], dict[str, Mean]]


def build_classification(task: Config, dtype: torch.dtype) -> Task:
    weight = task["loss"]["weight"]
    criterion = construct({**task["loss"], "weight": weight and torch.tensor(weight, dtype=dtype)})

    def score(logits: Tensor, targets: Tensor) -> dict[str, Mean]:
        labels = targets.long().flatten()
        counted = labels != criterion.ignore_index
        total = float(criterion.weight[labels[counted]].sum() if weight else counted.sum())
        correct = (logits.argmax(1) == labels)[counted]
        return {
            # PyTorch's mean of nothing is NaN, where explaunch takes a zero gradient.
            "loss": Mean(criterion(logits, labels) if total else logits.sum() * 0, total),
            "accuracy": Mean(correct.double().mean(), len(correct)),
        }

    return score


BUILDERS: dict[str, Callable[[Config, torch.dtype], Task]] = {
    "Classification": build_classification,
}


def build_task(task: Config, dtype: torch.dtype) -> Task:
    return BUILDERS[task["_target_"]](task, dtype)

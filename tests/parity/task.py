"""Builds a config's task: what it computes from a model's outputs and the targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .components import construct
from .metrics import flag_metrics, label_metrics, regression_metrics
from .program import Config


@dataclass(frozen=True)
class Mean:
    """A batch's value, and its weight among batches."""

    value: Tensor
    count: float


def mean_of(values: Tensor) -> Mean:
    return Mean(values.double().mean(), values.numel())


class Task:
    def __init__(self, criterion: Any) -> None:
        self.criterion = criterion

    def __call__(self, outputs: Tensor, targets: Tensor) -> dict[str, Mean]:
        """A batch's metrics by name. `loss` is the one that is minimised."""
        raise NotImplementedError

    def summarise(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        """Further metrics of evaluation, from all of its samples at once."""
        return {}


def as_labels(logits: Tensor, targets: Tensor) -> Tensor:
    if targets.numel() == logits.numel():
        return targets.view(logits.shape).argmax(1)
    return targets.long().view(logits[:, 0].shape)


class Classification(Task):
    def __call__(self, outputs: Tensor, targets: Tensor) -> dict[str, Mean]:
        labels = as_labels(outputs, targets)
        counted = labels != self.criterion.ignore_index
        weight, soft = self.criterion.weight, targets.numel() > labels.numel()
        total = float(counted.sum() if soft or weight is None else weight[labels[counted]].sum())
        # PyTorch's mean of nothing is NaN, where explaunch takes a zero gradient.
        loss = self.criterion(outputs, targets if soft else labels) if total else outputs.sum() * 0
        correct = (outputs.argmax(1) == labels)[counted]
        return {"loss": Mean(loss, total), "accuracy": mean_of(correct)}

    def summarise(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        labels = as_labels(outputs, targets)
        counted = labels != self.criterion.ignore_index
        return label_metrics(outputs.movedim(1, -1)[counted], labels[counted])


class MultiLabel(Task):
    def __call__(self, outputs: Tensor, targets: Tensor) -> dict[str, Mean]:
        logits = outputs.movedim(1, -1)  # where PyTorch broadcasts a weight for each class
        targets = targets.view(outputs.shape).to(outputs.dtype).movedim(1, -1)
        return {
            "loss": Mean(self.criterion(logits, targets), targets.numel()),
            "accuracy": mean_of((logits > 0) == (targets > 0.5)),
        }

    def summarise(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        return flag_metrics(outputs > 0, targets.view(outputs.shape) > 0.5)


class Regression(Task):
    def __call__(self, outputs: Tensor, targets: Tensor) -> dict[str, Mean]:
        loss = self.criterion(outputs, targets.view(outputs.shape).to(outputs.dtype))
        return {"loss": Mean(loss, targets.numel())}

    def summarise(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        return regression_metrics(outputs.double(), targets.view(outputs.shape).double())


class LanguageModeling(Task):
    def __call__(self, outputs: Tensor, targets: Tensor) -> dict[str, Mean]:
        logits, labels = outputs.flatten(0, 1), targets.long().flatten()
        scores = Classification(self.criterion)(logits, labels)
        plain = nn.CrossEntropyLoss(ignore_index=self.criterion.ignore_index)
        return {**scores, "perplexity": Classification(plain)(logits, labels)["loss"]}


# Metrics that are a function of the mean over batches.
FINISHES: dict[str, Callable[[float], float]] = {"perplexity": math.exp}

TASKS: dict[str, type[Task]] = {
    "Classification": Classification,
    "LanguageModeling": LanguageModeling,
    "Regression": Regression,
}


def build_task(task: Config, dtype: torch.dtype) -> Task:
    loss = {
        option: torch.tensor(value, dtype=dtype) if isinstance(value, list) else value
        for option, value in task["loss"].items()
    }
    criterion = construct(loss)
    multi_label = isinstance(criterion, nn.BCEWithLogitsLoss)
    return MultiLabel(criterion) if multi_label else TASKS[task["_target_"]](criterion)

"""The metrics of a whole evaluation. F1 and R^2 are those of scikit-learn's defaults."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot


def by_channel(values: Tensor) -> Tensor:
    return values.movedim(1, -1).flatten(0, -2)


def f1_of_columns(predicted: Tensor, actual: Tensor) -> Tensor:
    """NaN for a column that is never true in either."""
    return 2 * (predicted & actual).sum(0).double() / (predicted.sum(0) + actual.sum(0))


def macro_f1(predictions: Tensor, labels: Tensor, classes: int) -> float:
    return float(f1_of_columns(one_hot(predictions, classes), one_hot(labels, classes)).nanmean())


def label_metrics(logits: Tensor, labels: Tensor) -> dict[str, float]:
    classes = logits.shape[1]
    if not len(labels):
        return {}
    metrics = {"macro_f1": macro_f1(logits.argmax(1), labels, classes)}
    if classes > 5:
        best = logits.argsort(dim=1, descending=True, stable=True)[:, :5]
        metrics["top5"] = float((best == labels[:, None]).any(1).double().mean())
    return metrics


def flag_metrics(predicted: Tensor, actual: Tensor) -> dict[str, float]:
    if predicted.shape[1] == 1:
        return {"macro_f1": macro_f1(predicted.flatten().long(), actual.flatten().long(), 2)}
    scores = f1_of_columns(by_channel(predicted), by_channel(actual))
    return {"macro_f1": float(scores.nan_to_num().mean())}


def regression_metrics(outputs: Tensor, targets: Tensor) -> dict[str, float]:
    errors = outputs - targets
    norms = targets.flatten(1).norm(dim=1)
    unexplained = by_channel(errors).square().mean(0)
    variance = by_channel(targets).var(0, correction=0)
    r2 = torch.where(variance > 0, 1 - unexplained / variance, unexplained == 0)
    return {
        "mse": float(errors.square().mean()),
        "mae": float(errors.abs().mean()),
        "relative_l2": float((errors.flatten(1).norm(dim=1) / norms)[norms > 0].mean()),
        "r2": float(r2.mean()),
    }

"""Targets of each kind and of any shape, which depend on the inputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mixtures(inputs: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Each target is one of its sample's inputs, plus a little of another and an offset."""
    flat = inputs.reshape(len(inputs), -1)
    places = np.arange(math.prod(shape)) % flat.shape[1]
    return (flat[:, places] + 0.3 * flat[:, places - 1] + 0.2).reshape(len(inputs), *shape)


# From mixtures and the number of classes.
KINDS: dict[str, Callable[[NDArray[Any], int], NDArray[Any]]] = {
    "flags": lambda values, _: values > 0.5,
    "labels": lambda values, classes: (classes / (1 + np.exp(-values))).astype(np.uint8),
    "numbers": lambda values, _: values,
    "probabilities": lambda values, _: np.exp(values) / np.exp(values).sum(1, keepdims=True),
}

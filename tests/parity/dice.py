"""Answers torch's random functions with the draws of worker/data/transforms/dice.c.

torchvision still chooses each draw's kind and range, so equal results mean equal distributions.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode

from .philox import random_words

BULK = 256  # words that are drawn at once for a field of values


def unit_interval(words: Any) -> Any:
    return (words >> 8) / 2**24


class Dice(TorchFunctionMode):
    def __init__(self, seed: int, stream: int, step: int, position: int) -> None:
        super().__init__()
        self.key, self.used = (seed, stream, step, range(position, position + 1)), 0
        self.words = np.empty(0, np.uint32)

    def take(self, count: int) -> NDArray[np.uint32]:
        self.used += count
        if self.used > len(self.words):
            self.words = random_words(*self.key, 2 * self.used + 32)[0]
        return self.words[self.used - count : self.used]

    def word(self) -> int:
        return int(self.take(1)[0])

    def uniform(self, low: float = 0, high: float = 1) -> float:
        return float(low + (high - low) * unit_interval(self.word()))

    def integer(self, low: int, end: int) -> int:
        return low + (self.word() * (end - low) >> 32)

    def order(self, count: int) -> list[int]:
        order = list(range(count))
        for i in range(count):
            place = self.integer(0, i + 1)
            order[i], order[place] = order[place], order[i]
        return order

    def weighted(self, weights: Sequence[float]) -> int:
        drawn = self.uniform(0, sum(weights))
        return sum(drawn >= edge for edge in itertools.accumulate(weights[:-1]))

    def bulk(self, count: int) -> NDArray[np.uint32]:
        self.take(-self.used % 4)
        words = self.take(count + -count % BULK)
        return words.reshape(-1, BULK // 4, 4).transpose(0, 2, 1).reshape(-1, BULK)

    def uniforms(self, count: int) -> NDArray[Any]:
        return np.ravel(unit_interval(self.bulk(count)))[:count]

    def normals(self, count: int) -> NDArray[Any]:
        first, second = np.split(self.bulk(count), 2, axis=1)
        length = np.sqrt(-2 * np.log(1 - unit_interval(first)))
        angle = (unit_interval(second) - 0.5) * math.pi
        sign = np.where(first & 1, 1, -1)
        return np.hstack([length * np.sin(angle), sign * length * np.cos(angle)]).ravel()[:count]

    def log_gamma(self, alpha: float) -> float:
        uniform: Iterator[float] = ((self.word() + 0.5) / 2**32 for _ in itertools.count())
        d = alpha + 2 / 3
        while True:
            length = math.sqrt(-2 * math.log(next(uniform)))
            normal = length * math.cos(2 * math.pi * next(uniform))
            v = (1 + normal / math.sqrt(9 * d)) ** 3
            if v > 0 and math.log(next(uniform)) < normal**2 / 2 + d * (1 - v + math.log(v)):
                return math.log(d * v) + math.log(next(uniform)) / alpha

    def shares(self, alphas: Sequence[float]) -> NDArray[Any]:
        logs = np.array([self.log_gamma(alpha) for alpha in alphas], np.float32).astype(float)
        shares = np.exp(logs - logs.max()).astype(np.float32).astype(float)
        return np.asarray(shares / shares.sum())

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Keeps the shape and type of what torch drew, and replaces the values."""
        kwargs = kwargs or {}
        drawn = func(*args, **kwargs)
        values: Any
        match getattr(func, "__name__", None):
            case "rand" if drawn.dim() > 1:
                values = self.uniforms(drawn.numel())
            case "rand" | "uniform_":
                limits = [float(each) for each in args[1:]]
                values = [self.uniform(*limits) for _ in range(drawn.numel())]
            case "randint":
                ends = [each for each in (*args, *kwargs.values()) if isinstance(each, int)]
                values = self.integer(*[0, *ends][-2:])
            case "randperm":
                values = self.order(drawn.numel())
            case "multinomial":
                values = self.weighted(args[0].tolist())
            case "randn_like" | "normal_":
                values = self.normals(drawn.numel())
            case "_sample_dirichlet":
                values = self.shares(args[0].flatten().tolist())
            case _:
                return drawn
        return drawn.copy_(torch.tensor(values, dtype=drawn.dtype).view(drawn.shape))

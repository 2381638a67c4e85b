"""explaunch's orders and splits, so that PyTorch's DataLoader can be given the same ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

from .philox import LOW_WORD, random_blocks, random_words
from .program import Config

ORDER_STREAM = 1
GOLDEN_RATIO = 0x9E3779B97F4A7C15


def permutation(seed: int, time: int, sample: int, count: int) -> list[int]:
    """The Feistel network of core/permutation.c."""
    (keys,) = random_words(seed, ORDER_STREAM, time, range(sample, sample + 1), 12).tolist()
    bits = max(4, ((count - 1).bit_length() + 1) // 2)

    def shuffled(position: int) -> int:
        left, right = divmod(position, 1 << bits)
        for key in keys:
            product = (right ^ key) * GOLDEN_RATIO % 2**64
            scrambled = (product ^ product >> 32) * GOLDEN_RATIO % 2**64
            left, right = right, left ^ scrambled >> (64 - bits)
        position = left << bits | right
        return position if position < count else shuffled(position)

    return [shuffled(position) for position in range(count)]


def uniforms(seed: int, epoch: int, count: int) -> NDArray[np.float64]:
    words = random_blocks(seed, ORDER_STREAM, epoch, np.arange(count), np.full(count, LOW_WORD))
    return (words[:, 0] << 21 | words[:, 1] >> 11) * 2.0**-53


def numbers_of(option: Any) -> NDArray[Any]:
    if isinstance(option, dict):
        return np.arange(option["start"], option["stop"], option["step"])
    return np.load(option) if isinstance(option, str) else np.array(option, float)


class Order(Sampler[int]):
    """Each pass over it is the next epoch."""

    def __init__(self, sampler: Config, samples: Any, seed: int) -> None:
        self.options, self.samples, self.epoch = sampler, samples, -1
        self.seed = seed + sampler.get("seed", 0)
        given = numbers_of(sampler["indices"]) if "indices" in sampler else range(len(samples))
        self.pool = np.array(given, int)

    def __len__(self) -> int:
        return int(self.options.get("num_samples") or len(self.pool))

    def weighted(self) -> NDArray[Any]:
        if self.options["weights"] == "balanced":
            labels = [int(self.samples[index][1]) for index in self.pool]
            weights = 1 / np.bincount(labels)[labels]
        else:
            weights = numbers_of(self.options["weights"])
        if self.options["replacement"]:
            sums = weights.cumsum()
            return sums.searchsorted(uniforms(self.seed, self.epoch, len(self)) * sums[-1], "right")
        with np.errstate(divide="ignore"):
            return np.argsort(-np.log1p(-uniforms(self.seed, self.epoch, len(weights))) / weights)

    def places(self) -> Any:
        count = len(self.pool)
        if "weights" in self.options:
            return self.weighted()
        if self.options.get("replacement"):
            return (uniforms(self.seed, self.epoch, len(self)) * count).astype(int)
        if not self.options.get("shuffle", self.options["_target_"] != "SequentialSampler"):
            return np.arange(count)
        rounds = range(-(-len(self) // count))
        return np.concatenate([permutation(self.seed, self.epoch, each, count) for each in rounds])

    def __iter__(self) -> Iterator[int]:
        self.epoch += 1
        return iter(self.pool[self.places()[: len(self)]].tolist())


def split_rows(split: Config, targets: Sequence[Any]) -> dict[str, list[int]]:
    count = len(targets)
    groups = [int(target) if split["stratify"] else 0 for target in targets]
    shuffled = permutation(split["seed"], LOW_WORD, LOW_WORD, count)
    left = shuffled if split["shuffle"] else list(reversed(range(count)))
    parts = {}
    for name in "test", "val":
        share = float(split[name])
        wanted = int((max(share * count, 1) if 0 < share < 1 else share) + 0.5)
        taken: list[int] = []
        passed = 0
        for group in sorted(set(groups)):
            own = [row for row in left if groups[row] == group]
            passed += len(own)
            taken += own[: (passed * wanted + len(left) // 2) // len(left) - len(taken)]
        parts[name] = sorted(taken)
        chosen = set(taken)
        left = [row for row in left if row not in chosen]
    return {**parts, "train": sorted(left)}

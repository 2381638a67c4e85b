"""torchvision's crops and flips, given explaunch's random numbers."""

from typing import Any

from torch import Tensor
from torchvision.transforms import v2

from .philox import random_words
from .program import Config

FIRST_MOVE_STREAM = 128
FLIPPED_AXES = {"RandomVerticalFlip": 0, "RandomHorizontalFlip": 1}
MOVES = {"CenterCrop", "RandomCrop", *FLIPPED_AXES}


def crop_at(crop: Any, words: list[int], x: Tensor) -> Any:
    params = crop.make_params([x])
    left, top, right, bottom = params["padding"]
    padded = (top + x.shape[-2] + bottom, left + x.shape[-1] + right)
    for name, word, size, wanted in zip(("top", "left"), words, padded, crop.size, strict=True):
        params[name] = word * (size - wanted + 1) >> 32
    return crop.transform(x, params)


class Move:
    """`index` counts the dataset's earlier crops and flips."""

    def __init__(self, component: Config, index: int, seed: int) -> None:
        options = dict(component)
        self.name, self.stream, self.seed = options.pop("_target_"), FIRST_MOVE_STREAM + index, seed
        self.transform = getattr(v2, self.name)(**options)

    def __call__(self, x: Tensor, step: int, position: int) -> Any:
        samples = range(position, position + 1)
        words = random_words(self.seed, self.stream, step, samples, 2)[0].tolist()
        if self.name == "RandomCrop":
            return crop_at(self.transform, words, x)
        if self.name in FLIPPED_AXES:
            flips = (words[FLIPPED_AXES[self.name]] >> 8) / 2**24 < self.transform.p
            return self.transform.transform(x, {}) if flips else x
        return self.transform(x)

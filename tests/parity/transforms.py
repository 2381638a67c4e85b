"""Applies a list of torchvision's transforms, given explaunch's random numbers."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torchvision import tv_tensors
from torchvision.transforms import v2

from .components import components_in
from .dice import Dice
from .program import Config

FIRST_MOVE_STREAM, FIRST_OTHER_STREAM, STREAMS_APART = 128, 1 << 30, 8
MOVES = {"CenterCrop", "Pad", "RandomCrop", "RandomHorizontalFlip", "RandomVerticalFlip"}
MIXERS = {"CutMix", "MixUp"}
ALSO_RANDOM = {
    *MIXERS,
    *("AugMix", "AutoAugment", "ColorJitter", "ElasticTransform", "FiveCrop", "GaussianBlur"),
    *("GaussianNoise", "JPEG", "RandAugment", "ScaleJitter", "TenCrop", "TrivialAugmentWide"),
}
# A tensor of bytes stands for the PIL image, so these two are spelt as what they do to its values.
FOR_TENSORS = {"ToTensor": torch.float32, "ToPILImage": torch.uint8}
CONVERSIONS = {
    *FOR_TENSORS,
    "ConvertImageDtype",
    "PILToTensor",
    "ToDtype",
    "ToImage",
    "ToPureTensor",
}
PIXEL_OPTIONS = ("fill", "threshold", "value")


def is_random(name: str) -> bool:
    return name.startswith("Random") or name in ALSO_RANDOM


def holds_mixer(component: Config) -> bool:
    return any(each["_target_"] in MIXERS for each in components_in(component))


def scaled(component: Config, factor: float) -> Config:
    """Changes the units of the options that are values of pixels."""
    return {
        key: np.multiply(value, factor).round(12).tolist()
        if key in PIXEL_OPTIONS and value not in (None, "random")
        else value
        for key, value in component.items()
    }


def build(component: Config) -> Any:
    """Of options as written, or as resolved, where one number may have become a list."""
    options = {key: value for key, value in component.items() if value is not None}
    name = options.pop("_target_")
    if name in FOR_TENSORS:
        return v2.ToDtype(FOR_TENSORS[name], scale=True)
    if name == "Resize":
        options.setdefault("size", None)
    for key, value in options.items():
        if key == "dtype":
            options[key] = getattr(torch, value.removeprefix("torch."))
        elif key == "policy":
            options[key] = v2.AutoAugmentPolicy(value)
        elif key in ("transformation_matrix", "mean_vector"):
            options[key] = torch.from_numpy(np.load(value))
        elif isinstance(value, list) and len(value) == 1:
            keeps_list = key in ("transforms", "mean", "std", "p")
            options[key] = value if keeps_list else value[0]
    if (fill := options.get("fill")) is not None:
        options["fill"] = {tv_tensors.Image: fill, torch.Tensor: fill, "others": 0}
    return getattr(v2, name)(**options)


class OrderedProducts(TorchFunctionMode):
    """A warp's grid comes from bmm, whose rounding differs between processors and decides which of
    two equally near pixels is shown. This fixes it to the plain sum."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.bmm:
            return func(*args, **(kwargs or {}))
        return sum(args[0][..., i, None] * args[1][:, None, i] for i in range(args[1].shape[1]))


class Seeded:
    """One transform, with the stream that explaunch gives it."""

    def __init__(self, component: Config, owner: "Transforms") -> None:
        self.name, self.owner, self.stream = component["_target_"], owner, 0
        if self.name in MOVES:
            self.stream = next(owner.move_streams)
        elif is_random(self.name):
            self.stream = next(owner.other_streams)
        inner = [Seeded(each, owner) for each in component.get("transforms", [])]
        self.component = {**component, "transforms": inner} if inner else component

    def needs_floats(self) -> bool:
        return (
            self.name in ("LinearTransformation", "MixUp", "Normalize")
            or (self.name == "GaussianNoise" and not self.owner.converts)
            or self.component.get("value") == "random"
        )

    def __call__(self, image: Tensor, *targets: Tensor) -> Any:
        if self.needs_floats():
            image = v2.functional.to_dtype(image, torch.float32, scale=True)
        in_other_units = image.dtype == torch.uint8 and not self.owner.converts
        transform = build(scaled(self.component, 255) if in_other_units else self.component)
        dice = Dice(self.owner.seed, self.stream, *self.owner.place)
        if self.name == "RandomHorizontalFlip":
            dice.take(1)  # the first word is for the lines
        if self.name == "RandomCrop":
            return crop_at(transform, dice, image, *targets)
        if self.name in ("FiveCrop", "TenCrop"):
            return one_crop(transform, dice, self.owner.crop, image, *targets)
        with dice, OrderedProducts():
            return transform(image, *targets)


def crop_at(crop: Any, dice: Dice, *inputs: Tensor) -> Any:
    """torchvision skips the draw for an axis with no room, and the batch gather does not."""
    params = crop.make_params(inputs[:1])
    left, top, right, bottom = params["padding"]
    padded = (top + inputs[0].shape[-2] + bottom, left + inputs[0].shape[-1] + right)
    for name, size, wanted in zip(("top", "left"), padded, crop.size, strict=True):
        params[name] = dice.integer(0, size - wanted + 1)
    results = tuple(crop.transform(each, params) for each in inputs)
    return results if len(results) > 1 else results[0]


def one_crop(crops: Any, dice: Dice, fixed: int | None, *inputs: Tensor) -> Any:
    every = [crops(each.as_subclass(Tensor)) for each in inputs]
    index = dice.integer(0, len(every[0])) if fixed is None else fixed
    results = tuple(type(x)(each[index]) for x, each in zip(inputs, every, strict=True))
    return results if len(results) > 1 else results[0]


class Transforms:
    """The part before MixUp or CutMix applies to samples, and so does the part after."""

    def __init__(self, components: list[Config], seed: int, crop: int | None = None) -> None:
        """`crop` holds FiveCrop and TenCrop to one of theirs."""
        self.seed, self.place, self.crop = seed, (0, 0), crop
        self.move_streams = itertools.count(FIRST_MOVE_STREAM)
        self.other_streams = itertools.count(FIRST_OTHER_STREAM, STREAMS_APART)
        self.converts = any(each["_target_"] in CONVERSIONS for each in components_in(components))
        stages = [Seeded(each, self) for each in components]
        at = next((i for i, each in enumerate(components) if holds_mixer(each)), len(stages))
        self.before, self.mixer, self.after = stages[:at], stages[at : at + 1], stages[at + 1 :]

    def apply(self, stages: list[Seeded], place: tuple[int, int], *inputs: Tensor) -> list[Tensor]:
        """`place` is the step, and the position in its batch. A mask may follow the image."""
        self.place = place
        for stage in stages:
            result = stage(*inputs)
            inputs = result if len(inputs) > 1 else (result,)
        return [each.as_subclass(Tensor) for each in inputs]

    def mix(self, step: int, images: Tensor, labels: Tensor) -> list[Tensor]:
        return self.apply(self.mixer, (step, 0), images, labels)

    def of_sample(self, x: Tensor, target: Any, place: tuple[int, int]) -> tuple[Tensor, Any]:
        """For a dataset's sample, whose bytes are already floats."""
        if not self.before:
            return x, target
        if x.dim() < 3:  # torchvision takes only images: a row or a signal is one of height 1
            (image,) = self.apply(
                self.before, place, x.reshape(len(x) if x.dim() > 1 else 1, 1, -1)
            )
            return image.view(x.shape), target
        if x.dim() > 3:  # its first dimension holds the channels
            (image,) = self.apply(self.before, place, x.movedim(0, -3))
            return image.movedim(-3, 0), target
        fuses = all(each.name in (*MOVES, "Normalize") for each in self.before)
        if not fuses and torch.equal((x * 255).round() / 255, x):
            x = (x * 255).round().to(torch.uint8)
        dense = torch.as_tensor(target).squeeze().dim() >= 2
        masks = [tv_tensors.Mask(target)] if dense else []
        x, *masks = self.apply(self.before, place, tv_tensors.Image(x), *masks)
        return v2.functional.to_dtype(x, torch.float32, scale=True), masks[0] if dense else target

    def of_batch(self, batch: list[Tensor], step: int) -> list[Tensor]:
        if not self.mixer:
            return batch
        images, targets = self.mix(step, *batch)
        after = [self.apply(self.after, (step, i), x)[0] for i, x in enumerate(images)]
        return [torch.stack(after), targets]

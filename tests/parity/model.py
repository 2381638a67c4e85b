"""Builds a config's model, inferring sizes from a sample that is passed through it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .components import construct
from .program import Config
from .resnet import build_resnet

# The dimension of a layer's input that gives each inferred option.
INFERRED_SIZES = {"in_features": -1, "in_channels": 1, "num_features": 1, "num_channels": 1}


def build_plain_layer(layer: Config, x: Tensor) -> nn.Module:
    sizes = {option: x.shape[dimension] for option, dimension in INFERRED_SIZES.items()}
    module: nn.Module = construct(layer, **sizes)
    if "sync" in layer:
        module.sync = layer["sync"]
    return module


def build_sequential(layer: Config, x: Tensor) -> nn.Module:
    modules = nn.Sequential()
    for child in layer["layers"]:
        modules.append(build_model(child, x))
        with torch.no_grad():
            x = modules[-1](x)
    return modules


def build_upsample(layer: Config, x: Tensor) -> nn.Module:
    """PyTorch takes one number or a tuple, and None for a flag that is off."""
    options = {key: value or None for key, value in layer.items()}
    for key in ("size", "scale_factor"):
        if values := options[key]:
            options[key] = tuple(values) if len(values) > 1 else values[0]
    module: nn.Module = construct(options)
    return module


# Layers that are more than a call to the class of the same name.
BUILDERS: dict[str, Callable[[Config, Tensor], nn.Module]] = {
    "ResNet": build_resnet,
    "Sequential": build_sequential,
    "Upsample": build_upsample,
}


def build_model(layer: Config, x: Tensor) -> nn.Module:
    """`x` is a batch of at least two inputs. The model comes in evaluation mode."""
    return BUILDERS.get(layer["_target_"], build_plain_layer)(layer, x).eval()

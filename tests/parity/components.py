"""Finds the library class that a config's component names, and the arguments to give it."""

import inspect
from collections.abc import Iterator
from typing import Any

import torch
import torchvision.transforms.v2

from . import layer_wise
from .program import Config

LIBRARIES = (
    torch.nn,
    torch.nn.init,
    torch.nn.utils,
    torch.optim,
    torch.optim.lr_scheduler,
    torch.optim.swa_utils,
    torch.utils.data,
    layer_wise,
    torchvision.datasets,
    torchvision.transforms.v2,
)

# Options that PyTorch lacks, or that only choose among its own implementations.
NOT_PASSED_ON = {
    "_target_",
    "capturable",
    "differentiable",
    "foreach",
    "fused",
    "inplace",
    "interval",
    "sync",
}


def library_class(name: str) -> Any:
    """Returns None for a name of explaunch's own."""
    return next((getattr(library, name) for library in LIBRARIES if hasattr(library, name)), None)


def construct(component: Config, *positional: Any, **inferred: Any) -> Any:
    """Calls the class of the same name. `inferred` fills the options that are null."""
    name = component["_target_"]
    found = library_class(name)
    if found is None:
        raise NotImplementedError(f"PyTorch has no {name}: add a builder for it to tests/parity")
    arguments = {
        option: inferred.get(option) if value is None else value
        for option, value in component.items()
        if option not in NOT_PASSED_ON
    }
    return found(*positional, **arguments)


def library_defaults(name: str) -> Config:
    found = library_class(name)
    parameters = inspect.signature(found).parameters.values() if found else []
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def components_in(node: Any) -> Iterator[Config]:
    """Yields every mapping with a `_target_`, at any depth."""
    if isinstance(node, dict):
        if "_target_" in node:
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from components_in(child)

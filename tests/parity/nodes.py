"""Modules for the containers and the nodes of a Graph, which PyTorch writes as plain code."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .program import Config


def fold(operation: Callable[[Tensor, Tensor], Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
    """Samples broadcast against each other, so missing dimensions go in after the batch."""
    rank = max(x.dim() for x in inputs)
    aligned = (x.reshape(len(x), *[1] * (rank - x.dim()), *x.shape[1:]) for x in inputs)
    return functools.reduce(operation, aligned)


def cut(options: Config, x: Tensor) -> Tensor:
    kept = slice(options["start"], options["stop"], options["step"])
    return x.movedim(options["dim"], -1)[..., kept].movedim(-1, options["dim"])


FORMULAS: dict[str, Callable[[Config, tuple[Tensor, ...]], Tensor]] = {
    "Add": lambda _, inputs: fold(torch.add, inputs),
    "Concatenate": lambda options, inputs: torch.cat(inputs, options["dim"]),
    "Mean": lambda options, inputs: inputs[0].mean(options["dim"], options["keepdim"]),
    "Multiply": lambda _, inputs: fold(torch.mul, inputs),
    "Permute": lambda options, inputs: inputs[0].permute(options["dims"]),
    "Reshape": lambda options, inputs: inputs[0].reshape(len(inputs[0]), *options["shape"]),
    "Slice": lambda options, inputs: cut(options, inputs[0]),
}


class Formula(nn.Module):
    def __init__(self, layer: Config, x: Tensor) -> None:
        super().__init__()
        self.options = layer

    def forward(self, *inputs: Tensor) -> Tensor:
        return FORMULAS[self.options["_target_"]](self.options, inputs)


class Parameter(nn.Module):
    def __init__(self, layer: Config, x: Tensor) -> None:
        super().__init__()
        noise = torch.randn(layer["shape"]) * (layer["std"] or 0)
        self.weight = nn.Parameter(noise + layer["value"])

    def forward(self, x: Tensor) -> Tensor:
        return self.weight.expand(len(x), *self.weight.shape)


class Residual(nn.Module):
    def __init__(self, layers: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        for name, child in layers.named_children():
            self.add_module(name, child)
        self.shortcut, self.branch = shortcut, layers.forward

    def forward(self, x: Tensor) -> Tensor:
        kept: Tensor = self.shortcut(x)
        return torch.add(kept, self.branch(x))


class Loop(nn.Sequential):
    def __init__(self, body: nn.Module, times: int) -> None:
        super().__init__(body)
        self.times = times

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(self.times):
            x = self[0](x)
        return x


class Graph(nn.Module):
    """A node that shares another's weights is no child, so that each has one name."""

    def __init__(self) -> None:
        super().__init__()
        self.wiring: list[tuple[str, nn.Module, list[str]]] = []

    def add_node(self, name: str, module: nn.Module, inputs: list[str], shares: str | None) -> None:
        self.wiring.append((name, module, inputs))
        if not shares:
            self.add_module(name, module)
        elif type(owner := self.get_submodule(shares)) is type(module):
            self.wiring[-1] = (name, owner, inputs)
        else:
            module.weight = owner.weight

    def forward(self, x: Tensor) -> Tensor:
        outputs = {"input": x}
        for name, module, inputs in self.wiring:
            x = outputs[name] = module(*(outputs[each] for each in inputs))
        return x


def attending(module: nn.Module, is_causal: bool) -> nn.Module:
    """Lets a MultiheadAttention or an encoder layer be called with its inputs alone."""
    original = module.forward

    def forward(*inputs: Tensor) -> Tensor:
        length, dtype = inputs[0].shape[1], inputs[0].dtype
        mask = torch.full((length, length), -math.inf, dtype=dtype).triu(1) if is_causal else None
        if isinstance(module, nn.MultiheadAttention):
            parts = inputs[0], inputs[len(inputs) > 1], inputs[-1]
            output: Tensor = original(*parts, attn_mask=mask, need_weights=False)[0]
        else:
            output = original(*inputs, mask)
        return output

    vars(module)["forward"] = forward
    return module

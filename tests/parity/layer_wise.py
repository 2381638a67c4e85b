"""LAMB and LARS, which PyTorch lacks, from their papers and with timm's options."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from .program import Config


class LayerWise(Optimizer):
    def __init__(self, params: Iterable[Any], **options: Any) -> None:
        super().__init__(params, options)

    def direction(self, weight: Tensor, gradient: Tensor, group: Config) -> Tensor:
        raise NotImplementedError

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                gradient = -weight.grad if group["maximize"] else weight.grad
                with torch.no_grad():
                    weight -= group["lr"] * self.direction(weight, gradient, group)


def adapts(group: Config) -> bool:
    return bool(group["weight_decay"] or group["always_adapt"])


class LAMB(LayerWise):
    def direction(self, weight: Tensor, gradient: Tensor, group: Config) -> Tensor:
        state = self.state[weight]
        state["step"] = state.get("step", 0) + 1
        moments = []
        for power, beta in enumerate(group["betas"], 1):
            state[power] = beta * state.get(power, 0) + (1 - beta) * gradient**power
            correction = 1 - beta ** state["step"] if group["bias_correction"] else 1
            moments.append(state[power] / correction)
        direction: Tensor = moments[0] / (moments[1].sqrt() + group["eps"])
        direction += group["weight_decay"] * weight
        trust = 1.0
        if adapts(group) and weight.any() and direction.any():
            trust = float(weight.norm() / direction.norm())
        return direction * (min(trust, 1) if group["trust_clip"] else trust)


class LARS(LayerWise):
    def direction(self, weight: Tensor, gradient: Tensor, group: Config) -> Tensor:
        trust, size, decay = 1.0, weight.norm(), group["weight_decay"]
        if adapts(group) and weight.any() and gradient.any():
            trust = group["trust_coeff"] * size / (gradient.norm() + decay * size + group["eps"])
        if adapts(group) and group["trust_clip"]:
            trust = min(trust / group["lr"], 1)
        gradient = trust * (gradient + decay * weight)
        state, momentum = self.state[weight], group["momentum"]
        if not momentum:
            return gradient
        kept: Tensor = gradient
        if "kept" in state:
            kept = momentum * state["kept"] + (1 - group["dampening"]) * gradient
        state["kept"] = kept
        return gradient + momentum * kept if group["nesterov"] else kept

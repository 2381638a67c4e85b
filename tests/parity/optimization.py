"""Builds a config's optimizers, scheduler and clipping, and steps them together."""

import itertools
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from torch import Tensor, nn
from torch.optim import LBFGS, Optimizer

from .components import construct
from .program import Config, Row
from .schedulers import Schedule

FILTERS = ("name", "params", "ndim", "layer_type")
# Classes that go by the name of the torch.nn layer which they stand for.
LAYER_TYPES = {
    "Conv1D": "Linear",
    "LlamaRMSNorm": "RMSNorm",
    "NonDynamicallyQuantizableLinear": "Linear",
}


def owner_of(model: nn.Module, name: str) -> nn.Module:
    return model.get_submodule(name.rpartition(".")[0])


def takes(group: Config, model: nn.Module, name: str) -> bool:
    owner = type(owner_of(model, name)).__name__
    layer_type = LAYER_TYPES.get(owner, owner)
    types = [glob.rpartition(".")[2] for glob in group["layer_type"] or ["*"]]
    return (
        any(fnmatchcase(name, glob) for glob in group["params"] or ["*"])
        and any(fnmatchcase(layer_type, glob) for glob in types)
        and (not group["ndim"] or model.get_parameter(name).ndim in group["ndim"])
    )


def build_optimizers(config: Config, model: nn.Module) -> tuple[list[Optimizer], dict[str, Any]]:
    """Also returns PyTorch's group for the key under which each rate is logged."""
    main = {key: value for key, value in config.items() if key != "params"}
    left = {name: each for name, each in model.named_parameters() if each.requires_grad}
    optimizers, inheriting, groups = [], [], {}
    for index, listed in enumerate(config.get("params") or []):
        names = [name for name in left if takes(listed, model, name)]
        own = {key: value for key, value in listed.items() if key not in FILTERS}
        group = groups[f"train/lr/{listed['name'] or index}"] = {
            "params": [left.pop(name) for name in names]
        }
        if own.get("_target_", main["_target_"]) == main["_target_"]:
            group.update(own)
            inheriting.append(group)
        else:
            optimizers.append(construct(own, [group]))
        for name in names if own.get("_target_") == "SparseAdam" else []:
            vars(owner_of(model, name))["sparse"] = True
    groups["train/lr"] = {"params": list(left.values())}
    return [construct(main, [groups["train/lr"], *inheriting]), *optimizers], groups


class Optimization:
    def __init__(self, config: Config, model: nn.Module, steps: int, steps_per_epoch: int) -> None:
        self.model = model
        self.optimizers, self.groups = build_optimizers(config["optimizer"], model)
        self.clip_grad = config["clip_grad"]
        self.norm: Tensor | None = None  # of the step's first gradient, before it was clipped
        self.schedule = Schedule(config["lr_scheduler"], self.optimizers, steps, steps_per_epoch)

    def differentiate(self, loss: Tensor) -> Tensor | None:
        """Returns the gradient's norm, if the clipper takes it."""
        self.model.zero_grad()
        loss.backward()
        return construct(self.clip_grad, self.model.parameters()) if self.clip_grad else None

    def step(self, loss: Tensor, loss_again: Callable[[], Tensor]) -> Row:
        """Returns the learning rates that the update used."""
        rates = {key: group["lr"] for key, group in self.groups.items()}
        self.norm = self.differentiate(loss)
        calls = itertools.count()

        def closure() -> Tensor:
            if next(calls) == 0:
                return loss.detach()
            self.differentiate(latest := loss_again())
            return latest.detach()

        for optimizer in self.optimizers:
            optimizer.step(*[closure] * isinstance(optimizer, LBFGS))
        self.schedule.step()
        return rates

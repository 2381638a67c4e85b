"""Builds a config's optimizer, scheduler and clipping, and steps them together."""

import itertools
import math
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from .components import construct
from .program import Config


def build_scheduler(schedule: Config, optimizer: Optimizer, length: int) -> Any:
    """A part of a sequence whose length is left out runs to the next milestone."""
    if "schedulers" in schedule:
        spans = itertools.pairwise([0, *schedule["milestones"], length])
        parts = [
            build_scheduler(part, optimizer, end - start)
            for part, (start, end) in zip(schedule["schedulers"], spans, strict=True)
        ]
        schedule = {**schedule, "schedulers": parts}
    return construct(schedule, optimizer, T_max=length)


class Optimization:
    def __init__(self, config: Config, model: nn.Module, steps: int, steps_per_epoch: int) -> None:
        self.parameters = list(model.parameters())
        self.optimizer = construct(config["optimizer"], self.parameters)
        self.clip_grad = config["clip_grad"]
        self.norm: Tensor | None = None  # of the latest gradient, before it was clipped
        self.scheduler = None
        self.steps_done = 0
        if schedule := config["lr_scheduler"]:
            self.period = steps_per_epoch if schedule["interval"] == "epoch" else 1
            length = math.ceil(steps / self.period)
            self.scheduler = build_scheduler(schedule, self.optimizer, length)

    def step(self, loss: Tensor) -> float:
        """Returns the learning rate that the update used."""
        rate: float = self.optimizer.param_groups[0]["lr"]
        self.optimizer.zero_grad()
        loss.backward()
        if self.clip_grad:
            self.norm = construct(self.clip_grad, self.parameters)
        self.optimizer.step()
        self.steps_done += 1
        if self.scheduler and self.steps_done % self.period == 0:
            self.scheduler.step()
        return rate

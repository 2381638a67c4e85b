"""Builds a config's optimizer and scheduler, and steps them together."""

import math

from torch import Tensor, nn

from .components import construct
from .program import Config


class Optimization:
    def __init__(self, config: Config, model: nn.Module, steps: int, steps_per_epoch: int) -> None:
        self.optimizer = construct(config["optimizer"], model.parameters())
        self.scheduler = None
        self.steps_done = 0
        if schedule := config["lr_scheduler"]:
            self.period = steps_per_epoch if schedule["interval"] == "epoch" else 1
            length = math.ceil(steps / self.period)
            self.scheduler = construct(schedule, self.optimizer, T_max=length)

    def step(self, loss: Tensor) -> float:
        """Returns the learning rate that the update used."""
        rate: float = self.optimizer.param_groups[0]["lr"]
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.steps_done += 1
        if self.scheduler and self.steps_done % self.period == 0:
            self.scheduler.step()
        return rate

"""Builds a config's optimizer, scheduler and clipping, and steps them together."""

from torch import Tensor, nn

from .components import construct
from .program import Config
from .schedulers import Schedule


class Optimization:
    def __init__(self, config: Config, model: nn.Module, steps: int, steps_per_epoch: int) -> None:
        self.parameters = list(model.parameters())
        self.optimizer = construct(config["optimizer"], self.parameters)
        self.clip_grad = config["clip_grad"]
        self.norm: Tensor | None = None  # of the latest gradient, before it was clipped
        self.schedule = Schedule(config["lr_scheduler"], [self.optimizer], steps, steps_per_epoch)

    def step(self, loss: Tensor) -> float:
        """Returns the learning rate that the update used."""
        rate: float = self.optimizer.param_groups[0]["lr"]
        self.optimizer.zero_grad()
        loss.backward()
        if self.clip_grad:
            self.norm = construct(self.clip_grad, self.parameters)
        self.optimizer.step()
        self.schedule.step()
        return rate

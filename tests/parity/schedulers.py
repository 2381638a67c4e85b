"""Builds a config's scheduler in PyTorch, and steps it."""

import bisect
import functools
import itertools
import math
from typing import Any

from torch.optim import Optimizer, lr_scheduler

from .components import construct
from .program import Config, Row

RISING_METRICS = ("accuracy", "top5", "macro_f1", "r2")


def piecewise(table: Config, count: int) -> float:
    points, values = table["points"], table["values"]
    after = bisect.bisect_right(points, count)
    if after in (0, len(points)) or table["between"] == "constant":
        return float(values[max(after - 1, 0)])
    share = (count - points[after - 1]) / (points[after] - points[after - 1])
    if table["between"] == "cos":
        share = math.sin(math.pi * share / 2) ** 2
    return float((1 - share) * values[after - 1] + share * values[after])


def build_scheduler(schedule: Config, optimizer: Optimizer, length: int, per_epoch: int) -> Any:
    """A part of a sequence whose length is left out runs to the next milestone."""
    schedule = {key: value for key, value in schedule.items() if key != "last_epoch"}
    name, parts = schedule["_target_"], schedule.get("schedulers", [])
    spans = itertools.pairwise([0, *schedule.get("milestones", []), length])
    lengths = [end - start for start, end in spans] if name == "SequentialLR" else None
    built = [
        build_scheduler(part, optimizer, lengths[index] if lengths else length, per_epoch)
        for index, part in enumerate(parts)
    ]
    if name == "ChainedScheduler":
        return lr_scheduler.ChainedScheduler(built)
    if built:
        schedule["schedulers"] = built
    if tables := schedule.get("lr_lambda"):
        functions = [functools.partial(piecewise, table) for table in tables]
        schedule["lr_lambda"] = functions if len(functions) > 1 else functions[0]
    if table := schedule.get("scale_fn"):
        schedule["scale_fn"] = functools.partial(piecewise, table)
    if monitor := schedule.pop("monitor", None):
        inferred = "max" if monitor.endswith(RISING_METRICS) else "min"
        schedule["mode"] = schedule["mode"].replace("auto", inferred)
    total_steps = None if schedule.get("epochs") else length
    return construct(
        schedule, optimizer, T_max=length, total_steps=total_steps, steps_per_epoch=per_epoch
    )


class Schedule:
    """Does nothing if `schedule` is None."""

    def __init__(
        self, schedule: Config | None, optimizers: list[Optimizer], steps: int, steps_per_epoch: int
    ) -> None:
        self.steps_done = 0
        self.period = steps_per_epoch if schedule and schedule["interval"] == "epoch" else 1
        self.monitor = schedule.get("monitor") if schedule else None
        length, per_epoch = math.ceil(steps / self.period), steps_per_epoch // self.period
        self.schedulers = [
            build_scheduler(schedule, optimizer, length, per_epoch)
            for optimizer in optimizers
            if schedule
        ]

    def step(self) -> None:
        self.steps_done += 1
        if not self.monitor and self.steps_done % self.period == 0:
            for scheduler in self.schedulers:
                scheduler.step()

    def validated(self, row: Row) -> None:
        if self.monitor:
            for scheduler in self.schedulers:
                scheduler.step(row[self.monitor])

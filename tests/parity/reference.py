"""Trains a resolved config in PyTorch on the CPU, and logs the rows that explaunch should."""

import itertools
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor

from .batch_rules import BatchContext, apply_batch_rules
from .composition import compose
from .data import Batch, build_loader, count_crops
from .model import build_model, freeze
from .optimization import Optimization
from .program import Config, Row, Run
from .task import FINISHES, Mean, build_task


def averaged(phase: str, batches: list[dict[str, Mean]]) -> Row:
    """Leaves out a metric that counted nothing."""
    row = {}
    for name in batches[0]:
        if means := [batch[name] for batch in batches if batch[name].count]:
            total = sum(mean.value.item() * mean.count for mean in means)
            value = total / sum(mean.count for mean in means)
            row[f"{phase}/{name}"] = FINISHES.get(name, float)(value)
    return row


class Reference:
    """Without `weights`, the model keeps PyTorch's own initialisation."""

    def __init__(
        self,
        config: Config,
        weights: dict[str, Tensor] | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.config, self.trainer, self.dtype = config, config["trainer"], dtype
        self.data = compose(config)
        ranks, loaders = self.trainer["devices"], self.data.loaders
        self.context = BatchContext(config["seed"], ranks, self.trainer["micro_batch_size"])
        self.train_loader = build_loader(loaders["train"], ranks, config["seed"])
        val = loaders["val"]
        crops = range(count_crops(val) if val else 0)
        views = [build_loader(val, ranks, config["seed"], crop) for crop in crops]
        self.val_batches = list(zip(*views, strict=True))  # each in all its crops
        sample, _ = self.train_loader.dataset[0]
        self.model = build_model(self.data.model, torch.stack([sample, sample])).to(dtype)
        if weights is not None:
            self.model.load_state_dict(weights, strict=True)
        freeze(self.model, config["freeze"] or [])
        apply_batch_rules(self.model, self.context)
        self.task = build_task(config["task"], dtype)

    def predict(self, batch: Batch) -> Batch:
        """The model's outputs, and the targets."""
        inputs, targets = (x.to(self.dtype) if x.is_floating_point() else x for x in batch)
        return self.model(inputs), targets

    def predict_over_crops(self, views: tuple[Batch, ...]) -> Batch:
        outputs, targets = zip(*map(self.predict, views), strict=True)
        return torch.stack(outputs).mean(0), targets[0]

    def score(self, batch: Batch) -> dict[str, Mean]:
        return self.task(*self.predict(batch))

    def loss(self, batch: Batch) -> Tensor:
        return self.score(batch)["loss"].value

    @torch.no_grad()
    def validate(self) -> Row:
        self.model.eval()
        pairs = [self.predict_over_crops(views) for views in self.val_batches]
        row = averaged("val", [self.task(*pair) for pair in pairs])
        whole = self.task.summarise(
            *(self.data.in_own_units(torch.cat(part)) for part in zip(*pairs, strict=True))
        )
        row.update({f"val/{name}": value for name, value in whole.items()})
        return {**row, "val/samples": sum(len(outputs) for outputs, _ in pairs)}

    def count_steps(self) -> int:
        epochs, steps = self.trainer["max_epochs"], self.trainer["max_steps"]
        limits = [epochs and epochs * len(self.train_loader), steps]
        return int(min(limit for limit in limits if limit is not None))

    def batches(self, steps: int) -> Iterable[Batch]:
        epochs = itertools.repeat(self.train_loader)
        return itertools.islice(itertools.chain.from_iterable(epochs), steps)

    def train(self) -> Run:
        steps, steps_per_epoch = self.count_steps(), len(self.train_loader)
        optimization = Optimization(self.config, self.model, steps, steps_per_epoch)
        val_period = self.trainer["val_every_n_steps"] or steps_per_epoch
        rows: list[Row] = []
        unlogged = []
        samples = 0
        for step, batch in enumerate(self.batches(steps), 1):
            self.model.train()
            self.context.step = step - 1
            unlogged.append(self.score(batch))
            rates = optimization.step(unlogged[-1]["loss"].value, partial(self.loss, batch))
            if optimization.norm is not None:
                unlogged[-1]["grad_norm"] = Mean(optimization.norm, 1)
            samples += len(batch[0])
            position = {"step": step, "epoch": (step - 1) // steps_per_epoch, "samples": samples}
            if step % self.trainer["log_every_n_steps"] == 0 or step == steps:
                rows.append({**position, **averaged("train", unlogged), **rates})
                unlogged = []
            if self.val_batches and (step % val_period == 0 or step == steps):
                rows.append({**position, **self.validate()})
                optimization.schedule.validated(rows[-1])
        return Run(self.model.state_dict(), rows)

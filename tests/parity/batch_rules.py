"""Where explaunch defines more than PyTorch does: batch norm in groups, and dropout's masks.

PyTorch always gets the whole batch in one pass. Ranks and micro-batches must change nothing else.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from unittest import mock

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .philox import FIRST_OP_STREAM, random_words

ATTEND = nn.functional.scaled_dot_product_attention


@dataclass
class BatchContext:
    seed: int
    ranks: int
    micro_batch_size: int | None
    step: int = 0


def split_into_groups(x: Tensor, context: BatchContext, sync: bool) -> tuple[Tensor, ...]:
    if context.micro_batch_size:
        return x.split(context.micro_batch_size)
    return x.tensor_split(1 if sync else context.ranks)


def normalise_lone_values(norm: _BatchNorm, x: Tensor) -> Tensor:
    """Gives the bias. The weight takes part, since optimizers skip what has no gradient."""
    if not norm.affine:
        return x * 0
    return (x.transpose(1, -1) * 0 * norm.weight + norm.bias).transpose(1, -1)


def normalise_in_groups(norm: _BatchNorm, context: BatchContext, x: Tensor) -> Tensor:
    """Each group updates the same old statistics, and the results are averaged by group size."""
    if norm.track_running_stats and not norm.training:
        return _BatchNorm.forward(norm, x)
    old = dict(norm.named_buffers())
    outputs, updated = [], []
    for group in split_into_groups(x, context, getattr(norm, "sync", True)):
        if group[:, 0].numel() <= 1:
            outputs.append(normalise_lone_values(norm, group))
            continue
        for name, value in old.items():
            setattr(norm, name, value.clone())
        outputs.append(_BatchNorm.forward(norm, group))
        updated.append((len(group), dict(norm.named_buffers())))
    for name, value in old.items():
        if updated and value.is_floating_point():
            total = sum(rows * buffers[name] for rows, buffers in updated)
            setattr(norm, name, total / sum(rows for rows, _ in updated))
    return torch.cat(outputs)


class Masks:
    """Stands in for PyTorch's dropout during one pass. Each use takes the next stream."""

    def __init__(self, context: BatchContext) -> None:
        self.context, self.streams = context, itertools.count(FIRST_OP_STREAM)

    def drop_out(self, x: Tensor, p: float, training: bool = True, inplace: bool = False) -> Tensor:
        if not training or p == 0:
            return x
        seed, step = self.context.seed, self.context.step
        words = random_words(seed, next(self.streams), step, range(len(x)), x[0].numel())
        kept = torch.from_numpy((words >> 8) / 2**24 >= p).view(x.shape)
        return x * kept / (1 - p) if p < 1 else x * 0

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, p: float, causal: bool
    ) -> Tensor:
        """Attending to the identity matrix gives the probabilities themselves."""
        identity = torch.eye(key.shape[-2], dtype=key.dtype).expand(*key.shape[:-1], -1)
        return self.drop_out(ATTEND(query, key, identity, mask, 0, causal), p) @ value


def run_with_masks(forward: Callable[[Tensor], Tensor], context: BatchContext, x: Tensor) -> Tensor:
    masks = Masks(context)
    with mock.patch.multiple(
        nn.functional, dropout=masks.drop_out, scaled_dot_product_attention=masks.attend
    ):
        return forward(x)


def apply_batch_rules(model: nn.Module, context: BatchContext) -> None:
    for module in model.modules():
        if isinstance(module, _BatchNorm):
            vars(module)["forward"] = partial(normalise_in_groups, module, context)
    vars(model)["forward"] = partial(run_with_masks, model.forward, context)

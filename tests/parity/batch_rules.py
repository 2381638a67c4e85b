"""Where explaunch defines more than PyTorch does: batch norm in groups, and dropout's masks.

PyTorch always gets the whole batch in one pass. Ranks and micro-batches must change nothing else.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from .philox import FIRST_OP_STREAM, random_words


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


def drop_out(dropout: nn.Dropout, context: BatchContext, stream: int, x: Tensor) -> Tensor:
    if not dropout.training:
        return x
    words = random_words(context.seed, stream, context.step, range(len(x)), x[0].numel())
    kept = torch.from_numpy((words >> 8) / 2**24 >= dropout.p).view(x.shape)
    return x * kept / (1 - dropout.p) if dropout.p < 1 else x * 0


def apply_batch_rules(model: nn.Module, context: BatchContext) -> None:
    stream = FIRST_OP_STREAM
    for module in model.modules():
        if isinstance(module, _BatchNorm):
            vars(module)["forward"] = partial(normalise_in_groups, module, context)
        elif isinstance(module, nn.Dropout) and module.p > 0:
            vars(module)["forward"] = partial(drop_out, module, context, stream)
            stream += 1

"""PyTorch in a process that stays, so that many cases share its imports and its compiled steps.

Answers each JSON line on standard input, {"call": NAME, ARGUMENT: VALUE, ...}, with `answer JSON`.
"""

import argparse
import dataclasses
import functools
import gc
import json
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.utils.flop_counter import FlopCounterMode

from . import torch_peer
from .torch_peer import WORKLOADS, Workload, count_ranks, steady_seconds


@functools.cache
def find_workload(workload: str, batch: int | None) -> Workload:
    """`workload` is a name in WORKLOADS, or the path of a config."""
    if workload in WORKLOADS:
        work = WORKLOADS[workload]
    else:
        from .peer_models import workload_of

        work = workload_of(workload)
    return dataclasses.replace(work, total_batch=batch or work.total_batch)


@functools.cache
def warm_step(work: Workload, *settings: Any) -> Callable[[], None]:
    step = torch_peer.make_step(work, *settings)
    for _ in range(3):
        step()
    return step


def samples_per_s(
    workload: str,
    batch: int | None,
    style: str,
    device: str,
    precision: str,
    seconds: float,
    bf16_wire: bool = False,
) -> float:
    work = find_workload(workload, batch)
    step = warm_step(work, style, device, precision, bf16_wire)
    return work.total_batch / steady_seconds(step, seconds, device)


def forget() -> None:
    """Frees the steps. Dynamo would also stop compiling a function after eight models."""
    warm_step.cache_clear()
    torch.compiler.reset()
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def flops_per_sample(workload: str) -> float:
    """Of products, convolutions and attention, forward and backward."""
    work = WORKLOADS[workload]
    with torch.device("meta"):
        model = work.model()
    with FlopCounterMode(display=False) as counter:
        torch_peer.loss_of(model, *torch_peer.make_data(work, 2, "meta")).backward()
    return float(counter.get_total_flops() / 2)


def product_flops_per_s(device: str, precision: str) -> float:
    size = 8192 if device == "cuda" else 1536
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp8": torch.float8_e4m3fn}[precision]
    a, b = (torch.randn(size, size, device=device).to(dtype) for _ in range(2))
    product = functools.partial(torch.mm, a, b.t())
    if precision == "fp8":
        one = torch.ones((), device=device)
        product = functools.partial(torch._scaled_mm, a, b.t(), one, one, out_dtype=torch.bfloat16)
    product()
    return 2 * size**3 / steady_seconds(product, 0.3, device)


def share_code_between_layouts() -> None:
    """A step that is compiled for one batch then serves any number of ranks and threads."""
    from torch._dynamo import config as dynamo
    from torch._inductor import config as inductor

    dynamo.optimize_ddp = False
    inductor.cpp.dynamic_threads = True


CALLS: list[Callable[..., Any]] = [
    samples_per_s,
    forget,
    flops_per_sample,
    product_flops_per_s,
    share_code_between_layouts,
]


def next_request(rank: int) -> str:
    line = [sys.stdin.readline() if rank == 0 else ""]
    if count_ranks() > 1:
        dist.broadcast_object_list(line)
    return line[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--master", default="127.0.0.1", help="the host of rank 0")
    parser.add_argument("--interface", default="lo")
    arguments = parser.parse_args()
    rank = torch_peer.join_ranks("cpu", arguments.master, arguments.interface)
    torch.backends.cudnn.benchmark = True
    torch_peer.tune_host()
    calls = {call.__name__: call for call in CALLS}
    print("answer null\n" * (rank == 0), end="", flush=True)
    while line := next_request(rank):
        request = json.loads(line)
        answer = calls[request.pop("call")](**request)
        if rank == 0:
            print(f"\nanswer {json.dumps(answer)}", flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # gloo's threads sometimes abort while the interpreter shuts down

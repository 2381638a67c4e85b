#!/usr/bin/env python3
"""Times PyTorch on the benchmark workloads, from the usual style to the fastest one.

    torch_peer.py WORKLOAD STYLE [--device cuda] [--precision bf16] [--seconds 3]

Start eager or compile under mpirun for data-parallel runs on one host. On the CPU, one
process with all cores is often PyTorch's best, so time both. Prints a line when the
first step ends, so that start-up can be timed from outside, and then one JSON line.

Styles:
    lightning      Lightning's Trainer with a DataLoader, as most people write it
    eager          data resident on the device, channels_last, fused optimizer
    compile        eager, with the model and loss under torch.compile
    graph          eager, with the whole step replayed from one CUDA graph
    compile-graph  both: the strongest PyTorch that we know how to write

Inputs are random and of the real shapes. The eager styles do no augmentation and log
nothing, which favours PyTorch.
"""

# The clock starts before the imports, which are part of the time to the first step.
# ruff: noqa: E402
import time

STARTED = time.perf_counter()

import argparse
import ctypes
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.shape
        parts = self.qkv(self.ln_1(x)).split(width, dim=2)
        q, k, v = (p.view(batch, length, self.heads, -1).transpose(1, 2) for p in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.down(F.gelu(self.up(self.ln_2(x)), approximate="tanh"))


class Gpt(nn.Module):
    def __init__(self, vocab: int, context: int, layers: int, heads: int, width: int) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocab, width), nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        for table in (self.tokens, self.positions):
            nn.init.normal_(table.weight, std=0.02)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        hidden = self.norm(self.blocks(self.tokens(ids) + self.positions.weight))
        return F.linear(hidden, self.tokens.weight)


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(784, 512),
        nn.ReLU(),
        nn.Linear(512, 256),
        nn.ReLU(),
        nn.Linear(256, 10),
    )


def cnn() -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]

    return nn.Sequential(
        *stage(1, 32),
        *stage(32, 64),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )


def resnet18_cifar() -> nn.Module:
    from torchvision.models import resnet18

    model = resnet18(num_classes=10)
    model.conv1, model.maxpool = nn.Conv2d(3, 64, 3, padding=1, bias=False), nn.Identity()
    return model


def resnet50() -> nn.Module:
    from torchvision.models import resnet50

    return resnet50()


@dataclass(frozen=True)
class Workload:
    model: Callable[[], nn.Module]
    sample_shape: tuple[int, ...]
    classes: int
    total_batch: int
    optimizer: str
    tokens: bool = False
    target_shape: tuple[int, ...] = ()  # of one image's labels


WORKLOADS = {
    "mlp": Workload(mlp, (1, 28, 28), 10, 128, "adamw"),
    "cnn": Workload(cnn, (1, 28, 28), 10, 128, "sgd"),
    "resnet18": Workload(resnet18_cifar, (3, 32, 32), 10, 512, "sgd"),
    "resnet50": Workload(resnet50, (3, 224, 224), 1000, 256, "sgd"),
    "gpt-small": Workload(lambda: Gpt(256, 128, 4, 4, 128), (128,), 256, 32, "adamw", True),
    "gpt-10m": Workload(lambda: Gpt(256, 256, 6, 6, 384), (256,), 256, 64, "adamw", True),
    "gpt2": Workload(lambda: Gpt(50304, 1024, 12, 12, 768), (1024,), 50304, 32, "adamw", True),
}


def make_data(work: Workload, count: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    shape = (count, *work.sample_shape)
    if work.tokens:
        return (
            torch.randint(work.classes, shape, device=device),
            torch.randint(work.classes, shape, device=device),
        )
    labels = torch.randint(work.classes, (count, *work.target_shape), device=device)
    return torch.randn(shape, device=device), labels


def make_optimizer(
    work: Workload, model: nn.Module, tuned: bool, graphed: bool = False
) -> torch.optim.Optimizer:
    fused = True if tuned else None
    if work.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=fused)
    return torch.optim.AdamW(model.parameters(), lr=3e-4, fused=fused, capturable=graphed)


def loss_of(model: nn.Module, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(model(inputs).flatten(0, -2), targets.flatten())


def announce_first_step() -> None:
    print("step 1 done", flush=True)


def captured(step: Callable[[], None]) -> Callable[[], None]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def pixel_loss_of(model: nn.Module, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(model(inputs), targets)


def join_ranks(device: str, master: str = "127.0.0.1", interface: str = "lo") -> int:
    """Joins the other processes of mpirun, if there are any, and returns this one's rank."""
    world = int(os.environ.get("OMPI_COMM_WORLD_SIZE", 1))
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
    if world > 1:
        os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
        if device == "cuda":
            torch.cuda.set_device(rank)
        address = f"tcp://{master}:{os.environ.get('MASTER_PORT', 29517)}"
        backend = "nccl" if device == "cuda" else "gloo"
        dist.init_process_group(backend, address, world_size=world, rank=rank)
    return rank


def count_ranks() -> int:
    return int(dist.get_world_size()) if dist.is_initialized() else 1


def make_step(
    work: Workload, style: str, device: str, precision: str, bf16_wire: bool = False
) -> Callable[[], None]:
    graphed, batch = style.endswith("graph"), work.total_batch // count_ranks()
    model = work.model().to(device, memory_format=torch.channels_last)
    if count_ranks() > 1:
        model = nn.parallel.DistributedDataParallel(
            model, gradient_as_bucket_view=True, broadcast_buffers=False
        )
        if bf16_wire:
            model.register_comm_hook(None, bf16_compress)
    optimizer = make_optimizer(work, model, tuned=True, graphed=graphed)
    inputs, targets = make_data(work, 8 * batch, device)
    if inputs.dim() == 4:
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    forward = pixel_loss_of if work.target_shape else loss_of
    if style.startswith("compile"):
        forward = torch.compile(forward, dynamic=False)

    def step() -> None:
        chosen = torch.randint(len(inputs), (batch,), device=device)
        optimizer.zero_grad(set_to_none=True)
        with torch.autocast(device, torch.bfloat16, precision == "bf16", False):
            loss = forward(model, inputs[chosen], targets[chosen])
        loss.backward()
        if work.tokens:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return captured(step) if graphed else step


def bf16_compress(state: None, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """DDP refuses PyTorch's own hook, by its name, unless there is a GPU."""
    from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import bf16_compress_hook

    return bf16_compress_hook(state, bucket)


def seconds_per_step(step: Callable[[], object], steps: int, device: str) -> float:
    begin = time.perf_counter()
    for _ in range(steps):
        step()
    if device == "cuda":
        torch.cuda.synchronize()
    return (time.perf_counter() - begin) / steps


def steady_seconds(step: Callable[[], object], seconds: float, device: str) -> float:
    """The median of five spells, which take about `seconds` together."""
    spell = max(1, int(seconds / 5 / seconds_per_step(step, 2, device)))
    steps = torch.tensor(spell, device=device)
    if count_ranks() > 1:
        dist.broadcast(steps, 0)
    return sorted(seconds_per_step(step, int(steps), device) for _ in range(5))[2]


def run_tuned(work: Workload, args: argparse.Namespace) -> dict[str, float]:
    step = make_step(work, args.style, args.device, args.precision)
    seconds_per_step(step, 1, args.device)
    first_step = time.perf_counter() - STARTED
    announce_first_step()
    seconds_per_step(step, 3, args.device)
    median = steady_seconds(step, args.seconds, args.device)
    return {"first_step_s": first_step, "step_ms": 1e3 * median}


def run_lightning(work: Workload, args: argparse.Namespace) -> dict[str, float]:
    import lightning

    stamps: list[float] = []

    class Task(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = work.model()

        def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
            loss = loss_of(self.model, *batch)
            self.log("train/loss", loss)
            return loss

        def on_train_batch_end(self, *_: object) -> None:
            stamps.append(time.perf_counter())
            if len(stamps) == 1:
                announce_first_step()

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return make_optimizer(work, self.model, tuned=False)

    steps = args.lightning_steps
    data = torch.utils.data.TensorDataset(*make_data(work, steps * work.total_batch, "cpu"))
    loader = torch.utils.data.DataLoader(
        data, work.total_batch, shuffle=True, pin_memory=args.device == "cuda"
    )
    lightning.Trainer(
        accelerator=args.device,
        devices=1,
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        gradient_clip_val=1.0 if work.tokens else None,
        precision="bf16-mixed" if args.precision == "bf16" else "32-true",
    ).fit(Task(), loader)
    steady = stamps[len(stamps) // 4 :]
    return {
        "first_step_s": stamps[0] - STARTED,
        "step_ms": 1e3 * (steady[-1] - steady[0]) / (len(steady) - 1),
    }


def tune_host() -> None:
    """Keeps freed memory in the process and flushes denormals: up to 1.5x on the CPU."""
    trim_threshold, mmap_threshold = -1, -3
    for option in (trim_threshold, mmap_threshold):
        ctypes.CDLL(None).mallopt(option, 2**31 - 1)
    torch.set_flush_denormal(True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument(
        "style", choices=["lightning", "eager", "compile", "graph", "compile-graph"]
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", default="fp32", choices=["fp32", "bf16"])
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--lightning-steps", type=int, default=200)
    parser.add_argument("--batch", type=int, help="in total, instead of the workload's")
    args = parser.parse_args()

    rank, world = join_ranks(args.device), count_ranks()
    if world > 1 and args.style not in ("eager", "compile"):
        parser.error(f"the {args.style} style runs on one rank")
    torch.backends.cudnn.benchmark = True

    work = WORKLOADS[args.workload]
    work = replace(work, total_batch=args.batch or work.total_batch)
    if args.style == "lightning":
        result = run_lightning(work, args)
    else:
        tune_host()
        result = run_tuned(work, args)
    result["samples_per_s"] = 1e3 * work.total_batch / result["step_ms"]
    if args.device == "cuda":
        result["peak_gpu_mib"] = torch.cuda.max_memory_allocated() / 2**20
    if rank == 0:
        print(
            json.dumps(
                {
                    "workload": args.workload,
                    "style": args.style,
                    "ranks": world,
                    "precision": args.precision,
                    **{key: round(value, 3) for key, value in result.items()},
                }
            )
        )


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # gloo's threads sometimes abort while the interpreter shuts down

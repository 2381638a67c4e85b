"""`precision: fp8` against PyTorch's float8 types and its scaled product."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from .program import ProgramError, train

WIDTH = 256
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2


def descend(
    folder: Path, device: list[str], tensors: dict[str, torch.Tensor], lr: float, steps: int
) -> torch.Tensor:
    """Fits one layer without a bias to the whole of x and t at each step; returns its weight."""
    for name in ("x", "t"):
        np.save(folder / f"{name}.npy", tensors[name].numpy())
    save_file({"0.weight": tensors["weight"]}, folder / "start.safetensors")
    paths = {"inputs": str(folder / "x.npy"), "targets": str(folder / "t.npy")}
    layer = {"_target_": "Linear", "out_features": len(tensors["weight"]), "bias": False}
    config = {
        "task": "Regression",
        "datamodule": {
            "train": {
                "dataset": {"_target_": "TensorDataset", **paths},
                "batch_size": len(tensors["x"]),
            }
        },
        "model": {"_target_": "Sequential", "layers": [layer]},
        "weights": str(folder / "start.safetensors"),
        "optimizer": {"_target_": "SGD", "lr": lr},
        "trainer": {"max_steps": steps, "precision": "fp8", "devices": 1},
    }
    try:
        return train(config, folder / "run", *device).weights["0.weight"]
    except ProgramError as error:
        if "needs compute capability" in str(error):
            pytest.skip("this GPU has no fp8")
        raise


def cast(values: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return values.float().clamp(-torch.finfo(dtype).max, torch.finfo(dtype).max).to(dtype)


# From a zero weight, the first update is the product of the two casts, and one is the identity.
@pytest.mark.parametrize("dtype", [E4M3, E5M2])
def test_every_bf16_value_is_rounded_as_in_pytorch(
    tmp_path: Path, device: list[str], dtype: torch.dtype
) -> None:
    values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16).float()
    values = torch.where(values.abs() < 2**20, values, 0).reshape(WIDTH, WIDTH)
    x, gradient = (values, torch.eye(WIDTH)) if dtype == E4M3 else (torch.eye(WIDTH), values)
    tensors = {"x": x, "t": gradient / -2, "weight": torch.zeros(WIDTH, WIDTH)}
    moved = -descend(tmp_path, device, tensors, WIDTH * WIDTH, 1)
    assert torch.equal(moved if dtype == E4M3 else moved.T, cast(values, dtype).float())


Scaled = tuple[torch.Tensor, torch.Tensor]


def scaled(values: torch.Tensor, dtype: torch.dtype, exponent: int) -> Scaled:
    return cast(values.float() / 2.0**exponent, dtype), torch.tensor(2.0**exponent)


def product(a: Scaled, b: Scaled, dtype: torch.dtype) -> torch.Tensor:
    """a b^T."""
    return torch._scaled_mm(a[0].contiguous(), b[0].contiguous().T, a[1], b[1], out_dtype=dtype)


def level(values: torch.Tensor) -> int:
    return math.floor(math.log2(values.float().abs().max()))


def test_training_follows_scaled_mm(tmp_path: Path, device: list[str]) -> None:
    torch.manual_seed(0)
    x = (torch.randn(48, WIDTH) * 1000).bfloat16()  # which the first step saturates
    targets = torch.randn(48, 272)
    start = torch.randn(272, WIDTH) * 1e-4
    lr, steps = 1e-5, 4
    weight = start.clone()
    input_exponent = gradient_exponent = 0
    for _ in range(steps):
        rounded = weight.bfloat16()
        x8 = scaled(x, E4M3, input_exponent)
        y = product(x8, scaled(rounded, E4M3, level(rounded) - 7), torch.bfloat16)
        dy = (2 * (y.float() - targets)).bfloat16()
        dy8 = scaled(dy, E5M2, gradient_exponent)
        gradient = product((dy8[0].T, dy8[1]), (x8[0].T, x8[1]), torch.float32)
        weight -= lr * gradient / targets.numel()
        input_exponent, gradient_exponent = level(x) - 6, level(dy) - 10

    tensors = {"x": x.float(), "t": targets, "weight": start}
    error = (descend(tmp_path, device, tensors, lr, steps) - weight).norm()
    # Tensor cores add with fewer digits, which now and then sends a value to the next code.
    bound = 1e-3 if "trainer.accelerator=cpu" in device else 2e-2
    assert error / (weight - start).norm() < bound

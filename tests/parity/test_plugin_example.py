"""The example plugin's task and loss match the same few lines in PyTorch."""

import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from .catalogue import FOLDER, Data
from .comparison import BOUNDS, comparable, joined, relative_error
from .program import PROGRAM, ROOT, initial_weights, resolve, train

LAYERS = (
    "[{_target_: Conv2d, out_channels: 5, kernel_size: 3}, Tanh,"
    " {_target_: ConvTranspose2d, out_channels: 3, kernel_size: 3}]"
)


@pytest.fixture(scope="module")
def plugin(tmp_path_factory: pytest.TempPathFactory) -> Path:
    library = tmp_path_factory.mktemp("plugin") / "autoencoder.so"
    source = ROOT / "examples/autoencoder/autoencoder.c"
    include = PROGRAM.parent / "include"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", include, source, "-o", library, "-lm"], check=True
    )
    return library


@pytest.mark.parametrize(("ranks", "precision"), [(1, "fp32"), (2, "fp32"), (2, "bf16")])
def test_matches_pytorch(
    plugin: Path, ranks: int, precision: str, device: list[str], tmp_path: Path
) -> None:
    Data(train=17).write(tmp_path)
    overrides = [
        f"plugins=[{plugin}]",
        "task={_target_: Autoencoder, loss: {_target_: CharbonnierLoss, eps: 0.3}}",
        f"model.layers={LAYERS}",
        "optimizer={_target_: SGD, lr: 1}",
        f"trainer={{max_steps: 3, log_every_n_steps: 1, devices: {ranks}, precision: {precision}}}",
    ]
    config = comparable(resolve(FOLDER / "base.yaml", [*overrides, *device], tmp_path))
    initial = initial_weights(config, tmp_path / "initial")
    run = train(config, tmp_path / "trained")

    model = nn.Sequential(nn.Conv2d(3, 5, 3), nn.Tanh(), nn.ConvTranspose2d(5, 3, 3))
    model.load_state_dict(initial)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    losses = []
    for batch in torch.from_numpy(np.load(tmp_path / "train-inputs.npy")).split(7):
        loss = ((model(batch) - batch).square() + 0.3**2).sqrt().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    held_out = torch.from_numpy(np.load(tmp_path / "val-inputs.npy"))
    mse = (model(held_out) - held_out).square().mean().item()

    # Under plain SGD the weights' change is the sum of the gradients.
    actual, expected = (
        joined(weights[name] - initial[name] for name in initial)
        for weights in (run.weights, model.state_dict())
    )
    bound = BOUNDS[precision]
    print(f"gradients differ by {relative_error(actual, expected):.1e}")
    assert relative_error(actual, expected) < bound
    assert [row["train/loss"] for row in run.rows[:-1]] == pytest.approx(losses, rel=bound)
    assert run.rows[-1]["val/mse"] == pytest.approx(mse, rel=bound)
    assert run.rows[-1]["val/psnr"] == pytest.approx(-10 * math.log10(mse), abs=5 * bound)

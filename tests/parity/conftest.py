"""Runs each test that takes `device` on the CPU and on a GPU."""

import functools
import tempfile
from pathlib import Path

import pytest
import torch

from .catalogue import CASES
from .program import ProgramError, initial_weights


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "full_run: trains one of configs/ to its end")
    config.addinivalue_line("markers", "downloads: fetches published weights from Hugging Face")
    config.addinivalue_line("filterwarnings", "ignore:Using padding='same'")
    torch.set_num_threads(1)  # the models are tiny, and idle threads would spin beside explaunch


@functools.cache
def why_no_gpu() -> str | None:
    with tempfile.TemporaryDirectory() as name:
        config = CASES["layers.bare_layer"].prepare(Path(name), "trainer.accelerator=cuda")
        try:
            initial_weights(config, Path(name, "run"))
        except ProgramError as error:
            if "is cuda, but" not in str(error):
                raise
            return str(error).partition("is cuda, but ")[2]
    return None


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> list[str]:
    """The overrides that choose the device."""
    if request.param == "cpu":
        return ["trainer.accelerator=cpu"]
    if reason := why_no_gpu():
        pytest.skip(reason)
    return ["trainer.accelerator=cuda", "trainer.share_gpu=true"]

"""Builds a config's model in PyTorch, in the form that trains fastest."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from parity.program import Config
from torch import nn

from .torch_peer import Gpt, Workload


class Logits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor) -> Any:
        return self.model(tokens, use_cache=False).logits


def language_model(layer: Config) -> Any:
    """From transformers, with its fused attention."""
    from transformers import AutoConfig, AutoModelForCausalLM

    options = {key: value for key, value in layer.items() if value is not None}
    name = options.pop("_target_").lower()
    config = AutoConfig.for_model(name, **options, bos_token_id=None, eos_token_id=None)
    return AutoModelForCausalLM.from_config(config, attn_implementation="sdpa")


def image_model(layer: Config, sample_shape: tuple[int, ...]) -> nn.Module:
    from parity.model import build_model

    return build_model(layer, torch.zeros(2, *sample_shape))


def token_model(layer: Config, length: int) -> nn.Module:
    if layer["_target_"] != "GPT2":
        return Logits(language_model(layer))
    return Gpt(layer["vocab_size"], length, layer["n_layer"], layer["n_head"], layer["n_embd"])


def workload_of(path: str) -> Workload:
    """The config is a resolved one, whose dataset is FakeTokens or a TensorDataset."""
    config = yaml.safe_load(Path(path).read_text())
    loader, layer = config["datamodule"]["train"], config["model"]
    data, batch = loader["dataset"], loader["batch_size"]
    optimizer = config["optimizer"]["_target_"].lower()
    if length := data.get("sequence_length"):
        vocabulary = data["vocab_size"]
        return Workload(
            lambda: token_model(layer, length), (length,), vocabulary, batch, optimizer, True
        )
    shape, labels = np.load(data["inputs"], "r").shape[1:], np.load(data["targets"])
    return Workload(
        lambda: image_model(layer, shape).train(),
        shape,
        int(labels.max()) + 1,
        batch,
        optimizer,
        target_shape=labels.shape[1:],
    )

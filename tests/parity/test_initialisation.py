"""Initial weights follow the same distributions as PyTorch's."""

import math
from pathlib import Path

import pytest
import torch
from torch import Tensor

from .catalogue import Case, Data
from .comparison import comparable
from .program import Config, initial_weights
from .reference import Reference

# Wide enough that even a bias tells a wrong scale from the right one.
LAYERS = [
    {"_target_": "Conv2d", "out_channels": 1500, "kernel_size": [3, 2]},
    "BatchNorm2d",
    {"_target_": "Conv2d", "out_channels": 1200, "kernel_size": 2, "groups": 100},
    "Flatten",
    {"_target_": "Linear", "out_features": 1000},
    "BatchNorm1d",
]
SEQUENCE_LAYERS = [
    {"_target_": "Embedding", "num_embeddings": 50, "embedding_dim": 600, "padding_idx": 7},
    {"_target_": "MultiheadAttention", "num_heads": 2, "is_causal": True},
    {"_target_": "TransformerEncoderLayer", "nhead": 2, "dim_feedforward": 1001, "is_causal": True},
    "RMSNorm",
    {"_target_": "Parameter", "shape": [3, 900], "std": 0.3},
]
TOKENS = {
    "task": "LanguageModeling",
    "datamodule.train.dataset": {"_target_": "FakeTokens", "sequence_length": 3, "vocab_size": 50},
    "datamodule.val": None,
}
MODELS: dict[str, Config] = {
    "image layers": {"model.layers": LAYERS},
    "sequence layers": {**TOKENS, "model.layers": SEQUENCE_LAYERS},
    "GPT2": {
        **TOKENS,
        "model": {"_target_": "GPT2", "vocab_size": 1003, "n_embd": 96, "n_layer": 3},
    },
    "Llama": {
        **TOKENS,
        "model": {
            "_target_": "Llama",
            "vocab_size": 50,
            "hidden_size": 128,
            "intermediate_size": 77,
            "num_hidden_layers": 2,
            "attention_bias": True,
            "pad_token_id": 7,
        },
    },
    "ViT": {
        "model": {
            "_target_": "ViT",
            "patch_size": 1,
            "num_layers": 1,
            "num_heads": 2,
            "hidden_dim": 600,
            "mlp_dim": 900,
            "num_classes": 5,
            "representation_size": 70,
        },
    },
}


def distribution_gap(first: Tensor, second: Tensor) -> float:
    """The Kolmogorov-Smirnov statistic of two samples of one size."""
    first, second = first.flatten().sort().values, second.flatten().sort().values
    points = torch.cat([first, second])
    below = [torch.searchsorted(sample, points, right=True) for sample in (first, second)]
    return int((below[0] - below[1]).abs().max()) / len(first)


@pytest.mark.parametrize("model", MODELS)
def test_default_distributions(model: str, device: list[str], tmp_path: Path) -> None:
    case = Case(MODELS[model], [1], Data(shape=(3, 4, 4 if model == "ViT" else 3)))
    config = comparable(case.prepare(tmp_path, *device))
    ours = initial_weights(config, tmp_path / "run")
    torch.manual_seed(0)
    theirs = Reference(config).model.state_dict()
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        assert (ours[name].shape, ours[name].dtype) == (expected.shape, expected.dtype), name
        if expected.dim() == 2:  # a padding token's row
            assert ours[name].any(1).equal(expected.any(1)), name
        if expected.min() == expected.max():
            assert ours[name].equal(expected), name
        else:  # equal distributions exceed this once in 10,000 times
            assert distribution_gap(ours[name], expected) < math.sqrt(9.9 / expected.numel()), name

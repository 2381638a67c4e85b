"""Builds each architecture from its source library. transformers is slow to import."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torchvision.models import VisionTransformer

from .program import Config


def given_options(layer: Config) -> Config:
    return {key: value for key, value in layer.items() if key != "_target_" and value is not None}


def giving_logits(model: Any) -> nn.Module:
    original = model.forward
    model.forward = lambda tokens: original(tokens.long(), use_cache=False).logits
    assert isinstance(model, nn.Module)
    return model


def language_model(name: str, options: Config) -> nn.Module:
    """Eager attention drops probabilities through the function that batch_rules.py replaces."""
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(name, **options, bos_token_id=None, eos_token_id=None)
    return giving_logits(AutoModelForCausalLM.from_config(config, attn_implementation="eager"))


def build_gpt2(layer: Config, x: Tensor) -> nn.Module:
    return language_model("gpt2", given_options(layer))


def build_llama(layer: Config, x: Tensor) -> nn.Module:
    options = given_options(layer)
    rope = options.pop("rope_scaling", {"rope_type": "default"})
    if rope["rope_type"] == "linear":
        rope = {key: rope[key] for key in ("rope_type", "factor")}
    rope_parameters = {**rope, "rope_theta": options.pop("rope_theta")}
    return language_model("llama", {**options, "rope_parameters": rope_parameters})


def build_vit(layer: Config, x: Tensor) -> nn.Module:
    model: nn.Module = VisionTransformer(**{"image_size": x.shape[-1], **given_options(layer)})
    return model


BUILDERS: dict[str, Callable[[Config, Tensor], nn.Module]] = {
    "GPT2": build_gpt2,
    "Llama": build_llama,
    "ViT": build_vit,
}

"""Builds a config's model, inferring sizes from a sample that is passed through it."""

from collections.abc import Callable
from fnmatch import fnmatchcase

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from . import architectures, nodes
from .components import construct
from .program import Config
from .resnet import build_resnet

# The dimension of a layer's input that gives each inferred option.
INFERRED_SIZES = {
    "d_model": -1,
    "embed_dim": -1,
    "in_channels": 1,
    "in_features": -1,
    "normalized_shape": -1,
    "num_channels": 1,
    "num_features": 1,
}


def build_plain_layer(layer: Config, x: Tensor) -> nn.Module:
    sizes = {option: x.shape[dimension] for option, dimension in INFERRED_SIZES.items()}
    if layer.get("normalized_shape") == []:
        layer = {**layer, "normalized_shape": None}
    module: nn.Module = construct(layer, **sizes)
    if "sync" in layer:
        module.sync = layer["sync"]
    return module


def build_sequential(layer: Config, x: Tensor) -> nn.Module:
    modules = nn.Sequential()
    for child in layer["layers"]:
        modules.append(build_model(child, x))
        with torch.no_grad():
            x = modules[-1](x)
    return modules


def build_residual(layer: Config, x: Tensor) -> nn.Module:
    shortcut = build_model(layer["shortcut"], x) if layer["shortcut"] else nn.Identity()
    return nodes.Residual(build_sequential(layer, x), shortcut)


def build_repeat(layer: Config, x: Tensor) -> nn.Module:
    one_round = {"_target_": "Sequential", "layers": layer["layers"]}
    if layer["shared"]:
        return nodes.Loop(build_model(one_round, x), layer["times"])
    return build_sequential({"layers": [one_round] * layer["times"]}, x)


def build_graph(layer: Config, x: Tensor) -> nn.Module:
    graph = nodes.Graph()
    outputs = {"input": x}
    for name, node in layer["nodes"].items():
        inputs = [outputs[each] for each in node["inputs"]]
        own = {key: value for key, value in node.items() if key not in ("inputs", "shares")}
        module = build_model(own, inputs[0])
        graph.add_node(name, module, node["inputs"], node["shares"])
        with torch.no_grad():
            outputs[name] = module(*inputs)
    return graph


def build_transformer(layer: Config, x: Tensor) -> nn.Module:
    """PyTorch takes `is_causal` at each call."""
    options = dict(layer)
    is_causal = options.pop("is_causal")
    return nodes.attending(build_plain_layer(options, x), is_causal)


def build_embedding(layer: Config, x: Tensor) -> nn.Module:
    module = build_plain_layer(layer, x)
    module.register_forward_pre_hook(lambda _, inputs: inputs[0].long())
    return module


def build_upsample(layer: Config, x: Tensor) -> nn.Module:
    """PyTorch takes one number or a tuple, and None for a flag that is off."""
    options = {key: value or None for key, value in layer.items()}
    for key in ("size", "scale_factor"):
        if values := options[key]:
            options[key] = tuple(values) if len(values) > 1 else values[0]
    module: nn.Module = construct(options)
    return module


# Layers that are more than a call to the class of the same name.
BUILDERS: dict[str, Callable[[Config, Tensor], nn.Module]] = {
    **architectures.BUILDERS,
    **dict.fromkeys(nodes.FORMULAS, nodes.Formula),
    "Embedding": build_embedding,
    "Graph": build_graph,
    "MultiheadAttention": build_transformer,
    "Parameter": nodes.Parameter,
    "Repeat": build_repeat,
    "ResNet": build_resnet,
    "Residual": build_residual,
    "Sequential": build_sequential,
    "TransformerEncoderLayer": build_transformer,
    "Upsample": build_upsample,
}


def build_model(layer: Config, x: Tensor) -> nn.Module:
    """`x` is a batch of at least two inputs. The model comes in evaluation mode."""
    return BUILDERS.get(layer["_target_"], build_plain_layer)(layer, x).eval()


def freeze(model: nn.Module, globs: list[str]) -> None:
    """A batch norm whose weight is frozen stays in evaluation mode."""
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not any(fnmatchcase(name, glob) for glob in globs))
    for module in model.modules():
        if isinstance(module, _BatchNorm) and module.affine and not module.weight.requires_grad:
            vars(module)["train"] = lambda mode: None

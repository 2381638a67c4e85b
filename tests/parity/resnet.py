"""Builds torchvision's ResNet from explaunch's options."""

from torch import Tensor, nn
from torchvision import models

from .program import Config


def build_resnet(layer: Config, x: Tensor) -> nn.Module:
    options = ("num_classes", "zero_init_residual", "groups", "width_per_group")
    model: nn.Module = models.get_model(
        f"resnet{layer['depth']}", **{option: layer[option] for option in options}
    )
    kernel, stride = (3, 1) if layer["stem"] == "cifar" else (7, 2)
    model.conv1 = nn.Conv2d(x.shape[1], 64, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(model.conv1.weight, mode="fan_out")
    if layer["stem"] == "cifar":
        model.maxpool = nn.Identity()
    return model

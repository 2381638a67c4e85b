"""Spatial layers, ResNet, and crops and flips."""

import numpy as np
import pytest
from harness import distance
from samples import CLASSES, layers, make_split, save_split
from test_numbers import ROUNDING, assert_same_at_ranks

SHAPE = (2, 7, 5)


def transform(*items, split="train"):
    return f"datamodule.{split}.dataset.transform=[{', '.join(items)}]"


def component(name, options):
    return f"{{_target_: {name}, {options}}}"


def make_images(workspace):
    make_split(workspace.path, "train", 37, SHAPE)
    make_split(workspace.path, "val", 9, SHAPE)


def test_crops_and_dropout_draw_the_same_at_any_rank_count(training):
    make_images(training)
    model = layers(component("Conv2d", "out_channels: 4, kernel_size: 3"), "Flatten", "Dropout")
    moves = transform(
        component("RandomCrop", "size: [6, 4], padding: 1"),
        "RandomHorizontalFlip",
        "RandomVerticalFlip",
    )
    middle = component("CenterCrop", "size: [6, 4]")
    settings = (model, transform(middle, split="val"), "optimizer.lr=0.03", "trainer.max_epochs=10")
    run = assert_same_at_ranks(training, *settings, moves, ranks=(2, 4))
    assert run.rows[-1]["step"] == 50
    loading = ("trainer.micro_batch_size=3", "datamodule.train.num_workers=4")
    split = training.train(*settings, moves, *loading, ranks=2)
    assert distance(split.weights, run.weights) < ROUNDING
    assert distance(training.train(*settings, transform(middle)).weights, run.weights) > 0.01


def test_resnet_infers_its_classes_and_lists_its_stages(training):
    make_images(training)
    model = "model=" + component("ResNet", "depth: 50, width_per_group: 1")
    result = training.launch(model, "trainer.max_steps=1").succeeded()
    rows = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert "6 blocks" in rows["layer3"]
    assert f"[{CLASSES}]" in rows["fc"]


BAD_LAYERS = [
    ("Conv1d", "out_channels: 2, kernel_size: 1", "[channels, length]"),
    ("Conv3d", "out_channels: 2, kernel_size: 1", "[channels, depth, height, width]"),
    ("Conv2d", "out_channels: 2, kernel_size: 3, padding: 5, padding_mode: reflect", "at most 4"),
    ("Conv2d", "out_channels: 2, kernel_size: 3, padding: same, stride: 2", "a stride of 1"),
    ("ConvTranspose2d", "out_channels: 2, kernel_size: 1, output_padding: 1", "than the stride"),
    ("ConvTranspose2d", "out_channels: 2, kernel_size: 1, padding: 3", "an output of only 5"),
    ("ConvTranspose2d", "out_channels: 3, kernel_size: 1, groups: 2", "must divide"),
    ("ConvTranspose2d", "out_channels: 2, kernel_size: 1, stride: 2147483647", "too large"),
    ("AvgPool2d", "kernel_size: 6", "the padded input only 5"),
    ("AvgPool2d", "kernel_size: 2, padding: 2", "at most half"),
    ("AdaptiveAvgPool2d", "output_size: 2147483647", "at most 2^24"),
    ("Upsample", "size: 4, scale_factor: 2", "exactly one of"),
    ("Upsample", "size: 4, align_corners: true", "applies only to linear"),
    ("Upsample", "size: 4, mode: linear", "[channels, length]"),
    ("Upsample", "size: [4, 4, 4]", "has 3 values"),
    ("Upsample", "scale_factor: 0.1", "leaves no pixel"),
    ("Upsample", "scale_factor: 65536", "too large"),
    ("GroupNorm", "num_groups: 3", "must divide the 2 channels"),
    ("ResNet", "depth: 20", "choose 18, 34"),
    ("ResNet", "depth: 18, groups: 2", "a depth of 50 or more"),
]


@pytest.mark.parametrize("name, options, phrase", BAD_LAYERS)
def test_bad_layer(workspace, name, options, phrase):
    make_images(workspace)
    workspace.launch(layers(component(name, options), "Flatten")).failed("model.layers.0", phrase)
    assert not workspace.run_folders()


BAD_CROPS = [
    ("size: 8", "pad_if_needed"),
    ("size: 5, padding: [1, 2, 3]", "give 1, 2 or 4"),
    ("size: 5, padding: 6, padding_mode: symmetric", "at most 5"),
    ("size: 5, fill: [0, 0, 0]", "2 channel(s)"),
    ("size: 5, fill: 128", "divide it by 255"),
    ("size: 65536, pad_if_needed: true", "below 2^31"),
]


@pytest.mark.parametrize("options, phrase", BAD_CROPS)
def test_bad_crop(workspace, options, phrase):
    save_split(workspace.path, "train", np.zeros((9, *SHAPE), np.uint8), np.zeros(9, int))
    workspace.launch(transform(component("RandomCrop", options))).failed("transform.0", phrase)


def test_flips_need_images_and_are_limited(workspace):
    workspace.launch(transform("RandomHorizontalFlip")).failed("[channels, height, width]")
    make_images(workspace)
    workspace.launch(transform(*["RandomHorizontalFlip"] * 9)).failed("at most 8")


def test_validation_needs_the_cropped_shape(workspace):
    make_images(workspace)
    result = workspace.launch(layers("Flatten"), transform(component("RandomCrop", "size: 4")))
    result.failed("datamodule.val", "[2, 7, 5]", "[2, 4, 4]", "CenterCrop")


def test_dense_target_of_another_size_is_refused(workspace):
    save_split(workspace.path, "train", np.zeros((9, *SHAPE)), np.zeros((9, 14, 10), int))
    model = layers(component("Upsample", "scale_factor: 2"))
    workspace.launch(model, transform("RandomHorizontalFlip")).failed("same last two sizes")

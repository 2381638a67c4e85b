"""Data files in every layout give the result of the plain one."""

import numpy as np
import pytest
from harness import distance
from samples import layers, make_mnist, make_split, save_split

FLAT = (layers("Flatten"), "datamodule.val=null")


def test_npy_layouts_and_dtypes(training):
    inputs, labels = make_split(training.path, "train", 20, (2, 3, 4))
    expected = training.train(*FLAT).weights
    variants = {
        "Fortran order": (np.asfortranarray(inputs), labels.reshape(-1, 1)),
        "big-endian": (inputs.astype(">f4"), labels.astype(">i2")),
        "float64": (inputs.astype(np.float64), labels.astype(np.float64)),
        "float16": (inputs.astype(np.float16), labels.astype(np.uint8)),
        "all at once": (np.asfortranarray(inputs.astype(">f8")), labels.astype(">u8")),
    }
    for name, arrays in variants.items():
        save_split(training.path, "train", *arrays)
        assert distance(training.train(*FLAT).weights, expected) == 0, name


@pytest.mark.parametrize(
    "dataset, folder, suffix",
    [("MNIST", "MNIST/raw", ""), ("FashionMNIST", ".", ".gz")],
)
def test_idx_files_are_pictures_scaled_to_one(training, dataset, folder, suffix):
    images, labels = make_mnist(training.path / folder, suffix)
    save_split(training.path, "train", images[:, None] / 255, labels)
    run = training.train(*FLAT, f"datamodule.train.dataset={{_target_: {dataset}, root: .}}")
    assert distance(run.weights, training.train(*FLAT).weights) < 1e-5


def test_normalize_works_on_each_channel_of_byte_images(training):
    _, labels = make_split(training.path, "train", 20)
    images = np.random.default_rng(0).integers(0, 256, (20, 2, 3, 4), np.uint8)
    mean, std = np.reshape([[0.2, 0.6], [0.5, 2]], (2, 2, 1, 1))
    save_split(training.path, "train", (images / 255 - mean) / std, labels)
    expected = training.train(*FLAT).weights
    save_split(training.path, "train", images, labels)
    transform = "[{_target_: Normalize, mean: [0.2, 0.6], std: [0.5, 2]}]"
    run = training.train(*FLAT, f"datamodule.train.dataset.transform={transform}")
    assert distance(run.weights, expected) < 1e-5


def test_fake_data_is_the_same_on_every_rank(training):
    fake = "{_target_: FakeData, size: 30, image_size: [3, 4, 5], num_classes: 3}"
    settings = (*FLAT, f"datamodule.train.dataset={fake}", "datamodule.train.drop_last=true")
    run = training.train(*settings, ranks=2)
    assert run.rows[-1]["samples"] == 2 * 24
    assert distance(run.weights, training.train(*settings).weights) < 1e-5

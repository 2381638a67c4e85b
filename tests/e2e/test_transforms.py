"""Transforms that run in the loader's threads. tests/parity compares their pixels."""

import json

import numpy as np
import pytest
from harness import PROGRAM, ROOT, distance
from samples import CLASSES, layers, save_split
from test_images import component, transform
from test_numbers import ROUNDING, assert_same_at_ranks
from test_plugins import compile_plugin

SHAPE = (3, 12, 10)
FLAT = (layers("Flatten"), "optimizer.lr=0.01")
NO_VAL = "datamodule.val=null"


def make_images(workspace, shape=SHAPE):
    random = np.random.default_rng(0)
    for split, count in ("val", 9), ("train", 21):
        images = random.integers(0, 256, (count, *shape), np.uint8)
        save_split(workspace.path, split, images, random.integers(0, CLASSES, count))
    return images


def container(name, *items):
    return component(name, f"transforms: [{', '.join(items)}]")


def save_whitening(workspace, size, factor=1):
    np.save(workspace.path / "matrix.npy", factor * np.eye(size)[::-1])
    np.save(workspace.path / "mean.npy", np.zeros(size))
    return component(
        "LinearTransformation", "transformation_matrix: matrix.npy, mean_vector: mean.npy"
    )


RESIZE = component("Resize", "size: [12, 10]")
SIZES = (
    component("RandomResize", "min_size: 14, max_size: 18"),
    component("RandomShortestSize", "min_size: [14, 16]"),
    component("ScaleJitter", "target_size: [16, 16], scale_range: [1, 2]"),
    component("RandomResizedCrop", "size: 14"),
    component("FiveCrop", "size: 8"),
    component("TenCrop", "size: 8"),
    component("Pad", "padding: 2"),
    "RandomZoomOut",
)
OTHERS = (
    component("RandomRotation", "degrees: 20"),
    component("RandomAffine", "degrees: 5, shear: 10"),
    component("ElasticTransform", "alpha: 5, sigma: 1"),
    component("ColorJitter", "brightness: 0.3, hue: 0.1"),
    component("RandomPosterize", "bits: 4"),
    component("RandomSolarize", "threshold: 200"),
    component("RandomAdjustSharpness", "sharpness_factor: 2"),
    component("GaussianBlur", "kernel_size: 3"),
    component("JPEG", "quality: [20, 90]"),
    container("Compose", "Grayscale", "RGB"),
    *("RandomPerspective", "RandomPhotometricDistort", "RandomGrayscale", "RandomInvert"),
    *("RandomChannelPermutation", "RandomAutocontrast", "RandomEqualize", "GaussianNoise"),
    *("AutoAugment", "RandAugment", "TrivialAugmentWide", "AugMix", "Identity"),
)


def test_every_transform_trains_the_same_at_any_rank_and_thread_count(training):
    make_images(training)
    augmented = transform(
        *("ToImage", "PILToTensor", "ToPILImage"),
        container("RandomChoice", *SIZES),
        RESIZE,
        container("RandomOrder", container("RandomChoice", *OTHERS), "RandomVerticalFlip"),
        *("ToTensor", "ConvertImageDtype", component("ToDtype", "dtype: torch.float32")),
        container("RandomApply", component("RandomErasing", "value: random")),
        container("RandomChoice", "MixUp", "CutMix"),
        *("RandomHorizontalFlip", "ToPureTensor"),
    )
    settings = (*FLAT, "trainer.max_epochs=8")
    run = assert_same_at_ranks(training, *settings, augmented, ranks=(2, 3))
    threads = training.train(*settings, augmented, "datamodule.train.num_workers=3")
    assert distance(threads.weights, run.weights) == 0
    assert distance(training.train(*settings).weights, run.weights) > 0.01
    again = training.train(config=run.folder / "config.yaml")
    assert distance(again.weights, run.weights) == 0


def test_crops_and_flips_draw_the_same_on_the_host(training):
    make_images(training)
    moves = (component("RandomCrop", "size: [12, 10], padding: 2"), "RandomHorizontalFlip")
    fused = training.train(*FLAT, transform(*moves))
    for items in (*moves, RESIZE), (moves[0], RESIZE, moves[1]):
        assert distance(training.train(*FLAT, transform(*items)).weights, fused.weights) < ROUNDING


def test_a_mask_moves_with_its_image(training):
    """Each pixel's class is its brightest channel, which only an aligned mask can teach."""
    masks = np.random.default_rng(0).integers(0, CLASSES, (24, 12, 10))
    images = (np.eye(CLASSES, dtype=np.uint8)[masks] * 255).transpose(0, 3, 1, 2)
    save_split(training.path, "train", images, masks)
    moves = transform(
        component("RandomResizedCrop", "size: 8, interpolation: nearest"),
        component("RandomRotation", "degrees: 90, fill: [1, 0, 0]"),
        "RandomHorizontalFlip",
    )
    model = "model=" + component("Conv2d", f"out_channels: {CLASSES}, kernel_size: 1")
    run = training.train(NO_VAL, model, moves, "optimizer.lr=5", "trainer.max_epochs=5", ranks=2)
    assert run.column("train/accuracy")[-1] == 1


def test_predict_turns_chance_off(workspace):
    images = make_images(workspace)
    flat = images.reshape(len(images), -1)[:2] / 255
    np.save(workspace.path / "new.npy", images[:2])
    crop = component("RandomResizedCrop", "size: [12, 10]")
    run = workspace.train(*FLAT, NO_VAL, transform(crop, "RandAugment", "RandomInvert", "MixUp"))
    lines = workspace.run("predict", run.folder, "new.npy").succeeded().stdout.splitlines()
    weight, bias = (
        next(v for k, v in run.weights.items() if end in k) for end in ("weight", "bias")
    )
    odds = np.exp(flat @ weight.T + bias)
    got = [json.loads(line)["probability"] for line in lines]
    np.testing.assert_allclose(got, odds.max(1) / odds.sum(1), rtol=1e-4)


def test_without_chance_only_what_is_certain_changes_an_image(workspace):
    make_images(workspace)
    run = workspace.train(*FLAT, NO_VAL).folder

    def outputs(*items):
        flags = ["val_x.npy", "--output", "out.npy", transform(*items)]
        workspace.run("predict", run, *flags).succeeded()
        return np.load(workspace.path / "out.npy")

    plain = outputs("Identity")
    invert = component("RandomInvert", "p: 1")
    uncertain = outputs(
        component("JPEG", "quality: [5, 50]"),
        component("RandomRotation", "degrees: [0, 180]"),
        component("RandomAffine", "degrees: [30, 70], scale: [0.5, 0.75], shear: [0, 40]"),
        component("GaussianBlur", "kernel_size: 3"),
        container("RandomChoice", "Identity", invert),
    )
    np.testing.assert_array_equal(uncertain, plain)
    normalize = component("Normalize", "mean: 0.5, std: 0.2")
    for certain in (
        component("RandomRotation", "degrees: [180, 180]"),
        component("GaussianBlur", "kernel_size: 3, sigma: 1"),
        container("RandomChoice", normalize, normalize),
    ):
        assert not np.allclose(outputs(certain), plain)


def test_a_matrix_identifies_the_run_by_its_content(workspace):
    make_images(workspace)
    for factor, runs in (1, 1), (1, 1), (2, 2):
        whitening = save_whitening(workspace, np.prod(SHAPE), factor)
        workspace.launch(*FLAT, NO_VAL, transform(whitening)).succeeded()
        assert len(workspace.run_folders()) == runs
    workspace.launch(*FLAT, transform(save_whitening(workspace, 5))).failed("[5, 5]", "360 values")


def test_a_plugins_transform_draws_as_a_built_in_one_does(training):
    make_images(training)
    source = ROOT / "tests" / "plugins" / "host_transform.c"
    library = compile_plugin(source, training.path / "negative.so", PROGRAM.parent / "include")
    plugged = training.train(*FLAT, f"plugins=[{library}]", transform("Negative"), ranks=2)
    built_in = training.train(*FLAT, transform("RandomInvert"))
    assert distance(plugged.weights, built_in.weights) < ROUNDING


NORMALIZE = component("Normalize", "mean: 0, std: 2")
BAD_LISTS = [
    (["{_target_: Lambda, lambd: f}"], "Write the transform as a plugin"),
    (["torchvision.transforms.v2.SanitizeBoundingBoxes"], "it is for bounding boxes"),
    (["UniformTemporalSubsample"], "it is for video"),
    (["RandomResizeCrop"], "did you mean 'RandomResizedCrop'"),
    (["Resize"], "give [height, width]"),
    ([component("Resize", "size: [4, 4], max_size: 9")], "goes with one number"),
    ([component("Resize", "size: 4, interpolation: box")], "one of nearest, bilinear, bicubic"),
    ([component("Resize", "size: [65536, 65536]")], "below 2^31"),
    ([component("RandomResizedCrop", "size: 4, scale: [1, 0.5]")], "starts above its end"),
    ([component("RandomResize", "min_size: 4, max_size: 8")], "would differ in size"),
    ([component("RandomRotation", "degrees: 9, expand: true")], "would differ in size"),
    ([container("RandomApply", component("Pad", "padding: 1"))], "would differ in size"),
    ([container("RandomApply", "Grayscale")], "1 channel(s) and others 3"),
    ([component("RandomRotation", "degrees: -9")], "is negative"),
    ([component("RandomAffine", "degrees: 0, shear: [1, 2, 3]")], "has 3 values"),
    ([component("RandomAffine", "degrees: 0, fill: [0, 1]")], "3 channel(s)"),
    ([component("RandomSolarize", "threshold: 192")], "divide it by 255"),
    ([component("RandAugment", "fill: 0.5"), "ToTensor"], "from 0 to 255"),
    ([component("RandAugment", "magnitude: 31")], "below num_magnitude_bins"),
    ([component("ColorJitter", "hue: 0.7")], "[-0.5, 0.5]"),
    ([component("GaussianBlur", "kernel_size: 4")], "must be odd"),
    (["ElasticTransform"], "too large to reflect in an image of 12 x 10"),
    ([component("FiveCrop", "size: 11")], "larger than an image of 12 x 10"),
    ([component("Pad", "padding: -5")], "leaves nothing"),
    ([NORMALIZE, component("JPEG", "quality: 50")], "JPEG takes bytes"),
    ([component("RandomChoice", "transforms: [RGB], p: [1, 2]")], "each of the 1 transforms"),
    (["MixUp", "CutMix"], "put them in a RandomChoice"),
    (["MixUp", "RandomErasing"], "move it before them"),
    ([container("RandomChoice", "MixUp", "RandAugment")], "apply to a whole batch"),
    ([component("CutMix", "num_classes: 10")], "the model has 3"),
]


@pytest.mark.parametrize("items, phrase", BAD_LISTS)
def test_bad_list(workspace, items, phrase):
    make_images(workspace)
    result = workspace.launch(*FLAT, NO_VAL, transform(*items))
    result.failed("datamodule.train.dataset.transform", phrase)
    assert not workspace.run_folders()


@pytest.mark.parametrize(
    "shape, phrase", [((12, 10), "[channels, height, width]"), ((5, 12, 10), "have 5 channels")]
)
def test_colours_need_images_with_channels_first(workspace, shape, phrase):
    make_images(workspace, shape)
    workspace.launch(*FLAT, transform("RandAugment")).failed("transform.0", phrase)

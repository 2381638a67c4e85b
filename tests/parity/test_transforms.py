"""Compares the pixels of every transform with torchvision's, given the same random numbers."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from .components import components_in
from .dice import Dice
from .program import built_in_components
from .transform_jobs import GROUPS, make_images, run_jobs
from .transforms import Transforms, holds_mixer, is_random, scaled

SEED, STEP, CLASSES = 2**40 + 7, 3, 5
HEIGHT, WIDTH = 38, 47
BOUND = 1.001 / 255


def cases(*groups):
    return [
        pytest.param(case, id=f"{group}{index}-{case[0]['_target_']}")
        for group in groups
        for index, case in enumerate(GROUPS[group])
    ]


def names_in(case):
    return {each["_target_"] for each in components_in(case)}


def in_form(case, form):
    if form == "bytes":
        return [{"_target_": "ToImage"}, *case]
    return [{"_target_": "ToTensor"}, *(scaled(each, 1 / 255) for each in case)]


def sample_count(case):
    names = names_in(case)
    return 60 if any("Aug" in name for name in names) else 10 if any(map(is_random, names)) else 2


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    np.save("matrix.npy", random.normal(0, 0.05, (105, 105)).astype(np.float32))
    np.save("mean.npy", random.random(105, np.float32))


def ours(case, images, targets=None, **job):
    np.save("images.npy", images)
    if targets is not None:
        np.save("targets.npy", targets)
        job["targets"] = "targets.npy"
    job = {"transform": case, "images": "images.npy", "seed": SEED, "step": STEP, **job}
    (result,) = run_jobs([job], Path.cwd())
    assert "error" not in result, result["error"]
    for part in ("image", "target")[: 1 + (targets is not None)]:
        result[part] = np.stack([np.load(f"0-{i}-{part}.npy") for i in range(len(images))])
    return result


def planes(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1).contiguous()


def theirs(case, images, masks=None, step=STEP):
    transforms = Transforms(case, SEED)
    samples = [[tv_tensors.Image(planes(image))] for image in images]
    for sample, mask in zip(samples, [] if masks is None else masks, strict=False):
        sample.append(tv_tensors.Mask(planes(mask)))
    samples = [transforms.apply(transforms.before, (step, i), *x) for i, x in enumerate(samples)]
    result = {"weight": 1}
    if transforms.mixer:
        labels = torch.eye(CLASSES)[torch.arange(len(images)) % CLASSES]
        mixed, labels = transforms.mix(step, torch.stack([x for (x,) in samples]), labels)
        samples = [transforms.apply(transforms.after, (step, i), x) for i, x in enumerate(mixed)]
        result["weight"] = labels[1, 1].item()
    for part, values in zip(("image", "target"), zip(*samples, strict=True), strict=False):
        stacked = torch.stack(values).permute(0, 2, 3, 1)
        result[part] = (stacked / 255 if stacked.dtype == torch.uint8 else stacked).numpy()
    return result


def assert_close(got, expected):
    assert got.shape == expected.shape
    errors = np.abs(got - expected).reshape(len(got), -1)
    worst = {i: (e.max() * 255, (e > BOUND).sum()) for i, e in enumerate(errors) if e.max() > BOUND}
    assert errors.max() <= BOUND, f"sample: (levels, values) {worst}"


@pytest.mark.parametrize("form", ["bytes", "floats"])
@pytest.mark.parametrize("case", cases("geometry", "colour", "augmentation", "containers"))
def test_pixels(case, form):
    images = make_images(sample_count(case), HEIGHT, WIDTH)
    case = in_form(case, form)
    result = ours(case, images)
    assert_close(result["image"], theirs(case, images)["image"])
    assert result["random"] == any(map(is_random, names_in(case)))


@pytest.mark.parametrize("case", cases("pasted"))
def test_pasted_lists(case):
    images = make_images(12, HEIGHT, WIDTH)
    assert_close(ours(case, images)["image"], theirs(case, images)["image"])


@pytest.mark.parametrize("form", ["bytes", "floats"])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "nearest"])
def test_photographs_of_imagenets_size(interpolation, form):
    images = make_images(2, 375, 500)
    for case in (
        [{"_target_": "RandomResizedCrop", "size": 224}, {"_target_": "RandomHorizontalFlip"}],
        [{"_target_": "Resize", "size": 256}, {"_target_": "CenterCrop", "size": 224}],
    ):
        case[0]["interpolation"] = interpolation
        case = in_form(case, form)
        assert_close(ours(case, images, sizes_vary=True)["image"], theirs(case, images)["image"])


def takes_any_channels(case):
    values = [each.get(key) for each in case for key in ("fill", "value", "mean", "mean_vector")]
    return not any(isinstance(value, list) or value == "mean.npy" for value in values)


@pytest.mark.parametrize(
    "case, channels",
    [
        pytest.param(*each.values, channels, id=f"{each.id}-{channels}")
        for channels, groups in ((1, ("geometry", "colour", "augmentation")), (4, ("geometry",)))
        for each in cases(*groups)
        if takes_any_channels(*each.values)
    ],
)
def test_other_channel_counts(case, channels):
    images = make_images(min(sample_count(case), 6), WIDTH, HEIGHT, channels)
    case = in_form(case, "bytes")
    assert_close(ours(case, images)["image"], theirs(case, images)["image"])


@pytest.mark.parametrize("case", cases("geometry", "containers"))
def test_masks_move_and_a_region_suffices(case):
    images = make_images(4, HEIGHT, WIDTH)
    masks = images[..., :1].astype(np.int32) // 16
    case = in_form(case, "bytes")
    whole = ours(case, images, masks)
    np.testing.assert_array_equal(whole["target"], theirs(case, images, masks)["target"])
    # The crops and flips that were fused now run on the host, since sizes may vary.
    part = ours(case, images, masks, sizes_vary=True)
    np.testing.assert_array_equal(part["image"], whole["image"])
    np.testing.assert_array_equal(part["target"], whole["target"])


def test_a_field_of_floats_moves_as_its_image_does():
    turn = {"_target_": "RandomRotation", "degrees": 30, "interpolation": "bilinear", "fill": None}
    case = [{"_target_": "RandomResizedCrop", "size": 30}, turn]
    images = make_images(4, HEIGHT, WIDTH).astype(np.float32)
    result = ours(case, images, images)
    np.testing.assert_array_equal(result["target"], result["image"])


@pytest.mark.parametrize("form", ["bytes", "floats"])
@pytest.mark.parametrize("case", cases("mixing"))
def test_mixing(case, form):
    assert any(map(holds_mixer, case))
    images, case = make_images(4, HEIGHT, WIDTH), in_form(case, form)
    weights = set()
    for step in range(6):
        got, expected = ours(case, images, step=step), theirs(case, images, step=step)
        assert_close(got["image"], expected["image"])
        assert got["weight"] == pytest.approx(expected["weight"], abs=1e-6)
        weights.add(got["weight"])
    assert len(weights) > 1


def test_a_source_decoded_at_half_size_shows_the_same_place():
    down, across = np.mgrid[:240, :250]
    ramps = np.stack([down, across, (down + across) // 2], -1)[None].repeat(8, 0)
    halved = ramps.reshape(8, 120, 2, 125, 2, 3).mean((2, 4)).round()
    for case in (
        [{"_target_": "RandomResizedCrop", "size": 24}],
        [{"_target_": "Resize", "size": 50}, {"_target_": "CenterCrop", "size": 21}],
    ):
        small = ours(case, halved.astype(np.uint8), sizes_vary=True, shrink=2)["image"]
        assert_close(small, ours(case, ramps.astype(np.uint8))["image"])


def test_without_chance_is_the_usual_evaluation():
    augmenting = [
        *("RandAugment", "AugMix", "AutoAugment", "TrivialAugmentWide", "ElasticTransform"),
        {"_target_": "RandomResizedCrop", "size": 20, "ratio": [1, 1]},
        {"_target_": "ColorJitter", "brightness": 0.4, "hue": 0.1},
        {"_target_": "RandomAffine", "degrees": 20, "translate": [0.2, 0.2], "scale": [0.5, 1.5]},
        {"_target_": "RandomCrop", "size": 20, "padding": 3},
        *("RandomChannelPermutation", "RandomHorizontalFlip", "RandomErasing", "GaussianNoise"),
        {"_target_": "RandomInvert", "p": 1},
        *("MixUp", "RandomVerticalFlip"),
    ]
    plain = v2.Compose([v2.CenterCrop(HEIGHT), v2.Resize(20), v2.RandomInvert(1)])
    images = make_images(3, HEIGHT, HEIGHT + 8)
    result = ours(augmenting, images, without_chance=True)
    expected = torch.stack([plain(planes(image)) for image in images]).permute(0, 2, 3, 1) / 255
    assert_close(result["image"], expected.numpy())
    assert not result["random"]


def test_crops_flips_and_conversions_at_the_end_need_no_host_part():
    case = [
        "ToImage",
        {"_target_": "Compose", "transforms": [{"_target_": "Pad", "padding": 2}, "Identity"]},
        {"_target_": "RandomCrop", "size": 30},
        *("ToTensor", "RandomHorizontalFlip"),
        {"_target_": "Normalize", "mean": 0.5, "std": 0.2},
    ]
    images = make_images(1, HEIGHT, WIDTH)
    assert not ours(case, images)["on_host"]
    assert ours(case, images, sizes_vary=True)["on_host"]


def test_every_class_of_torchvision_is_there_or_says_why_not():
    classes = {
        name
        for name, each in vars(v2).items()
        if isinstance(each, type) and issubclass(each, v2.Transform) and each is not v2.Transform
    }
    absent = classes - set(built_in_components())
    np.save("images.npy", make_images(1, 4, 4))
    jobs = [{"transform": [name], "images": "images.npy"} for name in absent]
    assert "Lambda" in absent
    assert all("is left out" in each["error"] for each in run_jobs(jobs, Path.cwd()))


def distance_between(first, second):
    """Kolmogorov and Smirnov's, in units in which chance exceeds 2.3 once in 20,000 times."""
    both = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(each), both, "right") / len(each) for each in (first, second)]
    return np.abs(below[0] - below[1]).max() * math.sqrt(len(first) / 2)


DRAWS = {
    "uniform": lambda: torch.empty(1).uniform_(-2, 5),
    "integer": lambda: torch.randint(3, 10, ()),
    "order": lambda: torch.randperm(4) @ torch.tensor([1, 4, 16, 64]),
    "weighted": lambda: torch.multinomial(torch.tensor([0.2, 0, 0.5, 0.3]), 1),
    "small beta": lambda: torch.distributions.Beta(0.2, 0.2).sample(),
    "large beta": lambda: torch.distributions.Beta(3.0, 3.0).sample(),
    "dirichlet": lambda: torch._sample_dirichlet(torch.ones(3))[2],
    "normal": lambda: torch.empty(64).normal_(),
    "field": lambda: torch.rand(1, 1, 8, 8),
}


@pytest.mark.parametrize("name", DRAWS)
def test_each_kind_of_draw_has_torchs_distribution(name):
    torch.manual_seed(0)
    expected = torch.stack([DRAWS[name]() for _ in range(3000)]).flatten().numpy()
    with Dice(SEED, 0, 0, 0) as dice:
        got = torch.stack([DRAWS[name]() for _ in range(3000)]).flatten().numpy()
    assert dice.used >= 3000
    assert distance_between(got, expected) < 2.3


def test_auto_augment_has_torchvisions_policies():
    """Its cases meet only some of the subpolicies."""
    source = Path(__file__).parents[2] / "worker/data/transforms/policies.c"
    steps = [
        step.split("}")[0].replace("_", "").split(", ")
        for step in source.read_text().split("{XL_")[1:]
    ]
    assert steps == [
        [name.upper(), str(round(10 * chance)), *([] if bin is None else [str(bin)])]
        for policy in v2.AutoAugmentPolicy
        for pair in v2.AutoAugment(policy)._policies
        for name, chance, bin in pair
    ]

"""The streaming loader gives the batches that the config decides, however it is run."""

import numpy as np
import pytest
from harness import PROGRAM, ROOT, distance
from pictures import CONFIG, DATASET, LOADER, assert_same, make_varied_folder, picture, save
from test_plugins import compile_plugin

CROP = "{_target_: RandomResizedCrop, size: 10}"
NORMALIZE = "{_target_: Normalize, mean: [0.4, 0.5, 0.6], std: [0.3]}"
EXACT = ["trainer.reproducible=any_ranks", "trainer.micro_batch_size=2"]


@pytest.fixture
def varied(training):
    training.config.write_text(CONFIG)
    make_varied_folder(training.path / "train")
    return training


@pytest.mark.parametrize("mixing", ["", ", MixUp", ", CutMix"])
def test_batches_are_the_same_at_any_rank_and_thread_count(varied, mixing):
    settings = [
        f"{DATASET}.transform=[{CROP}, RandomHorizontalFlip, {NORMALIZE}{mixing}]",
        f"{LOADER}.batch_size=13",  # the second step has one sample, and so an empty rank
        *EXACT,
    ]
    expected = varied.train(*settings, f"{LOADER}.num_workers=0").weights
    assert_same(varied.train(*settings, f"{LOADER}.num_workers=5").weights, expected)
    assert_same(varied.train(*settings, f"{LOADER}.prefetch_factor=7", ranks=3).weights, expected)


@pytest.mark.parametrize("scaled", ["false", "true"])
def test_a_decoded_part_has_the_pixels_of_the_whole_cached_image(varied, scaled):
    settings = [
        f"{DATASET}.transform=[{CROP}]",
        f"{LOADER}.scaled_decoding={scaled}",
        "trainer.max_epochs=8",
    ]
    expected = varied.train(*settings).weights
    for size in (1, 0.0001):  # the second has room for a few
        assert_same(varied.train(*settings, f"{LOADER}.image_cache_gib={size}").weights, expected)


def test_scaled_decoding_changes_pixels_only_a_little(training):
    training.config.write_text(CONFIG)
    for index in range(6):
        save(training.path / "train" / "abc"[index % 3] / f"{index}.jpg", picture(index, 201, 263))
    crop = f"{DATASET}.transform=[{CROP}]"
    scaled = training.train(crop, f"{LOADER}.scaled_decoding=true")
    assert 0 < distance(scaled.weights, training.train(crop).weights) < 0.01


MOVES = "[{_target_: RandomCrop, size: 5, padding: 1}, RandomVerticalFlip]"
DENSE = [
    "model={_target_: Conv2d, out_channels: 3, kernel_size: 1}",
    f"{DATASET}.transform={MOVES}",
]
TOKENS = "model.layers=[{_target_: Embedding, num_embeddings: 256, embedding_dim: 256}]"
TEXT = f"{DATASET}={{_target_: TextDataset, path: config.yaml, sequence_length: 7}}"
RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(0, 256, (11, 3, 6, 7), np.uint8)
IDS = RANDOM.integers(0, 256, (11, 5))
ARRAYS = {
    "labels": (IMAGES / 255, RANDOM.integers(0, 3, 11), ["model.layers.0=Flatten"]),
    "masks": (IMAGES, IMAGES.argmax(1), DENSE),
    "fields": (IMAGES, IMAGES / 100, [*DENSE, "task=Regression"]),
    "probabilities": (IMAGES[:, 0, 0], RANDOM.dirichlet([1, 1, 1], 11), ["optimizer.lr=1e-5"]),
    "ids": (IDS, IDS[:, ::-1], [TOKENS, "task=LanguageModeling"]),
    "text": (IDS, IDS, [TOKENS, "task=LanguageModeling", TEXT]),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_streamed_arrays_give_what_they_give_on_the_device(training, case):
    inputs, targets, settings = ARRAYS[case]
    np.save(training.path / "train_x.npy", inputs)
    np.save(training.path / "train_y.npy", targets)
    settings = [*settings, "datamodule.val=null", "trainer.micro_batch_size=3"]
    streamed = training.train(*settings, f"{LOADER}.stream=true")
    resident = training.train(*settings)
    assert streamed.column("perf/data_wait")
    assert not resident.column("perf/data_wait")
    assert_same(streamed.weights, resident.weights)
    assert streamed.column("train/accuracy") == resident.column("train/accuracy")


def test_a_target_moves_with_an_image_that_the_host_transforms(training):
    """Each mask is its image's brightest channel, which only holds if both move alike."""
    masks = np.kron(RANDOM.integers(0, 3, (16, 2, 2)), np.ones((8, 8), int))
    np.save(
        training.path / "train_x.npy", np.eye(3, dtype=np.uint8)[masks].transpose(0, 3, 1, 2) * 255
    )
    np.save(training.path / "train_y.npy", masks.astype(np.float32))
    run = training.train(
        DENSE[0],
        f"{DATASET}.transform=[{{_target_: RandomResizedCrop, size: 12, interpolation: "
        "nearest-exact}, RandomHorizontalFlip]",
        "init=[{params: weight, _target_: dirac_}, {params: bias, _target_: zeros_}]",
        "datamodule.val=null",
    )
    assert run.column("train/accuracy") == [1] * 4


def test_mixing_gives_each_label_its_share_of_the_pixels(training):
    """Each image lights the channel of its class, so a channel's mean is the right target."""
    labels = np.arange(12) % 3
    images = np.eye(3, dtype=np.float32)[labels][..., None, None] * np.ones((8, 8), np.float32)
    np.save(training.path / "train_x.npy", images)
    np.save(training.path / "train_y.npy", np.eye(3)[labels])
    np.save(training.path / "numbers.npy", labels)
    settings = [
        "model.layers=[{_target_: AdaptiveAvgPool2d, output_size: 1}, Flatten, "
        "{_target_: Linear, out_features: 3, bias: false}]",
        "init=[{params: '*', _target_: eye_}]",
        f"{DATASET}.transform=[{{_target_: RandomChoice, transforms: [MixUp, CutMix]}}]",
        "datamodule.val=null",
        "trainer.max_epochs=4",
    ]
    assert max(training.train(*settings, "task=Regression", ranks=2).column("train/loss")) < 1e-10
    spread = training.train(*settings, f"{DATASET}.targets=numbers.npy")
    assert distance(spread.weights, training.train(*settings).weights) < 1e-6
    assert (
        distance(spread.weights, training.train(*settings, f"{DATASET}.transform=[]").weights)
        > 1e-3
    )


def test_a_plugin_reads_samples_in_threads_that_its_hook_prepared(training):
    source = ROOT / "tests" / "plugins" / "reader.c"
    library = compile_plugin(source, training.path / "reader.so", PROGRAM.parent / "include")
    index = np.arange(21)
    np.save(training.path / "train_x.npy", (index / 10 + index % 3)[:, None] + [0, 1])
    np.save(training.path / "train_y.npy", index % 3)
    expected = training.train("datamodule.val=null").weights
    plugged = [f"plugins=[{library}]", f"{DATASET}=Ramps", f"{LOADER}.collate_fn=KeepEnd"]
    plugged += ["datamodule.val=null"]
    training.launch(*plugged).failed("no connection", status=1)
    plugged += [f"{LOADER}.worker_init_fn=Connect"]
    for workers in (0, 3):
        run = training.train(*plugged, f"{LOADER}.num_workers={workers}")
        assert distance(run.weights, expected) < 1e-5
    training.launch(*plugged, f"{LOADER}.num_workers=4").failed("worker_init_fn", "3 connections")

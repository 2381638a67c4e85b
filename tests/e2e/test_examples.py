"""Every file in configs/ trains, with only its data named and its length cut."""

import numpy as np
import pytest
from harness import ROOT
from pictures import make_folder

DATA = "datamodule.train.dataset"
TEXT = [f"{DATA}.path=book.txt"]
IMAGES = [f"{DATA}.inputs=images.npy"]
TWO_STEPS = ["datamodule.train.batch_size=2", "trainer.max_steps=2"]
SHORT = ["datamodule.train.batch_size=16", "trainer.max_steps=40", "trainer.max_epochs=null"]

# These learn within a few steps.
SMALL = {
    "mlp": [],
    "fashion": [],
    "cnn": ["datamodule.val=null"],
    "vit": ["datamodule.val=null", "datamodule.train.batch_size=128"],
    "gpt-small": [*TEXT, "datamodule.train.batch_size=4"],
    "llama": [*TEXT, "datamodule.train.batch_size=4"],
    "regression": [f"{DATA}.inputs=table.npy", f"{DATA}.targets=sums.npy"],
    "table": [f"{DATA}.path={ROOT}/examples/rents/rents.csv"],
    "unet": [*IMAGES, f"{DATA}.targets=masks.npy"],
}
LARGE = {
    "gpt-10m": [*TEXT, "datamodule.val.batch_size=2"],
    "gpt2": [f"{DATA}.sequence_length=128"],
    "image-folder": [f"{DATA}.root=photos", "datamodule.val.dataset.root=photos"],
    "resnet18": [],
    "resnet50": [],
}
FINE_TUNING = {"finetune-resnet", "finetune-photos", "finetune-gpt2"}


@pytest.fixture
def examples(training):
    random = np.random.default_rng(0)
    (training.path / "book.txt").write_text("The quick brown fox jumps over the lazy dog.\n" * 200)
    table = random.normal(size=(200, 5)).astype(np.float32)
    images = random.integers(256, size=(32, 3, 16, 16), dtype=np.uint8)
    arrays = {"table": table, "sums": table.sum(1), "images": images}
    arrays |= {"masks": images.argmax(1), "labels": np.arange(32) % 4}
    for name, array in arrays.items():
        np.save(training.path / name, array)
    make_folder(training.path / "photos", each=1, suffix="jpg")
    return training


def config(name):
    return ROOT / "configs" / f"{name}.yaml"


def test_every_example_has_a_case():
    names = {path.stem for path in (ROOT / "configs").glob("*.yaml")}
    assert names == {*SMALL, *LARGE, *FINE_TUNING}


@pytest.mark.parametrize("name", SMALL)
def test_small_example_learns(examples, name):
    run = examples.train(*SHORT, *SMALL[name], "trainer.log_every_n_steps=10", config=config(name))
    losses = run.column("train/loss")
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("name", LARGE)
def test_large_example_takes_two_steps(examples, name):
    run = examples.train(*TWO_STEPS, *LARGE[name], config=config(name))
    assert run.column("train/loss", "step") == [2]
    assert 1 < run.column("train/loss")[0] < 20


@pytest.mark.parametrize(
    ("name", "data", "classes"),
    [
        ("finetune-resnet", [*IMAGES, f"{DATA}.targets=labels.npy"], 4),
        ("finetune-photos", [f"{DATA}.root=photos", *TWO_STEPS, "datamodule.val.batch_size=1"], 3),
    ],
)
def test_resnet_fine_tuning_trains_the_last_stage_and_a_new_head(examples, name, data, classes):
    pretrained = examples.train(
        "trainer.max_steps=0", f"{DATA}.size=2", "model.stem=imagenet", config=config("resnet18")
    )
    run = examples.train(
        f"weights.path={pretrained.folder}/model.safetensors",
        *data,
        "trainer.max_steps=2",
        config=config(name),
    )
    before, after = pretrained.weights, run.weights
    changed = {key.split(".")[0] for key in after if not np.array_equal(before[key], after[key])}
    assert changed == {"layer4", "fc"}
    assert after["fc.bias"].shape == (classes,)


def test_gpt2_fine_tuning_starts_from_the_weights(examples):
    tiny = [
        "model={_target_: GPT2, vocab_size: 256, n_layer: 1, n_head: 2, n_embd: 16}",
        f"{DATA}.tokenizer=bytes",
        *TEXT,
    ]
    example = config("finetune-gpt2")
    first = examples.train(
        *tiny, "weights=null", "optimizer.lr=1e-2", "trainer.max_steps=20", config=example
    )
    weights = f"weights={first.folder}/model.safetensors"
    second = examples.train(*tiny, weights, "trainer.max_steps=1", config=example)
    assert second.column("train/loss")[0] < first.column("train/loss")[0] < np.log(256)

"""WebDataset's tar shards, and padding of the sequences that they can hold."""

import gzip
import json
import tarfile

import numpy as np
import pytest
from harness import distance
from pictures import CONFIG, DATASET, LOADER, assert_same, make_folder, npy, save_tar

SHARDS = f"{DATASET}={{_target_: WebDataset, urls: 'shard-{{08..10}}.tar'}}"


def members_of(paths, folder=""):
    for path in paths:
        stem = f"{folder}{path.parent.name}{path.stem}"
        yield f"{stem}.cls", b"%d\n" % "abc".index(path.parent.name)
        yield f"._{path.name}", b"what macOS adds"
        yield f"{stem}.json", b"{}"
        yield f"{stem}.JPG", path.read_bytes()


@pytest.fixture
def shards(workspace):
    workspace.config.write_text(CONFIG)
    paths = workspace.images = make_folder(workspace.path / "train", suffix="jpg")
    long_folder = "v1.0/" + "é" * 90 + "/"
    save_tar(workspace.path / "shard-08.tar", members_of(paths[:2]), format=tarfile.USTAR_FORMAT)
    save_tar(workspace.path / "shard-09.tar", members_of(paths[2:9], long_folder))
    save_tar(
        workspace.path / "shard-10.tar",
        members_of(paths[9:], long_folder),
        format=tarfile.GNU_FORMAT,
    )
    return workspace


def test_shards_train_as_the_folder_does(shards):
    expected = shards.train().weights
    assert_same(shards.train(SHARDS).weights, expected)
    assert (
        distance(shards.train(SHARDS, f"{DATASET}.urls=shard-*", ranks=2).weights, expected) < 1e-5
    )


def test_bad_shards_are_explained(shards):
    path = shards.path / "shard-09.tar"
    whole = path.read_bytes()
    with tarfile.open(path) as tar:
        between_samples = tar.getmembers()[4].offset
    for content in (whole[: between_samples - 100], whole[:between_samples], gzip.compress(whole)):
        path.write_bytes(content)
        shards.launch(SHARDS).failed("shard-09.tar is cut off, compressed")
    image = shards.images[0].read_bytes()
    for members, phrases in (
        ([("x.jpg", image), ("y.jpg", image), ("x.cls", b"0")], ["sample x of", "no cls file"]),
        ([("x.jpg", image), ("x.cls", b"cat")], ["x.cls in", "no class number"]),
        ([("x.jpg", image), ("x.png", image)], ["x.png in", "second"]),
        ([("x.jpg", image), ("x.cls", b"3")], ["sample x of", "has label 3"]),
        ([("x.jpg", image[:-30]), ("x.cls", b"0")], ["sample x of", "cut off"]),
    ):
        save_tar(path, members)
        shards.launch(SHARDS).failed("shard-09.tar", *phrases)
    run = shards.train(SHARDS, f"{DATASET}.skip_damaged=true")
    assert run.column("samples")[-1] == 2 * 8
    path.unlink()
    shards.launch(SHARDS).failed("shard-09.tar", "No such file")
    shards.launch(SHARDS, f"{DATASET}.urls=https://example.org/a.tar").failed("only local files")


SEQUENCES = [
    f"{DATASET}={{_target_: WebDataset, urls: a.tar, input: x.npy, target: y.npy}}",
    "task=LanguageModeling",
    "model.layers=[{_target_: Embedding, num_embeddings: 9, embedding_dim: 4}, "
    "{_target_: Linear, out_features: 9}]",
    "datamodule.val=null",
]
PAD = f"{LOADER}.collate_fn={{_target_: pad_sequence, max_length: 7, padding_value: 2}}"


def save_pairs(path, pairs):
    save_tar(
        path / "a.tar",
        [
            (f"{index}.{name}.npy", npy(np.asarray(array)))
            for index, pair in enumerate(pairs)
            for name, array in zip("xy", pair, strict=True)
        ],
    )


def make_sequences(path):
    random = np.random.default_rng(0)
    pairs = [random.integers(0, 9, (2, length)) for length in [3, 7, 1, 5, 2, 6, 4, 4, 1, 3]]
    save_pairs(path, pairs)
    return pairs


def test_padded_targets_are_masked(training):
    pairs = make_sequences(training.path)
    for side, (name, padding) in enumerate({"x": 2, "y": -100}.items()):
        rows = [
            np.pad(pair[side], (0, 7 - pair.shape[1]), constant_values=padding) for pair in pairs
        ]
        np.save(training.path / f"train_{name}.npy", rows)
    padded = training.train(*SEQUENCES, PAD)
    assert_same(padded.weights, training.train(*SEQUENCES[1:]).weights)
    assert "already finished" in training.launch(config=padded.folder / "config.yaml").stdout
    longer = training.train(*SEQUENCES, PAD, f"{LOADER}.collate_fn.max_length=12", ranks=2)
    assert distance(longer.weights, padded.weights) < 1e-5

    np.save(training.path / "new.npy", [4, 1, 5])
    line = json.loads(training.run("predict", padded.folder, "new.npy").succeeded().stdout)
    weights = padded.weights
    assert line["token"] == np.argmax(
        weights["1.weight"] @ weights["0.weight"][5] + weights["1.bias"]
    )


def test_sequences_with_one_label_each_are_padded_for_predict_too(training):
    random = np.random.default_rng(0)
    save_pairs(training.path, [(random.normal(size=(n, 2)), n % 3) for n in (3, 7, 1, 5)])
    run = training.train(SEQUENCES[0], SEQUENCES[3], PAD, "model.layers.0=Flatten")
    short = random.normal(size=(4, 2))
    outputs = []
    for sample in (short, np.pad(short, ((0, 3), (0, 0)), constant_values=2)):
        np.save(training.path / "new.npy", sample)
        outputs.append(training.run("predict", run.folder, "new.npy").succeeded().stdout)
    assert outputs[0] == outputs[1]


def test_bad_sequences_are_named(workspace):
    pairs = make_sequences(workspace.path)
    workspace.launch(*SEQUENCES).failed("of", "a.tar has shape", "pad_sequence")
    short = f"{LOADER}.collate_fn.max_length=6"
    workspace.launch(*SEQUENCES, PAD, short).failed("sample 1 of", "has length 7", "max_length")
    for pair, phrase in (
        (([1, 9], [1, 1]), "holds token 9"),
        (([1, 0.5], [1, 1]), "holds token 0.5"),
        (([1, np.nan], [1, 1]), "holds a NaN"),
        (([1, 1], [1, 9]), "has label 9"),
        (([1, 1], [1, 1, 1]), "its target has shape [3]"),
    ):
        save_pairs(workspace.path, [*pairs, pair])
        workspace.launch(*SEQUENCES, PAD).failed("sample 10 of", phrase)
    workspace.run("check", "config.yaml", *SEQUENCES, PAD).failed("sample 10 of")
    save_pairs(workspace.path, [(np.ones((n, 2)), np.ones((n, 3))) for n in (2, 3)])
    regression = [SEQUENCES[0], SEQUENCES[3], "task=Regression", PAD]
    workspace.launch(*regression).failed("can mask only class numbers")

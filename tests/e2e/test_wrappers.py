"""Datasets made of others, splits and samplers take the samples that they should."""

import json

import numpy as np
import pytest
from harness import PROGRAM, ROOT, distance
from PIL import Image
from samples import layers, linear, make_split, save_split
from tables import DATA, HEADER, NO_VAL, as_arrays, as_text, lines_of, make_rows
from test_plugins import compile_plugin

FLAT = (layers("Flatten"), NO_VAL)
SPLIT = "datamodule.val=null", "datamodule.split={val: 0.25, test: 10}"


def tensors(name, **options):
    files = {"inputs": f"{name}_x.npy", "targets": f"{name}_y.npy"}
    return {"_target_": "TensorDataset", **files, **options}


def wrap(name, **options):
    return {"_target_": name, **options}


def train_on(dataset):
    return f"{DATA}={json.dumps(dataset)}"


def normalize(mean):
    return [wrap("Normalize", mean=[mean], std=[0.5])]


def test_nested_wrappers_give_the_result_of_the_joined_array(training):
    a, a_labels = make_split(training.path, "a", 20)
    b, b_labels = make_split(training.path, "b", 9)
    save_split(training.path, "b", b.astype(">f8"), b_labels.astype("u1")[:, None])
    a_labels[0] = 99  # left out, so no error
    save_split(training.path, "a", a, a_labels)
    np.save(training.path / "chosen.npy", chosen := [18, 0, 3, 3, 10, 12, 7, 17, 9])
    odd = wrap("Subset", dataset=tensors("a"), indices={"start": 1, "stop": 20, "step": 2})
    chain = wrap("ChainDataset", datasets=[wrap("ConcatDataset", datasets=[odd]), tensors("b")])
    dataset = wrap("Subset", dataset=chain, indices="chosen.npy")
    joined = [np.concatenate([x[1::2], y])[chosen] for x, y in [(a, b), (a_labels, b_labels)]]
    save_split(training.path, "train", *joined)
    run = training.train(train_on(dataset), ranks=2)
    assert distance(run.weights, training.train().weights) < 1e-5
    training.launch(train_on({**dataset, "indices": [0, 19]})).failed("entry 1 is 19", "0 to 18")
    make_split(training.path, "b", 9, (7,))
    training.launch(train_on(dataset)).failed("b_x.npy", "[7]", "a_x.npy", "[6]")


@pytest.mark.parametrize("second", [0.2, 0.7])
def test_each_member_keeps_its_transforms(training, second):
    images = np.random.default_rng(0).integers(256, size=(20, 2, 3, 4), dtype="u1")
    labels = np.arange(20) % 3
    save_split(training.path, "a", images[:8], labels[:8])
    save_split(training.path, "b", images[8:], labels[8:])
    means = np.repeat([0.2, second], [8, 12]).reshape(-1, 1, 1, 1)
    save_split(training.path, "train", ((images / 255 - means) / 0.5 - 0.1) / 0.5, labels)
    members = [tensors("a", transform=normalize(0.2)), tensors("b", transform=normalize(second))]
    dataset = wrap("ConcatDataset", datasets=members, transform=normalize(0.1))
    run, expected = (training.train(*FLAT, *SPLIT, *own) for own in ([train_on(dataset)], []))
    assert distance(run.weights, expected.weights) < 1e-4
    assert run.column("val/loss") == pytest.approx(expected.column("val/loss"), rel=1e-4)
    ours = lines_of(training.run("predict", run.folder, "a_x.npy"))[0]
    theirs = lines_of(training.run("predict", expected.folder, "train_x.npy"))[0]
    assert ours["probability"] == pytest.approx(theirs["probability"], rel=1e-4)


def test_joined_tables_share_one_class_map_and_one_standardisation(workspace):
    rows = sorted(make_rows(30), key=lambda row: row[:1:-1], reverse=True)
    (workspace.path / "a.csv").write_text(as_text(rows[:4]))
    (workspace.path / "b.csv").write_text(as_text([row[::-1] for row in rows[4:]], HEADER[::-1]))
    first = wrap("CSVDataset", path="a.csv", target="label", standardize="inputs")
    dataset = wrap("ConcatDataset", datasets=[first, {**first, "path": "b.csv"}])
    inputs, labels = as_arrays(rows)
    inputs[:, :2] = (inputs[:, :2] - inputs[:, :2].mean(0)) / inputs[:, :2].std(0)
    save_split(workspace.path, "train", inputs, labels)
    run = workspace.train(NO_VAL, train_on(dataset))
    assert distance(run.weights, workspace.train(NO_VAL).weights) < 1e-6


def save_folder(folder, images, names):
    """As PNG files, in the order of the classes."""
    for i, (image, name) in enumerate(zip(images, names, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(folder / name / f"{i:02}.png")


def test_image_folders_can_be_joined_split_and_stacked(workspace):
    images = np.random.default_rng(0).integers(256, size=(24, 3, 4, 4), dtype="u1")
    labels = np.repeat([1, 2, 0, 1], 6)
    save_folder(workspace.path / "a", images[:12], np.take(["x", "y", "z"], labels[:12]))
    save_folder(workspace.path / "b", images[12:], np.take(["x", "y", "z"], labels[12:]))
    save_split(workspace.path, "train", images, labels)
    rows = make_rows(24)
    (workspace.path / "more.csv").write_text(as_text(rows))
    np.save(workspace.path / "more.npy", as_arrays(rows)[0])
    folders = wrap("ConcatDataset", datasets=[wrap("ImageFolder", root=name) for name in "ab"])
    more = wrap("CSVDataset", path="more.csv", features=HEADER[:3])
    settings = (
        *SPLIT,
        "datamodule.split.stratify=true",
        "model={_target_: Graph, nodes: {flat: {_target_: Flatten, inputs: photo}, both: "
        f"{{_target_: Concatenate, dim: 1, inputs: [flat, more]}}, head: {linear(3)}}}}}",
    )
    named = f"{DATA}.inputs={{photo: train_x.npy, more: more.npy}}"
    expected = workspace.train(*settings, named)
    for members in {"photo": folders, "more": more}, {"more": more, "photo": folders}:
        run = workspace.train(*settings, train_on(wrap("StackDataset", datasets=members)), ranks=2)
        assert distance(run.weights, expected.weights) < 1e-5
        (figures,) = lines_of(workspace.run("eval", run.folder))
        assert figures["val/loss"] == pytest.approx(expected.column("val/loss")[-1], rel=1e-4)
    members["more"] = wrap("Subset", dataset=more, indices=[0])
    stack = train_on(wrap("StackDataset", datasets=members))
    workspace.launch(*settings, stack).failed("has 24 samples, but 'more' has 1")


COUNT = 60
LABELS = np.repeat([0, 1, 2], [40, 12, 8])


def count_draws(workspace, *overrides, **options):
    """Sample i has only feature i, and each draw of it adds a batch's share to that weight."""
    save_split(workspace.path, "train", np.eye(COUNT), 1000 + LABELS)
    run = workspace.train(
        NO_VAL,
        "task={_target_: Regression, loss: L1Loss}",
        "model={_target_: Linear, out_features: 1, bias: false}",
        "init=[{params: '*', _target_: zeros_}]",
        "optimizer.lr=2",
        "datamodule.train.batch_size=2",
        "trainer={max_epochs: 1}",
        *overrides,
        **options,
    )
    return run.weights["weight"][0].round().astype(int), run


def test_a_split_has_its_own_seed_and_its_parts_do_not_overlap(workspace):
    split = "datamodule.split={val: 0.2, test: 6}"
    draws, run = count_draws(workspace, split)
    assert sorted(draws) == [0] * 18 + [1] * 42
    assert (run.column("val/samples"), run.column("test/samples")) == ([12], [6])
    for part in "val", "test":  # an untrained sample's output is 0
        (figures,) = lines_of(workspace.run("eval", run.folder, "--split", part))
        assert figures[f"{part}/relative_l2"] == pytest.approx(1, abs=1e-6)
        assert figures[f"{part}/mae"] == run.column(f"{part}/mae")[-1]
    assert list(count_draws(workspace, split, "seed=5", ranks=2)[0]) == list(draws)
    assert list(count_draws(workspace, split, "datamodule.split.seed=5")[0]) != list(draws)
    draws, _ = count_draws(workspace, split, "datamodule.split.shuffle=false")
    assert list(draws) == [1] * 42 + [0] * 18
    draws, _ = count_draws(workspace, "datamodule.split={val: 0.25, test: 0.25, stratify: true}")
    assert list(np.bincount(LABELS, draws)) == [20, 6, 4]


def test_standardisation_is_fitted_to_the_training_part_alone(workspace):
    split = "datamodule.split={val: 0.3}"
    kept = count_draws(workspace, split)[0] == 1
    inputs, _ = make_split(workspace.path, "train", COUNT)
    run = workspace.train(NO_VAL, split, f"{DATA}.standardize=inputs")
    fitted = json.loads((run.folder / "inputs.json").read_text())["fitted"]["inputs"]["input"]
    np.testing.assert_allclose(fitted["mean"], inputs[kept].astype(float).mean(0))
    np.testing.assert_allclose(fitted["std"], inputs[kept].astype(float).std(0))


def test_a_carved_loader_never_inherits_chance(workspace):
    inputs, labels = make_split(workspace.path, "train", 30, (2, 5, 5))
    save_split(workspace.path, "val", inputs[20:], labels[20:])
    crop = {"size": [3, 3]}
    random = [wrap("RandomCrop", **crop), "RandomHorizontalFlip", *normalize(1)]
    own = [wrap("CenterCrop", **crop), *normalize(2)]
    settings = *FLAT, f"{DATA}.transform={json.dumps(random)}"
    split = "datamodule.split={val: 10, shuffle: false}"
    for given, meant in (None, [own[0], *normalize(1)]), (own, own):
        run = workspace.train(
            *settings, split, f"datamodule.val={json.dumps({'transform': given})}"
        )
        plain = f"datamodule.val.dataset={json.dumps(tensors('val', transform=meant))}"
        explicit = "datamodule.split=null", "datamodule.val.transform=null", plain
        (figures,) = lines_of(workspace.run("eval", run.folder, *explicit))
        assert figures["val/loss"] == pytest.approx(run.column("val/loss")[-1], rel=1e-5)


@pytest.mark.parametrize(
    "overrides, phrase",
    [
        (["datamodule.split={val: 0.1}"], "carves this loader too"),
        ([NO_VAL, "datamodule.split={val: 30, test: 7}"], "leaves none of the 37"),
        (["datamodule.val.dataset=null"], "needs 'dataset'"),
        (["datamodule.train.sampler=RandomSampler", "datamodule.train.shuffle=true"], "sampler"),
        (
            ["datamodule.train.sampler={_target_: WeightedRandomSampler, weights: [1, 2, 3]}"],
            "3 numbers for 37 samples",
        ),
        (
            ["datamodule.train.batch_sampler={sampler: RandomSampler, batch_size: 4}"],
            "takes the place of",
        ),
    ],
)
def test_contradictions_are_refused(workspace, overrides, phrase):
    workspace.launch(*overrides).failed(phrase)


def test_samplers_that_say_what_shuffle_says_give_its_result(workspace):
    batches = "batch_sampler={_target_: BatchSampler, sampler: RandomSampler, batch_size: 8}"
    for shuffle, settings in {
        "true": [
            ["sampler=RandomSampler"],
            ["sampler=DistributedSampler"],
            ["batch_size=1", batches],
        ],
        "false": [["sampler=SequentialSampler"]],
    }.items():
        expected = workspace.train(f"datamodule.train.shuffle={shuffle}").weights
        for each in settings:
            run = workspace.train(*(f"datamodule.train.{setting}" for setting in each))
            assert distance(run.weights, expected) == 0, each
            assert "already finished" in workspace.run(run.folder / "config.yaml").stdout


def test_weighted_draws_are_the_same_at_any_rank_count_and_when_streamed(training):
    sampler = "datamodule.train.sampler={_target_: WeightedRandomSampler, weights: balanced}"
    settings = sampler, "datamodule.train.sampler.num_samples=600"
    draws, _ = count_draws(training, *settings)
    assert np.bincount(LABELS, draws) == pytest.approx([200] * 3, abs=45)  # 4 deviations
    again, _ = count_draws(training, *settings, "datamodule.train.stream=true", ranks=2)
    assert list(again) == list(draws)


def test_a_samplers_file_identifies_the_run(workspace):
    np.save(workspace.path / "chosen.npy", [3, 5, 5, 9])
    sampler = "datamodule.train.sampler={_target_: SubsetRandomSampler, indices: chosen.npy}"
    draws, _ = count_draws(workspace, sampler)
    assert list(draws) == list(np.bincount([3, 5, 5, 9], minlength=COUNT))
    make_split(workspace.path, "train", 37)
    workspace.launch(sampler).succeeded()
    np.save(workspace.path / "chosen.npy", [3, 5, 5, 8])
    workspace.launch(sampler).succeeded()
    assert len(workspace.run_folders()) == 2


def test_a_plugins_sampler(workspace):
    source, include = ROOT / "tests/plugins/sampler.c", PROGRAM.parent / "include"
    library = compile_plugin(source, workspace.path / "a.so", include, "-Werror")
    settings = f"plugins={library}", "datamodule.train.sampler={_target_: Strided}"
    assert list(count_draws(workspace, *settings, ranks=2)[0]) == [1, 0, 0] * 20
    workspace.launch(*settings, "datamodule.train.sampler.offset=3").failed("drew sample 60")


def test_a_split_of_token_windows(workspace):
    (workspace.path / "book.txt").write_text("abcdefgh" * 20 + "a")
    run = workspace.train(
        NO_VAL,
        "datamodule.split={val: 0.2}",
        f"{DATA}={{_target_: TextDataset, path: book.txt, sequence_length: 8}}",
        "task=LanguageModeling",
        "model={_target_: GPT2, vocab_size: 256, n_layer: 1, n_head: 1, n_embd: 8}",
    )
    assert (run.rows[-1]["samples"], run.rows[-1]["val/samples"]) == (2 * 16, 4)

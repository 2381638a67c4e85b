"""A run's classes and parts keep their meaning when it meets other data or other weights."""

import shutil

import numpy as np
import pytest
from pictures import CONFIG, DATASET, make_folder
from tables import TABLE, as_text, lines_of, make_rows

SPLIT = "datamodule.split={val: 0.25, test: 0.25}"
OTHER_VAL = "datamodule.val={dataset: {_target_: ImageFolder, root: val}, batch_size: 4}"


@pytest.fixture
def folder(workspace):
    workspace.config.write_text(CONFIG)
    make_folder(workspace.path / "train")
    workspace.classes = sorted((workspace.path / "train").iterdir())
    workspace.image = min(workspace.classes[0].iterdir())
    return workspace


def linear(outputs):
    layers = f"[Flatten, {{_target_: Linear, out_features: {outputs}}}]"
    return f"model={{_target_: Sequential, layers: {layers}}}"


def test_eval_refuses_a_split_that_would_hold_samples_of_training(folder):
    run = folder.train(SPLIT).folder
    folder.run("eval", run, ranks=2).succeeded()
    folder.run("eval", run, "datamodule.split.seed=1").failed("datamodule.split.seed: was")
    shutil.copy(folder.image, folder.classes[0] / f"new{folder.image.suffix}")
    folder.run("eval", run, "--split", "test", ranks=2).failed("train data: was")
    shutil.copytree(folder.path / "train", folder.path / "val")
    remedy = ["datamodule.split=null", "datamodule.test=null", OTHER_VAL]
    images = len(list(folder.path.glob("val/*/*")))
    assert folder.run("eval", run, *remedy).succeeded().json["val/samples"] == images


def test_eval_refuses_the_split_of_a_table_whose_rows_have_moved(folder):
    rows = make_rows(24)
    (folder.path / "train.csv").write_text(as_text(rows))
    run = folder.train(TABLE, f"{DATASET}.standardize=inputs", SPLIT, linear(3), ranks=2).folder
    folder.run("eval", run).succeeded()
    (folder.path / "train.csv").write_text(as_text(sorted(rows)))
    folder.run("eval", run).failed("would carve other samples")


def test_one_flag_for_two_named_classes_predicts_the_right_name(folder):
    rows = [[width, "yes" if width > 0 else "no"] for width in (-2, -1, 1, 2) * 4]
    (folder.path / "train.csv").write_text(as_text(rows, ["width", "label"]))
    task = "task={_target_: Classification, loss: BCEWithLogitsLoss}"
    setup = [TABLE, task, linear(1), "optimizer={_target_: SGD, lr: 1}", "trainer={max_steps: 20}"]
    run = folder.train(*setup).folder
    lines = lines_of(folder.run("predict", run, "train.csv"))
    assert [line["name"] for line in lines] == [label for _, label in rows]
    folder.run("predict", run, "train.csv", "--output", "logits.npy").succeeded()
    expected = 1 / (1 + np.exp(-abs(np.load(folder.path / "logits.npy")[:, 0])))
    assert [line["probability"] for line in lines] == pytest.approx(expected, rel=1e-5)
    folder.launch(*setup, "task.classes=['yes']").succeeded()
    folder.launch(*setup, "task.classes=['no']").failed("class 0 is 'no'")


def test_the_tasks_names_cannot_reorder_a_folders_classes(folder):
    names = [path.name for path in folder.classes]
    reordered = f"task={{_target_: Classification, classes: {names[::-1]}}}"
    folder.launch(reordered).failed("give it the data's order")
    folder.launch(f"task={{_target_: Classification, classes: {names}}}").succeeded()


def test_folders_beside_numbered_data_must_have_every_class(folder):
    count = len(folder.classes)
    np.save(folder.path / "x.npy", np.zeros((count, 3, 12, 16), np.uint8))
    np.save(folder.path / "y.npy", np.arange(count))
    arrays = "{_target_: TensorDataset, inputs: x.npy, targets: y.npy}"
    shutil.copytree(folder.path / "train", folder.path / "val")
    shutil.rmtree(folder.path / "val" / folder.classes[0].name)
    folder.launch(f"{DATASET}={arrays}", OTHER_VAL).failed("cannot be matched")
    both = f"[{arrays}, {{_target_: ImageFolder, root: val}}]"
    joined = f"{DATASET}={{_target_: ConcatDataset, datasets: {both}}}"
    folder.launch(joined).failed("cannot be matched")
    (folder.path / "val" / folder.classes[0].name).mkdir()
    allowed = "datamodule.val.dataset.allow_empty=true"
    folder.launch(f"{DATASET}={arrays}", OTHER_VAL, allowed).succeeded()


def test_weights_from_another_run_keep_their_own_class_names(folder):
    model = linear(len(folder.classes))
    first = folder.train(model).folder
    weights = first / "model.safetensors"
    image = shutil.copy(folder.image, folder.path)
    expected = lines_of(folder.run("predict", first, image))
    for path in folder.classes:
        path.rename(path.with_name(f"other {path.name}"))
    base = ["config.yaml", "name=base", model, f"weights={weights}"]
    assert lines_of(folder.run("predict", *base, image)) == expected
    second = folder.train(model).folder
    assert lines_of(folder.run("predict", second, "--checkpoint", weights, image)) == expected


def test_standardised_images_refuse_transforms_that_would_clamp_them(workspace):
    images = np.random.default_rng(0).integers(0, 256, (37, 3, 4, 4), np.uint8)
    np.save(workspace.path / "train_x.npy", images)
    dataset = "datamodule.train.dataset"
    settings = f"{dataset}.standardize=[inputs]", "datamodule.val=null", "model.layers.0=Flatten"
    moves = "{_target_: RandomRotation, degrees: 9}, {_target_: Resize, size: [6, 8]}"
    workspace.train(*settings, f"{dataset}.transform=[{moves}]")
    jitter = "{_target_: RandomApply, transforms: [{_target_: ColorJitter, brightness: 0.1}]}"
    workspace.launch(*settings, f"{dataset}.transform=[{jitter}]").failed(
        "ColorJitter", "Normalize"
    )

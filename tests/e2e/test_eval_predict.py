"""`eval` and `predict`, and what RUN stands for."""

import json
import shutil

import numpy as np
import pytest
from samples import CLASSES, layers, linear, make_mnist, make_split, save_split


def evaluate(workspace, *arguments, **options):
    result = workspace.run("eval", *arguments, **options).succeeded()
    assert result.stdout.count("\n") == 1
    return json.loads(result.stdout)


def metrics_of(row):
    return {name: value for name, value in row.items() if name.startswith("val/")}


def logits_of(weights, inputs):
    hidden = np.maximum(inputs @ weights["0.weight"].T + weights["0.bias"], 0)
    return hidden @ weights["2.weight"].T + weights["2.bias"]


def predict(workspace, run, inputs, **options):
    np.save(workspace.path / "new.npy", inputs)
    result = workspace.run("predict", run.folder, "new.npy", "--output", "out.npy", **options)
    assert result.succeeded().stdout == ""
    return np.load(workspace.path / "out.npy")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_eval_repeats_the_last_validation(training, precision):
    model = layers(linear(5), "BatchNorm1d", "Dropout")
    run = training.train(model, f"trainer.precision={precision}")
    (training.path / "train_x.npy").unlink()
    before = run.files()
    expected = metrics_of(run.rows[-1])
    printed = evaluate(training, run.folder)
    assert metrics_of(printed) == expected
    assert printed["checkpoint"] == "last"
    assert printed["weights"] == str(run.folder / "model.safetensors")
    assert metrics_of(evaluate(training, run.folder, ranks=3)) == pytest.approx(expected, rel=1e-5)
    assert run.files() == before


def test_test_split_is_no_part_of_the_run(workspace):
    workspace.launch().succeeded()
    workspace.run("eval", "runs/config/latest", "--split", "test").failed("has no `test`")
    make_split(workspace.path, "test", 5)
    dataset = "{_target_: TensorDataset, inputs: test_x.npy, targets: test_y.npy}"
    workspace.edit("  val:", f"  test: {{dataset: {dataset}}}\n  val:")
    printed = evaluate(workspace, "config.yaml", "--split=test", "trainer.accelerator=cpu")
    assert printed["test/samples"] == 5


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_config_stands_for_its_run_or_its_weights(workspace, ranks):
    config = "config.yaml", *workspace.device_overrides

    def printed(*arguments):
        return evaluate(workspace, *config, *arguments, ranks=ranks)

    workspace.run("eval", *config, ranks=ranks).failed("has no run", "train it first")
    other = workspace.train("seed=1")
    start = f"weights={other.folder}"
    assert printed(start)["checkpoint"] == "weights"
    assert printed(start)["val/loss"] == pytest.approx(other.rows[-1]["val/loss"])
    assert not workspace.run_folders()

    workspace.launch(start).succeeded()
    assert printed(start)["weights"] == str(workspace.run_folders()[0] / "model.safetensors")
    assert printed(start, "datamodule.val.batch_size=3")["checkpoint"] == "last"
    chosen = printed("--checkpoint", other.folder / "model.safetensors")
    assert chosen["val/loss"] == pytest.approx(other.rows[-1]["val/loss"])
    result = workspace.run("eval", *config, f"output_dir={other.folder}", ranks=ranks)
    result.failed("holds another experiment", "seed: was 1")


def test_base_weights_never_stand_in_for_a_trained_model(workspace):
    base = workspace.train("seed=1").folder
    config = "config.yaml", *workspace.device_overrides, f"weights={base}"
    workspace.run("eval", *config, "weights.skip=2.*").failed("2.weight", "untrained")
    workspace.launch(f"weights={base}", "trainer.max_steps=6").succeeded()
    remedies = "runs/config/latest", f"--checkpoint {base}"
    workspace.run("eval", *config).failed("trainer.max_steps: was 6", *remedies)
    assert evaluate(workspace, *config, "--checkpoint", base)["checkpoint"] == "file"


def test_a_config_stands_for_its_newest_run_however_it_is_evaluated(workspace):
    small = "datamodule.train.batch_size=1"
    for override in "seed=0", "resume=false", "seed=1":
        workspace.launch(small, override).succeeded()
    config = "config.yaml", *workspace.device_overrides, small, "trainer.micro_batch_size=2"
    assert evaluate(workspace, *config, ranks=2)["weights"].endswith("-2/model.safetensors")


@pytest.mark.parametrize("command", ["eval", "predict", "generate"])
def test_a_command_prints_its_help(workspace, command):
    assert "--checkpoint" in workspace.run(command, "--help").succeeded().stdout


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["eval"], "name a run folder"),
        (["eval", "."], "not a run folder"),
        (["eval", "run0", "--split", "train"], "one of val, test"),
        (["eval", "run0", "--splt", "val"], "did you mean '--split'"),
        (["eval", "run0", "--split"], "needs a value"),
        (["eval", "run0", "--checkpoint", "best"], "has no `best` weights"),
        (["eval", "run0", "--checkpoint", "absent"], "cannot open"),
        (["eval", "run0", "model.layers.0.out_features=4"], "misshapen: 0.weight"),
        (["eval", "run0", f"model.layers=[{linear(11)}]"], "extra: 2.weight"),
        (["predict", "run0"], "the files to predict"),
        (["predict", "run0", "config.yaml"], "not a .npy file"),
        (["predict", "run0", "val_y.npy"], "has shape [21], but the run's samples have shape [6]"),
        (["predict", "run0", "val_x.npy", "val_y.npy"], "make them the same"),
        (["predict", "run0", "val_x.npy", "--output", "./val_x.npy"], "would overwrite the input"),
        (["predict", "run0", "val_x.npy", "--output", "config.yaml"], "must end in .npy"),
        (["predict", "run0", "val_x.npy", "--output", "train_y.npy"], "would overwrite the input"),
        (["eval", "run0/model.safetensors"], "name its run folder"),
        (["run0"], "run0/config.yaml"),
        (["generate", "run0", "--prompt", "--help"], "needs a language model"),
        (["generate", "run0", "--prompt", "a"], "needs a language model"),
    ],
)
def test_bad_command_lines(workspace, arguments, phrase):
    workspace.train()
    assert workspace.run(*arguments).failed(phrase).stdout == ""


def test_an_unfinished_run_has_no_weights(workspace):
    workspace.launch("optimizer.lr=1e30").failed("not finite", status=1)
    workspace.run("eval", "runs/config/latest").failed("has not finished")


@pytest.mark.parametrize("ranks", [1, 2])
def test_predict_needs_only_the_run_folder(training, ranks):
    run = training.train("task.classes=[no, yes, maybe]")
    inputs = np.load(training.path / "train_x.npy")
    for path in training.path.glob("*.npy"):
        path.unlink()
    run.folder = shutil.move(run.folder, training.path / "moved")
    expected = logits_of(run.weights, inputs)
    assert np.allclose(predict(training, run, inputs, ranks=ranks), expected, atol=1e-5)

    np.save(training.path / "one=1.npy", inputs[3].astype(np.float64))
    result = training.run("predict", run.folder, "one=1.npy", "new.npy", ranks=ranks).succeeded()
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    labels = expected[[3, *range(len(inputs))]].argmax(axis=1)
    assert [line["name"] for line in lines] == [["no", "yes", "maybe"][i] for i in labels]
    assert [(line["file"], line["index"]) for line in lines[:3]] == [
        ("one=1.npy", 0),
        ("new.npy", 0),
        ("new.npy", 1),
    ]


def test_predict_preprocesses_images_without_chance(training):
    images = np.random.default_rng(0).integers(0, 256, (9, 1, 7, 7), np.uint8)
    save_split(training.path, "train", images, np.arange(9) % CLASSES)
    transforms = (
        "[{_target_: RandomCrop, size: 5}, RandomHorizontalFlip,"
        " {_target_: Normalize, mean: 0.5, std: 0.25}]"
    )
    run = training.train(
        "datamodule.val=null", f"datamodule.train.dataset.transform={transforms}", layers("Flatten")
    )
    centres = (images[:, :, 1:6, 1:6].reshape(9, -1) / 255 - 0.5) / 0.25
    expected = centres @ run.weights["1.weight"].T + run.weights["1.bias"]
    for inputs in images, images[:, 0], images / 255:
        assert np.allclose(predict(training, run, inputs), expected, atol=1e-5)
    assert np.allclose(predict(training, run, images[4, 0]), expected[4:5], atol=1e-5)
    for inputs, phrase in (images * 1.0, "scale it"), (images * np.nan, "sample 0 of new.npy"):
        np.save(training.path / "new.npy", inputs)
        training.run("predict", run.folder, "new.npy").failed(phrase)


def test_fields_come_out_in_pytorch_order(training):
    fields = np.random.default_rng(0).normal(size=(5, 2, 3, 4)).astype(np.float32)
    for split in "train", "val":
        save_split(training.path, split, fields, fields)
    model = "model={_target_: Conv2d, out_channels: 2, kernel_size: 1, bias: false}"
    run = training.train("task=Regression", model)
    expected = np.einsum("oi,nihw->nohw", run.weights["weight"][:, :, 0, 0], fields)
    assert np.allclose(predict(training, run, fields), expected, atol=1e-5)
    first = training.run("predict", run.folder, "new.npy").succeeded().stdout.splitlines()[0]
    assert np.allclose(json.loads(first)["values"], expected[0], atol=1e-5)


def test_inferred_classes_come_from_the_training_data(workspace):
    images = np.zeros((4, 1, 4, 4), np.uint8)
    save_split(workspace.path, "train", images, np.arange(4))
    save_split(workspace.path, "val", images, np.zeros(4, int))
    sizes = "image_size: 4, patch_size: 2, num_layers: 1, num_heads: 1, hidden_dim: 4, mlp_dim: 4"
    model = f"model={{_target_: ViT, {sizes}}}"
    run = workspace.train(model)
    expected = metrics_of(run.rows[-1])
    by_config = "config.yaml", *workspace.device_overrides, model, f"weights={run.folder}"
    assert metrics_of(evaluate(workspace, *by_config)) == expected
    (workspace.path / "train_y.npy").unlink()
    assert metrics_of(evaluate(workspace, run.folder)) == expected
    assert predict(workspace, run, images[0]).shape == (1, 4)


def test_the_datasets_class_names_stay_with_the_run(workspace):
    images, _ = make_mnist(workspace.path / "data")
    dataset = "datamodule.train.dataset={_target_: FashionMNIST, root: data}"
    run = workspace.train(dataset, "datamodule.val=null", layers("Flatten"))
    shutil.rmtree(workspace.path / "data")
    np.save(workspace.path / "new.npy", images[0])
    line = json.loads(workspace.run("predict", run.folder, "new.npy").succeeded().stdout)
    assert line["name"] == ["T-shirt/top", "Trouser", "Pullover"][line["class"]]

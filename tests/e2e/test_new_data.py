"""A run meets new pictures and tables: `predict` on folders and rows, and `eval` on other data."""

import csv
import io
import shutil

import numpy as np
import pytest
from pictures import CONFIG, DATASET, as_arrays, assert_same, make_folder, picture, save
from PIL import Image
from tables import HEADER, TABLE, as_text, lines_of, make_rows

NORMALIZE = "{_target_: Normalize, mean: 0.5, std: 0.1}"
REGRESSION = (
    "task=Regression",
    f"{DATASET}={{_target_: CSVDataset, path: train.csv, target: Body Mass,"
    " standardize: [inputs, targets]}",
    "model.layers.1.out_features=1",
)


@pytest.fixture
def data(workspace):
    workspace.config.write_text(CONFIG)
    workspace.images = make_folder(workspace.path / "train")
    (workspace.path / "train.csv").write_text(as_text(make_rows(24)))
    return workspace


def outputs(workspace, *arguments):
    workspace.run("predict", *arguments, "--output", "out.npy").succeeded()
    return np.load(workspace.path / "out.npy")


def table(workspace, *arguments, delimiter=","):
    workspace.run("predict", *arguments, "--output", "out.csv").succeeded()
    text = (workspace.path / "out.csv").read_bytes().decode()
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def test_predict_takes_the_pictures_in_and_below_a_folder(data):
    run = data.train().folder
    (data.path / "train/notes.txt").write_text("not a picture")
    files = [path.relative_to(data.path) for path in data.images]
    result = data.run("predict", run, "train/")
    lines = lines_of(result)
    assert lines == lines_of(data.run("predict", run, *files))
    assert "1 file(s)" in result.stderr
    header, *rows = table(data, run, "train")
    assert header == ["file", "index", "predicted_class", "predicted_name", "predicted_probability"]
    assert rows == [[str(value) for value in line.values()] for line in lines]

    save(data.path / "train/c/z.gif", picture(0))
    for path in "train", "train/c/z.gif":
        assert data.run("predict", run, path).failed("z.gif is neither a JPEG").stdout == ""
    data.run("predict", run, run).failed("has no .jpg")


def test_top_k_adds_the_next_likeliest_classes(data):
    run = data.train().folder
    odds = np.exp(outputs(data, run, "train"))
    lines = lines_of(data.run("predict", run, "train", "--top-k", "9"))
    ranks = "", "_2", "_3"
    for line, chances in zip(lines, odds / odds.sum(axis=1, keepdims=True), strict=True):
        order = np.argsort(-chances)
        assert [line[f"name{rank}"] for rank in ranks] == ["abc"[label] for label in order]
        given = [line[f"probability{rank}"] for rank in ranks]
        assert given == pytest.approx(chances[order], rel=1e-5)
    assert table(data, run, "train", "--top-k=2")[0][-1] == "predicted_probability_2"
    data.run("predict", data.train(*REGRESSION).folder, "train.csv", "--top-k=2").failed("--top-k")


def test_a_standardised_run_takes_pictures_of_any_size(data):
    arrays = f"{DATASET}={as_arrays(data.images, data.path)}"
    crop = f"{DATASET}.transform=[{{_target_: CenterCrop, size: [6, 8]}}]"
    run = data.train(arrays, f"{DATASET}.standardize=inputs", crop).folder
    np.testing.assert_allclose(
        outputs(data, run, "train"), outputs(data, run, "images.npy"), atol=1e-5
    )
    save(data.path / "large.png", picture(1, 20, 30))
    np.save(data.path / "large.npy", picture(1, 20, 30).transpose(2, 0, 1))
    mixed = outputs(data, run, data.images[0], "large.png")
    np.testing.assert_allclose(mixed[1:], outputs(data, run, "large.npy"), atol=1e-5)


def test_blank_rows_keep_their_place(data):
    run = data.train(TABLE).folder
    header, *rows = as_text(make_rows(5)).splitlines()
    spaced = [header, ",,,", *rows[:4], "", ",,,", rows[4], ",,,", "", ""]
    (data.path / "new.csv").write_text("\n".join(spaced))
    blank = [True, False, False, False, False, True, False, True]
    lines = lines_of(data.run("predict", run, "new.csv"))
    assert [line["index"] for line in lines] == list(range(8))
    assert ["blank" in line for line in lines] == blank
    values = outputs(data, run, "new.csv")
    assert np.isnan(values).all(axis=1).tolist() == blank
    np.testing.assert_allclose(
        values[~np.array(blank)], outputs(data, run, "train.csv")[:5], atol=1e-6
    )
    assert [not any(row) for row in table(data, run, "new.csv")[1:]] == blank


def test_an_empty_line_is_a_row_of_a_single_column(data):
    run = data.train(TABLE, f"{DATASET}.features=width").folder
    (data.path / "new.csv").write_text('width\n1\n\n2\n""\n\n')
    lines = lines_of(data.run("predict", run, "new.csv"))
    assert ["blank" in line for line in lines] == [False, True, False, True]


def test_predictions_stand_beside_their_rows_in_the_tables_own_style(data):
    run = data.train(*REGRESSION).folder
    header = ["note", "label", "city", "width"]
    rows = [['two\nlines; "quoted"', "cat", "Köln", "-0,5"], ["=cmd()", "NA", "Paris, TX", "1,25"]]
    (data.path / "new.csv").write_text(as_text(rows, header, delimiter=";"), "utf-8-sig")
    expected = outputs(data, run, "new.csv")[:, 0]
    for _ in range(2):  # it may replace its own file
        written = table(data, run, "new.csv", delimiter=";")
    assert written[0] == ["\ufeffnote", *header[1:], "predicted_Body Mass"]
    assert [row[:-1] for row in written[1:]] == [rows[0], ["'=cmd()", *rows[1][1:]]]
    assert all("." not in row[-1] for row in written[1:])
    numbers = [float(row[-1].replace(",", ".")) for row in written[1:]]
    np.testing.assert_array_equal(np.float32(numbers), expected)

    data.run("predict", run, "new.csv", "train.csv", "--output", "both.csv").failed("separately")
    before = shutil.copy(data.path / "new.csv", data.path / "precious.csv").read_bytes()
    data.run("predict", run, "--output", "precious.csv", "new.csv").failed("would overwrite")
    assert (data.path / "precious.csv").read_bytes() == before


@pytest.mark.parametrize("kept", ["", "../copy.safetensors", "checkpoints/step-12.safetensors"])
def test_weights_keep_what_was_fitted_to_their_own_table(data, kept):
    (data.path / "val.csv").write_text(as_text(make_rows(9, seed=1)))
    val = "datamodule.val={dataset: {_target_: CSVDataset, path: val.csv, target: Body Mass}}"
    run = data.train(*REGRESSION, val).folder
    shutil.copy(run / "model.safetensors", data.path / "copy.safetensors")
    expected = outputs(data, run, "val.csv")
    score = data.run("eval", run).succeeded().json["val/mse"]
    today = [[5 + width, 9 * mass, "Bonn", label] for width, mass, _, label in make_rows(24)]
    (data.path / "train.csv").write_text(as_text(today))
    config = "config.yaml", *REGRESSION, val, f"weights={run / kept}"
    np.testing.assert_array_equal(outputs(data, *config, "val.csv"), expected)
    assert data.run("eval", *config).succeeded().json["val/mse"] == score


def test_eval_reads_another_folder_as_the_run_read_its_own(data):
    transform = f"transform: [RandomHorizontalFlip, {NORMALIZE}]"
    split = "datamodule.split={val: 0.2}"
    run = data.train(f"{DATASET}={{_target_: ImageFolder, root: train, {transform}}}", split).folder
    make_folder(data.path / "other", "bc", each=3)
    shutil.rmtree(data.path / "train")
    by_hand = "~datamodule.split", "datamodule.val.dataset={_target_: ImageFolder, root: other}"
    data.run("eval", run, *by_hand).failed("lacks the Normalize")
    expected = data.run("eval", run, *by_hand, f"datamodule.val.dataset.transform=[{NORMALIZE}]")
    assert data.run("eval", run, "other").succeeded().json == expected.succeeded().json
    scores = data.run("eval", run, "other", "--split", "test", ranks=2).succeeded().json
    assert scores["test/loss"] == pytest.approx(expected.json["val/loss"], rel=1e-5)
    data.run("eval", run, "absent").failed("command line", "absent")
    data.run("eval", run, "other", "other").failed("one folder or file")


def test_eval_reads_another_table_with_what_was_fitted(data):
    run = data.train(*REGRESSION, "datamodule.split={val: 0.25}").folder
    rows = make_rows(7, seed=2)
    (data.path / "new.csv").write_text(as_text([row[::-1] for row in rows], HEADER[::-1]))
    errors = outputs(data, run, "new.csv")[:, 0] - [row[1] for row in rows]
    scores = data.run("eval", run, "new.csv", ranks=2).succeeded().json
    assert scores["val/mae"] == pytest.approx(abs(errors).mean(), rel=1e-5)
    arrays = data.train(f"{DATASET}={as_arrays(data.images, data.path)}").folder
    data.run("eval", arrays, "images.npy").failed("TensorDataset", "datamodule.val=")


@pytest.mark.parametrize("name", ["FiveCrop", "TenCrop"])
def test_evaluation_averages_the_outputs_of_all_crops(training, name):
    training.config.write_text(CONFIG)
    paths = make_folder(training.path / "train")
    crop = f"{{_target_: Compose, transforms: [{{_target_: {name}, size: 8}}, {NORMALIZE}]}}"
    val = f"{{dataset: {{_target_: ImageFolder, root: train, transform: [{crop}]}}, batch_size: 4}}"
    model = "model.layers=[Flatten, ReLU, {_target_: Linear, out_features: 3}]"
    run = training.train(f"{DATASET}.transform=[{crop}]", f"datamodule.val={val}", model, ranks=2)
    images = np.stack([np.asarray(Image.open(path)).transpose(2, 0, 1) for path in paths])
    views = [images] if name == "FiveCrop" else [images, images[..., ::-1]]
    corners = (0, 0), (0, 8), (4, 0), (4, 8), (2, 4)
    crops = np.stack([view[..., y : y + 8, x : x + 8] for view in views for y, x in corners])
    features = np.maximum((crops / 255 - 0.5) / 0.1, 0).reshape(-1, len(paths), 192).mean(axis=0)
    logits = features @ run.weights["2.weight"].T + run.weights["2.bias"]
    np.testing.assert_allclose(outputs(training, run.folder, "train"), logits, atol=1e-4)
    losses = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(15), np.arange(15) // 5]
    assert run.column("val/loss")[-1] == pytest.approx(losses.mean(), abs=1e-4)


def test_crops_of_a_field_are_not_averaged(data):
    as_arrays(data.images, data.path)
    crop = "transform: [{_target_: FiveCrop, size: 8}]"
    fields = f"{{_target_: TensorDataset, inputs: images.npy, targets: images.npy, {crop}}}"
    model = "model={_target_: Conv2d, out_channels: 3, kernel_size: 1}"
    val = f"datamodule.val={{dataset: {fields}}}"
    data.launch("task=Regression", f"{DATASET}={fields}", val, model).failed("use CenterCrop")


def test_no_picture_of_a_folder_vanishes_unnoticed(data):
    clean = data.train()
    root = data.path / "train"
    data.images[0].rename(data.images[0].with_suffix(".JFIF"))
    for name in "stray.png", "__MACOSX/a/0.png", "a/@eaDir/000.png/thumbnail.jpg":
        save(root / name, picture(0))
    shutil.copy(root / "stray.png", root / "b/download")
    run = data.train()
    assert run.column("train/loss") == clean.column("train/loss")
    log = (run.folder / "train.log").read_text()
    assert "2 file(s)" in log
    assert "b/download" in log
    for name in "a/x.gif", "a/x.HEIC":
        (root / name).write_bytes(b"other")
        data.launch().failed(name, "skip_damaged")
        (root / name).unlink()


@pytest.mark.parametrize(
    ("name", "step", "refused"),
    [("ID", 1, True), ("PassengerId", -1, True), ("acid", 1, False), ("shop_id", 0, False)],
)
def test_a_column_of_ids_is_no_feature_unless_it_is_named(data, name, step, refused):
    rows = [[i * step, *row] for i, row in enumerate(make_rows(24))]
    (data.path / "train.csv").write_text(as_text(rows, [name, *HEADER]))
    if refused:
        data.launch(TABLE).failed(f"({name})", "`exclude`")
    data.launch(TABLE, *[f"{DATASET}.features=[{name}]"] * refused).succeeded()


def test_the_usual_slips_of_fine_tuning_name_their_remedy(data):
    weights = f"weights={data.train('model.layers.1.out_features=7').folder}"
    model = "model.layers=[Flatten, {_target_: Linear, out_features: 3}]"
    data.launch(weights, model).failed("'weights.skip=1.*'")
    data.launch("weights=timm/resnet18.a1_in1k").failed("download the model")


def test_a_sweeps_folder_gives_the_weights_of_its_best_trial(data):
    trial = data.train()
    sweep = data.path / "sweep"
    shutil.copytree(trial.folder, sweep / "trial-001")
    trials = '[{"folder": "trial-000"}, {"folder": "trial-001"}]'
    (sweep / "sweep.json").write_text(f'{{"best": 1, "trials": {trials}}}')
    assert_same(data.train("weights=sweep", "trainer={max_steps: 0}").weights, trial.weights)


def test_a_run_that_has_an_id_among_its_features_still_opens(data):
    rows = [[i, *row] for i, row in enumerate(make_rows(24))]
    (data.path / "train.csv").write_text(as_text(rows, ["id", *HEADER]))
    unlisted = TABLE, "datamodule.split={val: 0.25}"
    data.launch(*unlisted, f"{DATASET}.features={['id', *HEADER[:-1]]}").succeeded()
    run = data.path / "runs/config/latest"
    score, expected = data.run("eval", run).succeeded().json, outputs(data, run, "train.csv")
    for name in [run, f"{DATASET}.features=null"], ["config.yaml", *unlisted]:
        assert data.run("eval", *name).succeeded().json == score
        np.testing.assert_array_equal(outputs(data, *name, "train.csv"), expected)


def test_a_run_still_opens_beside_pictures_of_other_formats(data):
    shutil.copy(data.images[0], data.path / "train/a/misnamed.gif")
    split = "datamodule.split={val: 0.25}"
    data.launch(split).succeeded()
    run = data.path / "runs/config/latest"
    score = data.run("eval", run).succeeded().json
    save(data.path / "train/b/x.gif", picture(0))
    for name in [run], ["config.yaml", split]:
        result = data.run("eval", *name).succeeded()
        assert result.json == score
        assert "b/x.gif" in result.stderr
        assert len(outputs(data, *name, data.images[0])) == 1
    data.run("eval", run, "train").failed("b/x.gif is neither")

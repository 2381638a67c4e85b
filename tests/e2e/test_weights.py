"""Starting from saved tensors, and freezing some of them."""

import json
import shutil

import numpy as np
import pytest
from samples import layers, linear

START = "trainer.max_steps=0"
DTYPES = {"float16": "F16", "float32": "F32", "float64": "F64", "int64": "I64", "uint16": "BF16"}


def save(path, tensors, edit=lambda header: None):
    """Writes safetensors whose data starts at an odd offset. uint16 stands for bf16."""
    header, data = {}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        dtype = DTYPES[array.dtype.name]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    edit(header)
    text = json.dumps(header).encode()
    text += b" " * (1 - len(text) % 2)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def save_shards(folder, tensors):
    shard_of = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        save(folder / shard, {k: v for k, v in tensors.items() if shard_of[k] == shard})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))


@pytest.fixture
def tensors():
    """For the sample config's model, in values that every float type holds exactly."""
    shapes = {"0.weight": (11, 6), "0.bias": (11,), "2.weight": (3, 11), "2.bias": (3,)}
    random = np.random.default_rng(0)
    return {k: (random.integers(-99, 99, v) / 128).astype(np.float32) for k, v in shapes.items()}


def same(first, second, names=None):
    return all(np.array_equal(first[name], second[name]) for name in names or {*first, *second})


@pytest.mark.parametrize("ranks", [1, 2])
def test_every_float_type_loads_exactly(training, tensors, ranks):
    tensors["0.weight"][0, 0] = 2.0**-24  # the smallest float16
    stored = tensors | {
        "0.weight": tensors["0.weight"].astype(np.float16),
        "0.bias": tensors["0.bias"].astype(np.float64),
        "2.weight": (tensors["2.weight"].view(np.uint32) >> 16).astype(np.uint16),
    }
    save(training.path / "w.safetensors", stored)
    assert same(training.train("weights=w.safetensors", START, ranks=ranks).weights, tensors)


def test_counters_load_and_may_be_missing(training):
    model = layers(linear(4), "BatchNorm1d")
    first = training.train(model)
    assert same(training.train(model, f"weights={first.folder}", START).weights, first.weights)
    tensors = first.weights
    assert tensors.pop("1.num_batches_tracked") == 10
    save(training.path / "w.safetensors", tensors)
    second = training.train(model, "weights=w.safetensors", START).weights
    assert second.pop("1.num_batches_tracked") == 0
    assert same(second, tensors)


def test_content_and_not_path_identifies_the_run(workspace, tensors):
    save(workspace.path / "w.safetensors", tensors)
    save_shards(workspace.path / "shards", tensors)
    workspace.launch("weights=w.safetensors").succeeded()
    assert "already finished" in workspace.launch("weights=shards").succeeded().stdout
    saved_config = workspace.run_folders()[0] / "config.yaml"
    assert "already finished" in workspace.launch(config=saved_config).succeeded().stdout
    tensors["2.bias"][1] += 1
    save(workspace.path / "w.safetensors", tensors)
    assert "weights: was" in workspace.launch("weights=w.safetensors").succeeded().stdout
    assert len(workspace.run_folders()) == 2


def test_latest_is_resolved_and_never_the_runs_own(workspace):
    workspace.launch().succeeded()
    (base,) = workspace.run_folders()
    start = "weights=runs/config/latest/model.safetensors"
    workspace.launch(start).failed("would move the link", str(base / "model.safetensors"))
    tuned = workspace.train(start)
    workspace.launch("seed=1").succeeded()
    saved_config = tuned.folder / "config.yaml"
    assert "already finished" in workspace.launch(config=saved_config).succeeded().stdout


@pytest.mark.parametrize("file", ["", "model.safetensors"])
def test_a_runs_settings_that_no_shape_shows_must_agree(workspace, file):
    model = layers(linear(4), "LayerNorm")
    base = workspace.train(model).folder
    changed = "model.layers.1.eps=0.1"
    start = model, f"weights={base / file}", changed
    workspace.launch(*start).failed("model.layers.1.eps is 0.1", "weights.strict=false")
    workspace.launch(*start, "weights.strict=false").succeeded()
    workspace.run("eval", base, changed).succeeded()


def test_skip_and_rename_fit_a_new_head(workspace, tensors):
    stored = {f"module.{name}": value for name, value in tensors.items()}
    stored["module.2.weight"] = np.ones((7, 11), np.float32)
    save(workspace.path / "w.safetensors", stored)
    run = workspace.train("weights={path: w.safetensors, rename: {module.: ''}, skip: 2.*}", START)
    assert same(run.weights, tensors, ["0.weight", "0.bias"])
    assert same(run.weights, workspace.train(START).weights, ["2.weight", "2.bias"])
    workspace.launch(config=run.folder / "config.yaml").succeeded()


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("extras", [1, 900])
def test_one_error_names_every_misfit(workspace, tensors, ranks, extras):
    del tensors["0.bias"]
    tensors["2.weight"] = tensors["2.weight"].T
    extra = {f"spare.{i}.weight": tensors["2.bias"] for i in range(extras)}
    save(workspace.path / "w.safetensors", tensors | extra)
    result = workspace.launch("weights=w.safetensors", ranks=ranks)
    result.failed("2.weight is [11, 3] in the file, but [3, 11]", "weights.skip", *extra)
    assert result.stderr.count("missing: 0.bias") == 1
    assert not workspace.run_folders()


def test_not_strict_reports_what_it_passes_over(workspace, tensors):
    tensors["spare"] = tensors.pop("0.bias")
    save(workspace.path / "w.safetensors", tensors)
    run = workspace.train("weights=w.safetensors", "weights.strict=false", START)
    assert same(run.weights, tensors, ["0.weight", "2.weight", "2.bias"])
    log = (run.folder / "train.log").read_text()
    assert "afresh: 0.bias" in log and "not used: spare" in log


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [
        ("skip: '*'", "nothing to load"),
        ("rename: {'': x.}, strict: false", "nothing would be loaded"),
        ("skip: head.*", "'head.*' matches no tensor"),
        ("rename: {body.: ''}", "'body.' renames nothing"),
        ("rename: {'0.': '2.'}", "would both be 2."),
        ("rename: [a, b]", "expected a mapping"),
    ],
)
def test_settings_that_do_nothing_are_refused(workspace, tensors, setting, phrase):
    save(workspace.path / "w.safetensors", tensors)
    workspace.launch(f"weights={{path: w.safetensors, {setting}}}").failed(phrase)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"data_offsets": [0, 2**40]}, "has offsets"),
        ({"data_offsets": [-4, 8]}, "has offsets"),
        ({"data_offsets": [0, 12]}, "does not start where"),
        ({"shape": [2**62, 2**62]}, "has offsets"),
        ({"shape": [-3]}, "needs a dtype"),
        ({"dtype": "F8_E4M3"}, "convert it"),
        ({"dtype": "I32"}, "2.bias is I32 in the file"),
    ],
)
def test_bad_entries_are_named(workspace, tensors, change, phrase):
    save(workspace.path / "w.safetensors", tensors, lambda header: header["2.bias"].update(change))
    workspace.launch("weights=w.safetensors").failed("w.safetensors", phrase)


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda content: content[:-1], "cut short"),
        (lambda content: content[:40], "within its header"),
        (lambda content: content + b"x", "bytes follow"),
        (lambda content: content.replace(b":", b";", 1), "in its header"),
        (lambda content: b"\xff" * 8 + content[8:], "not a safetensors file"),
        (lambda content: b"PK\3\4" + bytes(99), "save_file(torch.load"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda content: content[:-4] + np.float32("inf").tobytes(), "2.bias in"),
    ],
)
def test_damaged_files_are_refused(workspace, tensors, damage, phrase):
    path = workspace.path / "w.safetensors"
    save(path, tensors)
    path.write_bytes(damage(path.read_bytes()))
    workspace.launch("weights=w.safetensors").failed("w.safetensors", phrase)
    assert not workspace.run_folders()


def test_incomplete_folders_are_refused(workspace, tensors):
    folder = workspace.path / "shards"
    save_shards(folder, tensors)
    shutil.move(folder / "part-1.safetensors", workspace.path)
    workspace.launch("weights=shards").failed("part-1.safetensors, which is not there")
    workspace.launch("weights=.").failed("holds neither")
    workspace.launch("weights=absent").failed("cannot open", "absent")


@pytest.mark.parametrize("ranks", [1, 2])
def test_frozen_parameters_and_statistics_stay(training, ranks):
    model = layers(linear(4), "BatchNorm1d")
    before = training.train(model, START).weights
    run = training.train(model, "freeze=[0.weight, '1.*']", "optimizer=AdamW", ranks=ranks)
    changed = {name for name in before if not same(before, run.weights, [name])}
    assert changed == {"0.bias", "2.weight", "2.bias"}
    assert run.hparams["model/params_trainable"] == 4 + 15
    assert run.hparams["model/params_not_trainable"] == 24 + 8
    assert "19 parameters are trainable, and 32 not" in (run.folder / "train.log").read_text()


def test_freeze_must_match_something_and_not_everything(workspace):
    workspace.launch("freeze=0").failed("'0' matches no parameter", "did you mean '0.*'")
    workspace.launch("freeze='*'").failed("nothing is left to train")

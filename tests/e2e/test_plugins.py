"""Plugins, built as a user builds them: with the installed header, for the installed program."""

import json
import shutil
import subprocess

import harness
import numpy as np
import pytest
from harness import PROGRAM, ROOT, TIMEOUT, compile_plugin, distance
from samples import CLASSES, FEATURES, layers, linear, save_idx, save_split

EXAMPLE = ROOT / "examples" / "autoencoder"
EVERY_KIND = ROOT / "tests" / "plugins" / "every_kind.c"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree, moved since it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    command = ["cmake", "--install", PROGRAM.parent, "--prefix", folder / "first"]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    return (folder / "first").rename(folder / "a prefix")


@pytest.fixture(autouse=True)
def use_installed_program(prefix, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", prefix / "bin" / "explaunch")


@pytest.fixture(scope="module")
def example(prefix):
    return compile_plugin(EXAMPLE / "autoencoder.c", prefix / "example.so", prefix / "include")


@pytest.fixture(scope="module")
def every_kind(prefix):
    """The override that loads it."""
    return f"plugins=[{compile_plugin(EVERY_KIND, prefix / 'every.so', prefix / 'include')}]"


@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang-14"])
def test_header_compiles_cleanly_alone(prefix, tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    lines = (prefix / "include" / "explaunch.h").read_text().splitlines()
    includes = {line.split()[1] for line in lines if line.startswith("#include")}
    assert includes == {"<stdbool.h>", "<stddef.h>", "<stdint.h>"}
    for source in EXAMPLE / "autoencoder.c", EVERY_KIND:
        strict = "-Wall", "-Wextra", "-Werror"
        compile_plugin(source, tmp_path / "a.so", prefix / "include", *strict, compiler=compiler)


def test_example_gives_one_result_at_any_rank_count(training, example):
    shutil.copy(example, training.path / "autoencoder.so")
    shutil.copy(EXAMPLE / "autoencoder.yaml", training.config)
    images = np.random.default_rng(0).integers(0, 64, (13, 28, 28))
    for split in "train", "t10k":
        save_idx(training.path / f"{split}-images-idx3-ubyte", images)
        save_idx(training.path / f"{split}-labels-idx1-ubyte", np.zeros(13))
    training.edit("/usr/share/datasets/fashion-mnist", ".")
    small = "datamodule.train.batch_size=5", "datamodule.val.batch_size=6", "trainer.max_epochs=2"
    one, two = (training.train(*small, "optimizer.eps=1e-4", ranks=ranks) for ranks in (1, 2))
    assert distance(two.weights, one.weights) < 1e-4
    for metric in "train/loss", "val/loss", "val/mse", "val/psnr":
        assert two.column(metric) == pytest.approx(one.column(metric), rel=1e-5)
    before, after = one.column("val/mse")
    assert after < before
    assert one.column("val/psnr")[-1] == pytest.approx(-10 * np.log10(after))
    assert not one.column("train/mse")


@pytest.mark.parametrize(("precision", "bound"), [("fp32", 1e-5), ("bf16", 2e-2)])
def test_every_kind_matches_built_in_ones(training, every_kind, precision, bound):
    inputs = np.sin(7 * np.arange(37)[:, None] + np.arange(FEATURES)).astype(np.float32)
    save_split(training.path, "train", 2 * inputs, np.arange(37) % CLASSES)
    common = f"trainer.precision={precision}", "optimizer.lr=0.01"
    built_in = training.train(
        layers(linear(11), "SiLU"),
        "optimizer={_target_: AdamW, betas: [0.9, 0.99], amsgrad: true}",
        "lr_scheduler={_target_: LinearLR, start_factor: 1, end_factor: 0, total_iters: 10}",
        "lr_scheduler.interval=step",
        "clip_grad={_target_: clip_grad_norm_, max_norm: 0.25}",
        *common,
    )
    plugged = training.train(
        every_kind,
        "datamodule.train.dataset={_target_: Waves, size: 37}",
        "datamodule.train.dataset.transform=[{_target_: Amplify, amount: 2}]",
        layers("{_target_: Gated, width: 11}", "Identity"),
        "optimizer=Composed",
        "lr_scheduler=Ramp",
        "clip_grad={_target_: ClipEnergy, amount: 0.0625}",
        *common,
        ranks=2,
    )
    assert distance(plugged.weights, built_in.weights) < bound
    assert min(plugged.column("train/grad_norm")) > 0.25
    for metric in "train/loss", "train/lr", "val/loss":
        assert plugged.column(metric) == pytest.approx(built_in.column(metric), rel=bound)


def test_composed_groups_carry_their_own_values_over_a_resume(training, every_kind):
    start = training.train("trainer.max_steps=0").weights
    biases = "{ndim: 1, by_sign: true, sums_rates: true, lr: 1e-4}"
    common = every_kind, f"optimizer={{_target_: Composed, lr: 1e-6, params: [{biases}]}}"
    common += ("datamodule.train.batch_size=37",)  # so that each gradient keeps its sign
    run = training.train(*common, "trainer.max_steps=1")
    training.launch(*common, f"output_dir={run.folder}", "trainer.max_steps=2").succeeded()
    assert np.abs(run.weights["2.bias"] - start["2.bias"]) == pytest.approx(3e-4, rel=0.01)
    assert np.abs(run.weights["2.weight"] - start["2.weight"]).max() < 3e-6


def test_a_composed_constant_cannot_be_cycled(workspace, every_kind):
    common = every_kind, "optimizer=Composed", "lr_scheduler={_target_: OneCycleLR, max_lr: 0.1}"
    workspace.train(*common)
    workspace.launch(*common, "optimizer.idle_terms=1").failed("cycle_momentum: false")


def test_composed_update_follows_the_gradients_sign(training, every_kind):
    start = training.train("trainer.max_steps=0").weights
    down = training.train("trainer.max_steps=1").weights
    optimizer = "optimizer={_target_: Composed, by_sign: true, maximize: true, lr: 0.5}"
    up = training.train(every_kind, optimizer, "trainer.max_steps=1").weights
    expected = {name: value - 0.5 * np.sign(down[name] - value) for name, value in start.items()}
    assert distance(up, expected) < 1e-6


def test_layer_is_told_whether_it_trains(workspace, every_kind):
    model = "model={_target_: Gated, width: 3}"
    plain = workspace.train(every_kind, model)
    muted = workspace.train(every_kind, model, "model.only_training=true")
    assert muted.column("train/loss") == plain.column("train/loss")
    assert muted.column("val/loss") == pytest.approx([np.log(CLASSES)] * 2)


def test_metric_with_no_value_is_left_out(workspace, every_kind):
    run = workspace.train(every_kind, "task=Shrink", ranks=2)
    names = {name for row in run.rows for name in row}
    assert {"train/mean", "val/mean", "train/loss", "val/loss"} <= names
    assert not {"train/never", "val/never"} & names


def test_example_loss_serves_a_built_in_task(workspace, example):
    run = workspace.train(
        f"plugins={example}",
        "task={_target_: Regression, loss: {_target_: CharbonnierLoss, eps: 1e-6}}",
        f"model={linear(1)}",
    )
    assert run.column("val/loss") == pytest.approx(run.column("val/mae"), rel=1e-5)


def test_finished_run_brings_its_plugins(workspace, example):
    model = f"model={linear(FEATURES)}"
    run = workspace.train(f"plugins={example}", "task={_target_: Autoencoder, noise: 0.5}", model)
    metrics = json.loads(workspace.run("eval", run.folder).succeeded().stdout)
    assert metrics["val/psnr"] == pytest.approx(run.column("val/psnr")[-1])
    workspace.run("predict", run.folder, "val_x.npy", "--output", "y.npy").succeeded()
    expected = np.load(workspace.path / "val_x.npy") @ run.weights["weight"].T + run.weights["bias"]
    assert np.load(workspace.path / "y.npy") == pytest.approx(expected, abs=1e-5)
    assert (
        len(workspace.run("predict", run.folder, "val_x.npy").succeeded().stdout.splitlines()) == 21
    )


def test_help_shows_plugins(workspace, example, every_kind):
    listing = workspace.run("help", every_kind).succeeded().stdout
    assert listing.count("\nlayer:\n") == 1
    assert "  Gated " in listing.partition("\nlayer:\n")[2].partition("\n\n")[0]
    options = workspace.run("help", "Autoencoder", f"plugins={example}").succeeded().stdout
    assert "noise = 0" in options
    assert "CharbonnierLoss" in options
    workspace.run("help", "plugins=[absent.so]").failed("absent.so", "No such file")


def test_plugins_identify_a_run_by_content(workspace, prefix, example):
    for name in "first.so", "second.so":
        shutil.copy(example, workspace.path / name)
        workspace.launch(f"plugins=[{name}]").succeeded()
    (folder,) = workspace.run_folders()
    assert str(workspace.path / "first.so") in (folder / "config.yaml").read_text()
    library = workspace.path / "first.so"
    compile_plugin(EXAMPLE / "autoencoder.c", library, prefix / "include", "-O2")
    workspace.launch("plugins=[first.so]").succeeded()
    assert len(workspace.run_folders()) == 2


def test_ranks_must_load_the_same_contents(workspace, prefix, example):
    for rank in "0", "1":
        (workspace.path / rank).mkdir()
        library = workspace.path / rank / "a.so"
        compile_plugin(EXAMPLE / "autoencoder.c", library, prefix / "include", f"-O{rank}")
    train = harness.PROGRAM, workspace.config, "plugins=[a.so]"
    first, second = (["-np", 1, "-wdir", workspace.path / rank, *train] for rank in "01")
    job = workspace.start_command(["mpirun", "--oversubscribe", *first, ":", *second])
    job.wait().failed("plugins", "rank 1 loads other libraries")


def assert_refused(workspace, *phrases, ranks=1):
    line = workspace.edit("optimizer:", "plugins:\n  - bad.so\noptimizer:") + 1
    workspace.launch(ranks=ranks).failed(f"config.yaml:{line}: plugins: ", "bad.so", *phrases)
    assert not workspace.run_folders()


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("XL_PLUGIN_VERSION = ", "XL_PLUGIN_VERSION = 99 + 0 * ", "built for plugin version 99"),
        ("define XL_PLUGIN_LAYOUT ", "define XL_PLUGIN_LAYOUT 0 * ", "layout 0000000000000000"),
        ("xl_plugin = ", "misnamed = ", "no entry point `xl_plugin`"),
        ("xl_op_minimise(", "xl_op_absent(", "undefined symbol: xl_op_absent"),
        ('"Autoencoder"', '"Regression"', "name Regression is already taken by the task"),
        ('"Autoencoder"', '"Coder", .alias = "Linear"', "name Linear is already taken"),
        ('"Autoencoder"', "NULL", "needs a kind, a name"),
        (".build = build_autoencoder,", "", "the task Autoencoder needs a function `build`"),
        (".size = sizeof(autoencoder), ", "", "have its size in `size`"),
        ("xl_object object;\n    double eps;", "double eps;", "must start with an xl_object"),
    ],
)
def test_refuses_a_faulty_plugin(workspace, prefix, old, new, phrase):
    originals = prefix / "include" / "explaunch.h", EXAMPLE / "autoencoder.c"
    assert any(old in path.read_text() for path in originals)
    for path in originals:
        (workspace.path / path.name).write_text(path.read_text().replace(old, new))
    compile_plugin(workspace.path / "autoencoder.c", workspace.path / "bad.so", workspace.path)
    assert_refused(workspace, phrase)


def test_refuses_a_missing_file_once(workspace):
    assert_refused(workspace, "No such file", ranks=2)


@pytest.mark.parametrize(
    ("part", "phrase"),
    [
        (slice(0), "is empty"),
        (slice(9, None), "not a shared library"),
        (slice(5000), "cut short"),
    ],
)
def test_refuses_what_is_not_a_library(workspace, example, part, phrase):
    (workspace.path / "bad.so").write_bytes(example.read_bytes()[part])
    assert_refused(workspace, phrase)


def test_refuses_a_plugin_whose_own_library_is_missing(workspace, prefix):
    needed = compile_plugin(EVERY_KIND, workspace.path / "libgone.so", prefix / "include")
    linking = "-Wl,--no-as-needed", f"-L{workspace.path}", "-lgone"
    compile_plugin(EVERY_KIND, workspace.path / "bad.so", prefix / "include", *linking)
    needed.unlink()
    assert_refused(workspace, "needs libgone.so", "LD_LIBRARY_PATH")


@pytest.mark.parametrize(
    ("override", "phrase"),
    [
        ("optimizer={_target_: Composed, idle_terms: 60}", "limit of 64 terms"),
        ("task={_target_: Shrink, fault: no_objective}", "sets no objective"),
        ("task={_target_: Shrink, fault: late_parameter}", "gain is declared in evaluation alone"),
        ("task={_target_: Shrink, fault: no_batch}", "takes a batch, not gain of shape [1]"),
        ("task={_target_: Shrink, fault: misfit}", "and [99], which do not broadcast"),
        ("model={_target_: Gated, widht: 3}", "did you mean 'width'?"),
    ],
)
def test_refuses_a_faulty_component(workspace, every_kind, override, phrase):
    workspace.launch(every_kind, override).failed(phrase)


def test_example_refuses_a_model_of_another_shape(workspace, example):
    workspace.launch(f"plugins={example}", "task=Autoencoder").failed("model", "[6] into [3]")


def test_a_task_with_a_variable_of_its_own_evaluates_and_predicts(workspace, every_kind):
    run = workspace.train(every_kind, "task=Shrink")
    arguments = every_kind, "task=Shrink", f"output_dir={run.folder}", "datamodule.val.batch_size=5"
    result = workspace.run("eval", "config.yaml", *workspace.device_overrides, *arguments)
    printed = json.loads(result.succeeded().stdout)
    assert printed["val/loss"] == pytest.approx(run.column("val/loss")[-1], rel=1e-5)
    lines = workspace.run("predict", run.folder, "val_x.npy").succeeded().stdout.splitlines()
    assert [len(json.loads(line)["values"]) for line in lines] == [CLASSES] * 21

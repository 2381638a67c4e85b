"""Bad input gets one message that says where and what to do, exit status 2, and no run folder."""

import resource
import shutil

import numpy as np
import pytest
from harness import PROGRAM
from samples import layers, linear, make_mnist, make_split


@pytest.fixture(autouse=True)
def leaves_no_run_folder(tmp_path):
    yield
    assert not list(tmp_path.rglob("runs"))


FAULTS_IN_THE_FILE = {
    "number": ("lr: 0.1", "lr: 1e-3x", "expected a number, not '1e-3x'"),
    "decimal comma": ("lr: 0.1", "lr: 0,1", "expected a number"),
    "range": ("batch_size: 8", "batch_size: 0", "out of range"),
    "fraction": ("batch_size: 8", "batch_size: 2.5", "whole number"),
    "key": ("lr: 0.1", "weight_decy: 0.1", "did you mean 'weight_decay'?"),
    "component": ("- ReLU", "- Relu", "did you mean 'ReLU'?"),
    "kind": ("_target_: SGD", "_target_: Linear", "no optimizer 'Linear'"),
    "required": ("Linear, out_features: 11", "Linear", "needs 'out_features'"),
    "tab": ("  lr: 0.1", "\tlr: 0.1", "spaces, not tabs"),
    "markdown": ("task:", "```yaml\ntask:", "remove the ``` lines"),
    "quotes": ("out_features: 11", "out_features: ${seed}", '"${seed}"'),
    "anchor": ("lr: 0.1", "lr: *rate", "no anchor &rate"),
    "reference": ("lr: 0.1", "lr: ${rate}", "${rate} names nothing"),
    "cycle": ("lr: 0.1", "lr: ${optimizer.lr}", "lead back"),
    "environment": ("lr: 0.1", "lr: ${oc.env:TEST_UNSET}", "no TEST_UNSET"),
    "left open": ("lr: 0.1", "lr: ???", "optimizer.lr=VALUE"),
    "open default": ("lr: 0.1", "lr: ${oc.env:TEST_UNSET,???}", "optimizer.lr=VALUE"),
    "no end": ("trainer:\n  max_epochs: 2", "trainer:", "set max_epochs or max_steps"),
    "missing file": ("train_x.npy", "absent.npy", "absent.npy: No such file"),
    "input size": ("out_features: 3", "out_features: 3, in_features: 12", "the input has 11"),
    "layer shape": ("- ReLU", "- BatchNorm2d", "[channels, height, width]"),
}


@pytest.mark.parametrize("fault", FAULTS_IN_THE_FILE)
def test_fault_in_the_file_names_its_line(workspace, fault):
    old, new, phrase = FAULTS_IN_THE_FILE[fault]
    line = workspace.edit(old, new)
    result = workspace.launch().failed(f"config.yaml:{line}:", phrase)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


@pytest.mark.parametrize("fault", ["tab", "key", "missing file", "input size"])
def test_fault_is_reported_once_under_mpirun(workspace, fault):
    old, new, phrase = FAULTS_IN_THE_FILE[fault]
    line = workspace.edit(old, new)
    workspace.launch(ranks=3).failed(f"config.yaml:{line}:", phrase)


def test_no_break_space_is_found_on_an_earlier_line(workspace):
    workspace.edit("task: ", "task:\N{NO-BREAK SPACE}")
    workspace.launch().failed("line 1 has a no-break space")


def test_repeated_key_names_both_lines(workspace):
    line = workspace.edit("lr: 0.1", "lr: 0.1\n  lr: 0.2")
    workspace.launch().failed(f"config.yaml:{line + 1}:", f"line {line}", "'lr' is repeated")


@pytest.mark.parametrize(
    "override, phrase",
    [
        ("optimizer.lr", "write key=value"),
        ("--seed=1", "write key=value"),
        ("optimiser.lr=1", "did you mean 'optimizer'?"),
        ("optimizer..lr=1", "empty part"),
        ("optimizer.lr=[1", "not valid YAML"),
        ("model.layers.7.bias=false", "3 items"),
        ("trainer.precision=fp64", "bf16"),
    ],
)
def test_bad_override_is_quoted(workspace, override, phrase):
    workspace.launch(override).failed(f"override '{override}'", phrase)


@pytest.mark.parametrize(
    "arguments, phrase",
    [([], "name a config"), (["--train"], "--train"), (["absent.yaml"], "absent.yaml")],
)
def test_bad_command_line(workspace, arguments, phrase):
    workspace.run(*arguments).failed(phrase)


@pytest.mark.parametrize(
    "content, phrase",
    [
        pytest.param(b"", "key: value", id="empty"),
        pytest.param(b"name: caf\xe9\n", "UTF-8", id="latin-1"),
    ],
)
def test_file_that_is_no_config(workspace, content, phrase):
    workspace.config.write_bytes(content)
    workspace.launch().failed("config.yaml", phrase)


@pytest.mark.parametrize(
    "name, array, phrase",
    [
        ("train_x.npy", np.full((37, 6), "a"), "plain numbers"),
        ("train_x.npy", np.zeros(37), "reshape"),
        ("train_x.npy", np.where(np.eye(37, 6, -4), np.nan, 0), "sample 4"),
        ("train_y.npy", np.zeros(36), "one target for each input"),
        ("train_y.npy", np.eye(37, 4), "class numbers of shape [37]"),
    ],
)
def test_unfit_array(workspace, name, array, phrase):
    np.save(workspace.path / name, array)
    workspace.launch().failed("config.yaml:4:", name, phrase)


@pytest.mark.parametrize("length, phrase", [(0, "empty"), (40, "cut short"), (-1, "cut short")])
def test_npy_cut_short(workspace, length, phrase):
    path = workspace.path / "val_x.npy"
    path.write_bytes(path.read_bytes()[:length])
    workspace.launch().failed("config.yaml:7:", "val_x.npy", phrase)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_missing_or_cut_short(workspace, suffix):
    mnist = "datamodule.train.dataset={_target_: FashionMNIST, root: .}"
    workspace.launch(mnist).failed("train-images-idx3-ubyte", "dataset-fashion-mnist")
    make_mnist(workspace.path, suffix)
    path = workspace.path / f"train-images-idx3-ubyte{suffix}"
    path.write_bytes(path.read_bytes()[:-20])
    workspace.launch(mnist).failed(path.name, "cut short")


def test_validation_data_of_another_shape(workspace):
    make_split(workspace.path, "val", 5, (7,))
    workspace.launch().failed("config.yaml:7:", "[7]", "[6]")


def test_batch_smaller_than_the_rank_count(workspace):
    line = workspace.edit("batch_size: 8", "batch_size: 2")
    workspace.launch(ranks=3).failed(f"config.yaml:{line}:", "3 ranks")


def launch_with_second_rank_in(workspace, folder):
    command = [PROGRAM, workspace.config, *workspace.device_overrides]
    ranks = ["-np", 1, *command, ":", "-np", 1, "--wdir", folder, *command]
    return workspace.start_command(["mpirun", "--oversubscribe", *ranks]).wait()


def test_only_one_rank_lacks_the_data_or_has_other_data(workspace):
    other = workspace.path / "other"
    other.mkdir()
    launch_with_second_rank_in(workspace, other).failed("other/train_x.npy", "rank 1")
    for path in workspace.path.glob("*.npy"):
        shutil.copy(path, other)
    np.save(other / "train_y.npy", np.zeros(37, np.int64))
    launch_with_second_rank_in(workspace, other).failed("rank 1 reads other data")


@pytest.mark.parametrize("ranks", [1, 2])
def test_model_too_large_for_the_device(training, ranks):
    result = training.launch(layers(linear(1_000_000), linear(1_000_000)), ranks=ranks)
    result.failed("model", "memory", "smaller model")


@pytest.mark.unsanitized("the address space cannot be limited")
def test_memory_limit_is_respected(workspace):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    make_split(workspace.path, "train", 20_000)
    settings = (layers(linear(100_000)), "datamodule.train.batch_size=20000")
    workspace.launch(*settings, preexec_fn=limit_memory).failed("memory", "micro_batch_size")


def test_cuda_without_a_gpu(workspace):
    result = workspace.launch("trainer.accelerator=cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    result.failed("trainer.accelerator", "auto or cpu")


def test_more_ranks_than_gpus(gpus, workspace):
    settings = ("trainer.accelerator=cuda", "trainer.share_gpu=false")
    workspace.launch(*settings, ranks=gpus + 1).failed(f"{gpus + 1} ranks", "share_gpu")


def test_ranks_on_different_kinds_of_device(gpus, workspace):
    command = [PROGRAM, workspace.config]
    ranks = ["-np", 1, *command, ":", "-np", 1, "env", "CUDA_VISIBLE_DEVICES=", *command]
    result = workspace.start_command(["mpirun", "--oversubscribe", *ranks]).wait()
    result.failed("rank 1", "give every rank a GPU")


def test_empty_override(workspace):
    workspace.launch("optimizer.lr=").failed("optimizer.lr=", "empty", "`null`")


def test_unknown_command_before_a_config(workspace):
    workspace.run("verify", "config.yaml").failed("no command 'verify'", "config config.yaml")

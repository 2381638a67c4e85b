"""Configs made of several files, and what the console shows. Parity with Hydra is tested apart."""

import re

import pytest
import yaml
from harness import ROOT

SGD = "_target_: SGD\nlr: 0.05\nmomentum: 0.5\n"


def write(workspace, name, text, **options):
    path = workspace.path / f"{name}.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, **options)


def resolve(workspace, *overrides, config="config.yaml"):
    return yaml.safe_load(workspace.run("config", config, *overrides).succeeded().stdout)


@pytest.fixture
def grouped(workspace):
    workspace.edit("optimizer:\n  _target_: SGD\n  lr: 0.1\n", "defaults:\n  - optimizer: plain\n")
    write(workspace, "optimizer/plain", "_target_: SGD\nlr: 0.1\n")
    write(workspace, "optimizer/sgd", SGD)
    return workspace


def test_composed_config_is_the_same_run_as_its_values(grouped):
    grouped.launch("optimizer=sgd").succeeded()
    again = grouped.launch("optimizer.lr=0.05", "optimizer.momentum=0.5").succeeded()
    assert "already finished" in again.stdout
    (folder,) = grouped.run_folders()
    assert folder.parent.name == "config"
    (grouped.path / "optimizer/sgd.yaml").unlink()
    assert "already finished" in grouped.launch(config=folder / "config.yaml").succeeded().stdout


def test_composed_examples_equal_the_plain_ones(workspace):
    for plain, overrides in ("mlp", []), ("cnn", ["experiment=cnn_sgd"]):
        same = ["name=same", "datamodule.val.batch_size=1"]
        composed = resolve(workspace, *same, *overrides, config=ROOT / "configs/fashion.yaml")
        assert composed == resolve(workspace, *same, config=ROOT / f"configs/{plain}.yaml")


def test_config_without_a_list_takes_files_and_values_alike(workspace):
    workspace.edit("_target_: SGD", "_target_: AdamW\n  eps: 0.5")
    write(workspace, "optimizer/sgd", SGD)
    assert resolve(workspace, "optimizer=sgd")["optimizer"]["momentum"] == 0.5
    assert resolve(workspace, "optimizer=AdamW")["optimizer"]["eps"] == 1e-8
    assert resolve(workspace, "optimizer={_target_: SGD, lr: 2}")["optimizer"]["lr"] == 2
    workspace.run("config", "config.yaml", "~optimizer").failed("needs 'optimizer'")


def test_null_removes_a_group_and_its_values(workspace):
    workspace.edit("trainer:", "defaults: [{clip_grad: norm}]\nclip_grad: {max_norm: 2}\ntrainer:")
    write(workspace, "clip_grad/norm", "_target_: clip_grad_norm_")
    assert resolve(workspace)["clip_grad"]["max_norm"] == 2
    assert resolve(workspace, "clip_grad=null")["clip_grad"] is None


@pytest.mark.parametrize(
    "text, phrases",
    [
        ("_target_: SGD\n\nlr: fast\n", ["optimizer/bad.yaml:3: optimizer.lr", "'fast'"]),
        ("_target_: SGD\nmomentun: 1\n", ["optimizer/bad.yaml:2", "did you mean 'momentum'"]),
        ("_target_: SGD\nlr: ???\n", ["optimizer/bad.yaml:2", "add optimizer.lr=VALUE"]),
        ("_target_: SGD\nlr: ${nothing}\n", ["optimizer/bad.yaml:2", "names nothing"]),
        ("_target_: SGD\n lr: 1\n", ["optimizer/bad.yaml:2", "not valid YAML"]),
        ("defaults:\n  - plain\n  - sdg\n", ["optimizer/bad.yaml:3", "no optimizer/sdg.yaml"]),
        ("defaults: [bad]\n", ["optimizer/bad.yaml:1", "include itself"]),
        ("defaults: {a: b}\n", ["optimizer/bad.yaml:1", "expected a list"]),
        ("defaults: [{a: b, c: d}]\n", ["optimizer/bad.yaml:1", "each item is"]),
        ("defaults: [{optinal a: b}]\n", ["optimizer/bad.yaml:1", "`optional`"]),
    ],
)
def test_error_points_into_the_file_of_the_value(grouped, text, phrases):
    write(grouped, "optimizer/bad", text)
    grouped.launch("optimizer=bad").failed(*phrases)
    assert not grouped.run_folders()


def test_unknown_option_of_a_group_lists_the_known_ones(grouped):
    grouped.launch("optimizer=lion", ranks=2).failed("optimizer=lion", "choose from plain, sgd")
    grouped.launch("optimizer=plane").failed("did you mean 'plain'")


def test_files_that_multiply_are_refused(workspace):
    for level in range(20):
        write(workspace, f"level{level}", f"defaults: [level{level + 1}, level{level + 1}]")
    write(workspace, "level20", "seed: 1")
    workspace.run("config", "level0.yaml").failed("limit of 1000 files")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_header_of_a_file_saved_on_windows(workspace, encoding):
    write(
        workspace, "extra/one", "# @package _global_\nseed: 7\n", encoding=encoding, newline="\r\n"
    )
    assert resolve(workspace, "+extra=one")["seed"] == 7


def test_header_that_is_not_first_is_pointed_out(workspace):
    write(workspace, "extra/one", "---\n# @package _global_\nseed: 7\n")
    workspace.launch("+extra=one").failed("extra/one.yaml: `# @package` is ignored", "line 1")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("flag", ["debug=true", "trainer.fast_dev_run=true"])
def test_dev_run_takes_one_batch_of_each_phase_and_writes_nothing(workspace, flag, ranks):
    real = workspace.train("trainer.max_steps=1", "datamodule.val.batch_size=21")
    before = sorted(workspace.path.rglob("*")), real.files()
    forced = ["trainer.accelerator=cuda", "trainer.precision=bf16", "trainer.devices=4"]
    data = ["datamodule.test=${datamodule.val}", "datamodule.val.batch_size=21"]
    for folder in ("null", real.folder):
        result = workspace.launch(flag, *forced, *data, f"output_dir={folder}", ranks=ranks)
        assert re.search(rf"{ranks} rank.* on CPU.*fp32", result.succeeded().stdout)
        losses = re.search(r"^  loss +(.*)", result.stdout, re.MULTILINE)[1].split()
        expected = [real.column(f"{phase}/loss")[0] for phase in ("train", "val", "val")]
        assert list(map(float, losses)) == pytest.approx(expected, rel=1e-4)
    assert (sorted(workspace.path.rglob("*")), real.files()) == before


def test_debug_turns_off_loader_threads_and_pinned_memory(workspace):
    eager = ["datamodule.train.num_workers=4", "datamodule.train.pin_memory=true"]
    loader = resolve(workspace, "debug=true", *eager)["datamodule"]["train"]
    assert (loader["num_workers"], loader["pin_memory"]) == (0, False)


def test_ignore_warnings(workspace):
    sweep = ["sweep", "config.yaml", "seed=choice(1,2)", "sweep={method: grid, trials: 1}"]
    assert "explaunch: warning: " in workspace.run(*sweep).succeeded().stderr
    assert workspace.run(*sweep, "ignore_warnings=true").succeeded().stderr == ""


def test_print_config_prints_once_before_training(workspace):
    result = workspace.launch("print_config=true", "logging=error", "trainer.devices=2").succeeded()
    assert yaml.safe_load(result.stdout)["optimizer"]["lr"] == 0.1
    assert result.stdout.count("print_config: true") == 1


def test_logging_level_leaves_the_log_file_and_the_run_alone(grouped):
    assert grouped.launch("logging=WARNING").succeeded().stdout == ""
    (folder,) = grouped.run_folders()
    assert "Finished" in (folder / "train.log").read_text()
    assert "debug:" not in grouped.launch().succeeded().stdout
    shown = grouped.launch("logging=debug").succeeded().stdout
    assert "debug: optimizer comes from optimizer/plain.yaml:1" in shown
    assert "already finished" in shown


def test_here_starts_a_path_at_the_file_that_holds_it(grouped):
    write(grouped, "weights/kept", "path: ${here:../kept.safetensors}\n")
    (grouped.path / "kept.safetensors").touch()
    assert resolve(grouped, "weights=kept", "--composed")["weights"]["path"] == str(
        grouped.path / "kept.safetensors"
    )
    grouped.run("config", "config.yaml", "weights=${here:a}").failed("a whole value in a file")


def test_here_keeps_the_name_of_a_link(grouped):
    write(grouped, "weights/kept", "path: ${here:../kept.safetensors}\n")
    (grouped.path / "blob").touch()
    link = grouped.path / "kept.safetensors"
    link.symlink_to("blob")
    assert resolve(grouped, "weights=kept", "--composed")["weights"]["path"] == str(link)

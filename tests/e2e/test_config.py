"""The commands that do not train, and the ways to spell a config."""

import re
import shutil

import pytest
import yaml
from harness import ROOT


def resolve(workspace, *overrides, **options):
    result = workspace.run("config", workspace.config.name, *overrides, **options)
    return yaml.safe_load(result.succeeded().stdout)


@pytest.mark.parametrize("ranks", [1, 2])
def test_version_prints_once(workspace, ranks):
    result = workspace.run("--version", ranks=ranks).succeeded()
    assert re.fullmatch(r"explaunch \d+\.\d+\.\d+\n", result.stdout)


def test_help_describes_every_component_that_it_lists(workspace):
    listing = workspace.run("help").succeeded().stdout
    assert workspace.run("--help").stdout == listing
    names = re.findall(r"^  (\w+)", listing.partition("\n\n")[2], re.MULTILINE)
    assert {"Linear", "AdamW", "FashionMNIST", "trainer"} <= set(names)
    for name in names:
        assert workspace.run("help", name).succeeded().stdout.startswith(name)


def test_help_shows_defaults_and_suggests_a_name(workspace):
    assert "weight_decay = " in workspace.run("help", "torch.optim.AdamW").succeeded().stdout
    workspace.run("help", "AdamV").failed("did you mean 'Adam", "add plugins=FILE")


def test_hydras_multirun_flag_points_to_sweep(workspace):
    workspace.run("--multirun", "config.yaml").failed("explaunch sweep")


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_resolved_example_resolves_to_itself(workspace, path):
    shutil.copytree(path.parent, workspace.path, dirs_exist_ok=True)
    workspace.config.write_text(path.read_text().replace("???", "given"))
    resolved = workspace.run("config", workspace.config).succeeded().stdout
    workspace.config.write_text(resolved)
    assert workspace.run("config", workspace.config).succeeded().stdout == resolved


def test_resolved_config_has_defaults_and_absolute_paths(workspace):
    config = resolve(workspace)
    assert (config["name"], config["seed"], config["optimizer"]["momentum"]) == ("config", 0, 0)
    assert config["datamodule"]["val"]["dataset"]["inputs"] == str(workspace.path / "val_x.npy")
    assert [config["datamodule"][split]["shuffle"] for split in ("train", "val")] == [True, False]
    assert resolve(workspace, ranks=2) == config
    assert not workspace.run_folders()


def test_spellings_of_a_number_are_one_experiment(workspace):
    text = workspace.config.read_text()
    for spelling in ("1e-3", "1.0e-3", "0.001"):
        workspace.config.write_text(text.replace("lr: 0.1", f"lr: {spelling}"))
        workspace.launch().succeeded()
    assert len(workspace.run_folders()) == 1
    assert resolve(workspace)["optimizer"]["lr"] == 0.001


@pytest.mark.parametrize(
    "overrides, path, expected",
    [
        (["optimizer.lr=3e-4"], ["optimizer", "lr"], 3e-4),
        (["seed=1", "seed=2"], ["seed"], 2),
        (["model.layers.0.out_features=64"], ["model", "layers", 0, "out_features"], 64),
        (["optimizer={_target_: torch.optim.AdamW}"], ["optimizer", "lr"], 0.001),
        (["optimizer=AdamW", "optimizer.eps=0.5"], ["optimizer", "eps"], 0.5),
        (["datamodule.val=null"], ["datamodule", "val"], None),
        (["name=no"], ["name"], "no"),
        (["name=007"], ["name"], "007"),
        (["name=größe=1"], ["name"], "größe=1"),
        (["seed=${trainer.max_epochs}", "trainer.max_epochs=9"], ["seed"], 9),
        (["name=lr${optimizer.lr}-${model.layers[0].out_features}"], ["name"], "lr0.1-11"),
        (["trainer.max_steps=${.max_epochs}"], ["trainer", "max_steps"], 2),
        (["datamodule.val=${datamodule.train}"], ["datamodule", "val", "batch_size"], 8),
        (["seed=${oc.env:TEST_SEED,3}"], ["seed"], 41),
        (["seed=${oc.env:TEST_UNSET,3}"], ["seed"], 3),
    ],
)
def test_overrides_and_references(workspace, overrides, path, expected):
    value = resolve(workspace, *overrides, env={"TEST_SEED": "41"})
    for key in path:
        value = value[key]
    assert value == expected


def test_own_key_wins_over_a_merge_and_an_override_changes_one_copy(workspace):
    workspace.edit("dataset: {", "dataset: &data {")
    workspace.edit("{_target_: TensorDataset, inputs: val_x.npy,", "{<<: *data,")
    loaders = resolve(workspace, "datamodule.train.dataset.inputs=/other.npy")["datamodule"]
    assert loaders["train"]["dataset"]["inputs"] == "/other.npy"
    assert loaders["val"]["dataset"]["inputs"] == str(workspace.path / "train_x.npy")
    assert loaders["val"]["dataset"]["targets"] == str(workspace.path / "val_y.npy")


def test_missing_value_can_be_given_on_the_command_line(workspace):
    workspace.edit("lr: 0.1", "lr: ???")
    assert resolve(workspace, "optimizer.lr=0.5")["optimizer"]["lr"] == 0.5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_config_saved_on_windows(workspace, encoding):
    expected = resolve(workspace)
    workspace.config.write_text(workspace.config.read_text(), encoding, newline="\r\n")
    assert resolve(workspace) == expected

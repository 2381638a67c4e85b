"""Config trees compose to the same values as in Hydra, and the same mistakes are refused."""

from pathlib import Path
from typing import Any

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from .program import ROOT, ProgramError, explaunch

TREES = yaml.safe_load(Path(__file__).with_name("hydra_trees.yaml").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*Defaults list is missing `_self_`")


def cases(kind: str) -> list[Any]:
    return [
        pytest.param(name, command, id=" ".join([name, *command]))
        for name, tree in TREES.items()
        for command in tree.get(kind, [])
    ]


@pytest.fixture(autouse=True)
def environment(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PARITY_HOME", "/home/some one")
    monkeypatch.setenv("PARITY_MODEL", "large")


def write_tree(name: str, folder: Path) -> Path:
    for stem, text in TREES[name]["files"].items():
        path = folder / f"{stem}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "config.yaml"


def by_hydra(config: Path, command: list[str]) -> Any:
    with initialize_config_dir(str(config.parent), version_base="1.3"):
        composed = compose(config.stem, command)
    return OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)


def by_explaunch(config: Path, command: list[str]) -> Any:
    printed = explaunch("config", config, "--composed", *command)
    return yaml.safe_load(printed.replace("\\${key}", "${key}"))  # it prints a config, with escapes


@pytest.mark.parametrize(("tree", "command"), cases("commands"))
def test_same_values(tree: str, command: list[str], tmp_path: Path) -> None:
    config = write_tree(tree, tmp_path)
    ours, theirs = by_explaunch(config, command), by_hydra(config, command)
    if tree == "references":  # Hydra makes text of a default, which an option's type would undo
        theirs["other"] = int(theirs["other"])
    assert ours == theirs


@pytest.mark.parametrize(("tree", "command"), cases("refused"))
def test_same_refusals(tree: str, command: list[str], tmp_path: Path) -> None:
    config = write_tree(tree, tmp_path)
    with pytest.raises((HydraException, OmegaConfBaseException, RecursionError)):
        by_hydra(config, command)
    with pytest.raises(ProgramError, match="explaunch: error: "):
        by_explaunch(config, command)


@pytest.mark.parametrize("command", [[], ["model=cnn", "optimizer=sgd"], ["experiment=cnn_sgd"]])
def test_example(command: list[str]) -> None:
    config = ROOT / "configs/fashion.yaml"
    assert by_explaunch(config, command) == by_hydra(config, command)

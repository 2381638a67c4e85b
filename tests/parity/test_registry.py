"""Checks what `explaunch help` lists against the cases, and against PyTorch's signatures."""

from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import Any

import torch
import yaml

from .catalogue import CASES, FOLDER
from .components import components_in, library_defaults
from .program import built_in_components, option_defaults
from .transform_jobs import GROUPS as TRANSFORM_CASES


def test_every_component_and_option_has_a_case(tmp_path: Path) -> None:
    given: dict[str, set[str]] = defaultdict(set)
    written = [yaml.safe_load((FOLDER / "base.yaml").read_text())]
    written += [case.settings for case in CASES.values()]
    written += TRANSFORM_CASES.values()
    for component in components_in(written):
        given[component["_target_"]].update(component)
    # Resolving finds the components that a bare name or a default brings in, and dotted overrides.
    for case in CASES.values():
        for component in components_in(case.prepare(tmp_path)):
            given[component["_target_"]].update(
                key for key in component if holds_components(component[key])
            )

    names = built_in_components()
    assert "Linear" in names
    missing = [name for name in names if name not in given]
    for name in given:
        missing += [f"{name}.{key}" for key in option_defaults(name) if key not in given[name]]
    assert not missing, f"add cases to tests/parity/cases for: {', '.join(missing)}"


def holds_components(value: Any) -> bool:
    return isinstance(value, list) and any(components_in(value))


def canonical(value: Any) -> Any:
    """Evens out tuples, things given by name, and numbers that YAML 1.1 takes for text."""
    if isinstance(value, list | tuple):
        return [canonical(item) for item in value]
    if isinstance(value, Enum | torch.dtype):
        return str(value).rpartition(".")[2].lower()
    if callable(value):
        return value.__name__
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


def test_defaults_are_pytorchs() -> None:
    ours, theirs = {}, {}
    for name in built_in_components():
        expected = library_defaults(name)
        for option, default in option_defaults(name).items():
            # Samples are always [length, features], so batch_first can only be true.
            # A watched metric's `mode` is inferred.
            if default not in (None, "auto") and option in expected and option != "batch_first":
                ours[name, option] = canonical(default)
                theirs[name, option] = canonical(expected[option])
    assert ours["AdamW", "weight_decay"] == 0.01
    assert ours == theirs

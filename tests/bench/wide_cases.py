"""Turns the cases of wide.yaml into configs and data."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .contenders import PROGRAM

Case = dict[str, Any]
CASES: dict[str, dict[str, Case]] = yaml.safe_load(
    Path(__file__).with_name("wide.yaml").read_text()
)


def write_arrays(case: Case, samples: int, stem: Path) -> dict[str, str]:
    random = np.random.default_rng(0)
    label_shape = (samples, *case["shape"][1:]) if case.get("dense") else (samples,)
    paths = {name: f"{stem}-{name}.npy" for name in ("inputs", "targets")}
    np.save(paths["inputs"], random.standard_normal((samples, *case["shape"]), np.float32))
    np.save(paths["targets"], np.resize(np.arange(case["classes"]), label_shape))
    return {"_target_": "TensorDataset", **paths}


def write_config(case: Case, stem: Path) -> Path:
    model, samples = case["model"], case.get("samples", max(8 * case["batch"], 64))
    config: Case = {
        "task": "LanguageModeling" if "length" in case else "Classification",
        "model": {"_target_": "Sequential", "layers": model} if isinstance(model, list) else model,
        "optimizer": {"_target_": "AdamW", "lr": 3e-4},
        "trainer": {"max_steps": 1},
    }
    if "length" in case:
        sizes = {"sequence_length": case["length"], "vocab_size": model["vocab_size"]}
        dataset = {"_target_": "FakeTokens", "size": samples, **sizes}
        config["clip_grad"] = {"_target_": "clip_grad_norm_", "max_norm": 1.0}
    else:
        dataset = write_arrays(case, samples, stem)
    loader = {"dataset": dataset, "batch_size": case["batch"]}
    config["datamodule"] = {"train": loader, **({"val": loader} if "samples" in case else {})}
    path = stem.with_suffix(".yaml")
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    path.write_bytes(subprocess.check_output([PROGRAM, "config", path]))  # with every default
    return path

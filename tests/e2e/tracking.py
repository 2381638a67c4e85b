"""What the tests of loggers share: their settings, and their records as points."""

import csv
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import Run

Points = dict[tuple[str, int], float]
FAKE_WANDB = {"PYTHONPATH": str(Path(__file__).with_name("fake_wandb"))}
POSITION = ("step", "epoch", "samples", "time")
WANDB_STEP = "trainer/global_step"
TARGETS = {
    "csv": "CSVLogger",
    "tensorboard": "TensorBoardLogger",
    "mlflow": "MLFlowLogger",
    "wandb": "WandbLogger",
    "journal": "Journal",
}


def logger(label: str, **options: object) -> str:
    """The override that adds the logger of that label."""
    usual: dict[str, object] = {"_target_": TARGETS[label], "flush_secs": 0.02}
    if label == "wandb":
        usual |= {"python": sys.executable, "offline": True, "start_up_share": 1}
    return f"logger.{label}={json.dumps(usual | options, ensure_ascii=False)}"


def points(rows: Iterable[dict[str, Any]], step: str = "step") -> Points:
    """The last value for each name and step."""
    return {
        (name, int(row[step])): float(value)
        for row in rows
        for name, value in row.items()
        if name not in (*POSITION, step) and value != "" and not name.startswith("_")
    }


def read_table(folder: Path) -> list[dict[str, str]]:
    with (folder / "metrics.csv").open(newline="") as file:
        return list(csv.DictReader(file, strict=True, restkey="too many", restval="too few"))


def csv_points(run: Run) -> Points:
    return points(read_table(run.folder / "loggers/csv"))


def wandb_calls(run: Run, wanted: str) -> list[Any]:
    path = run.folder / "loggers/wandb/calls.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [value for call, value in map(json.loads, lines) if call == wanted]


def wandb_points(run: Run) -> Points:
    return points(wandb_calls(run, "log"), WANDB_STEP)

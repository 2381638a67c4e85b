"""What the tests of checkpoints and callbacks share: a run in which every kind of state matters."""

import json
import shutil
from pathlib import Path
from typing import Any

from harness import Run, Workspace
from samples import layers, linear

# 37 samples in batches of 8 make 5 steps an epoch, the last one short.
STATEFUL = (
    layers(linear(11), "BatchNorm1d", "ReLU", "{_target_: Dropout, p: 0.2}"),
    "model.layers.0.bias=false",
    "optimizer={_target_: AdamW, lr: 0.02, eps: 1e-4}",
    "lr_scheduler={_target_: CosineAnnealingLR, T_max: 20, interval: step}",
    "clip_grad={_target_: clip_grad_norm_, max_norm: 1}",
    "trainer.max_epochs=null",
    "trainer.max_steps=12",
    "trainer.log_every_n_steps=3",
)
KEEP_ALL = ("trainer.checkpoint_every_n_steps=1", "trainer.keep_checkpoints=1000")


def checkpoint(run: Run, step: int) -> Path:
    return run.folder / "checkpoints" / f"step-{step}.safetensors"


def saved_steps(run: Run, shelf: str = "checkpoints") -> list[int]:
    paths = (run.folder / shelf).glob("step-*.safetensors")
    return sorted(int(path.stem.removeprefix("step-")) for path in paths)


def status(run: Run) -> str:
    return str(json.loads((run.folder / "run.json").read_text())["status"])


def results(run: Run) -> list[dict[str, Any]]:
    """The rows without what the clock decides."""
    timed = ("time", "perf/", "device/")
    return [{k: v for k, v in row.items() if not k.startswith(timed)} for row in run.rows]


def assert_same_run(actual: Run, expected: Run) -> None:
    assert results(actual) == results(expected)
    model = "model.safetensors"
    assert (actual.folder / model).read_bytes() == (expected.folder / model).read_bytes()


def killed_after(finished: Run, step: int, workspace: Workspace) -> Run:
    """A copy of the run whose newest checkpoint is at `step`, with later rows still there."""
    copy = Run(workspace.path / f"{finished.folder.name}-killed-{step}")
    shutil.copytree(finished.folder, copy.folder, symlinks=True)
    (copy.folder / "model.safetensors").unlink()
    for later in saved_steps(copy):
        if later > step:
            checkpoint(copy, later).unlink()
    return copy


def meddle(**options: object) -> str:
    """The override that adds tests/plugins/meddler.c's callback."""
    return f"callbacks.meddler={json.dumps({'_target_': 'Meddler', **options})}"

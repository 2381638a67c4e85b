"""What released versions stored stays usable. Never regenerate a fixture: it stands for the runs
that users have on their disks."""

import shutil

import pytest
from harness import ROOT, Run, distance, read_safetensors
from resuming import results

FIXTURES = ROOT / "tests" / "fixtures"


def stored(pattern):
    folders = sorted(FIXTURES.glob(pattern))
    return pytest.mark.parametrize("fixture", folders, ids=lambda path: path.name)


def assert_same_rows(run, expected):
    assert results(run) == [pytest.approx(row, rel=1e-4) for row in results(expected)]


@stored("run-format-*")
def test_finished_run_is_found_used_and_reproduced(training, fixture):
    shutil.copytree(fixture, training.path, dirs_exist_ok=True, symlinks=True)
    (run,) = map(Run, training.run_folders())
    for config in training.config, run.folder / "config.yaml":
        assert "already finished" in training.launch(config=config).succeeded().stdout
    figures = training.run("eval", run.folder).succeeded().json
    assert figures["val/loss"] == pytest.approx(run.column("val/loss")[-1], rel=1e-4)
    predicted = training.run("predict", run.folder, "inputs.npy").succeeded()
    assert len(predicted.stdout.splitlines()) == figures["val/samples"]
    again = training.train()
    assert distance(again.weights, run.weights) < 1e-4
    assert_same_rows(again, run)


@stored("checkpoint-format-*")
def test_checkpoint_continues(training, fixture):
    shutil.copytree(fixture, training.path, dirs_exist_ok=True, symlinks=True)
    assert "Continuing at step 7 " in training.launch("output_dir=run").succeeded().stdout
    run, expected = Run(training.path / "run"), Run(training.path / "expected")
    for name in "model.safetensors", "ema.safetensors", "best.safetensors":
        assert distance(*(read_safetensors(each.folder / name) for each in (run, expected))) < 1e-4
    assert_same_rows(run, expected)

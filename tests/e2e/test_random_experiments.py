"""A random experiment, stopped and continued at random, ends as an unbroken run does.

EXPLAUNCH_TEST_SEEDS=N or FIRST-LAST chooses other seeds. A failure shows the config and commands.
"""

import json
import os
import re
import shlex
import signal
from random import Random

import pytest
import yaml
from harness import Run, distance, read_safetensors
from random_experiments import MOST_RANKS, Draw, draw_experiment
from resuming import checkpoint, meddle, results, saved_steps

CHOSEN = [int(end) for end in os.environ.get("EXPLAUNCH_TEST_SEEDS", "0-11").split("-")]
SEEDS = range(CHOSEN[0], CHOSEN[-1] + 1)
PROMISES = ("any_ranks", "same_ranks", "to_rounding")
ROUNDING = 1e-4
STATUSES = {signal.SIGUSR1: (75,), signal.SIGKILL: (-signal.SIGKILL, 128 + signal.SIGKILL)}


def draw_machine(draw):
    return {"ranks": draw.between(1, MOST_RANKS), "env": {"OMP_NUM_THREADS": draw.one_of(*"112")}}


def draw_neutral_settings(draw, config):
    """What each launch may choose anew, since it is no part of the result."""
    settings = {
        "trainer.shard_optimizer": config["optimizer"]["_target_"] != "LBFGS"
        and draw.one_of(False, True),
        "trainer.recompute": draw.one_of(False, True),
        "trainer.checkpoint_every_n_steps": draw.between(1, 4),
        "datamodule.train.stream": draw.one_of(False, False, True),
        "datamodule.train.num_workers": draw.between(0, 2),
    }
    return [f"{key}={json.dumps(value)}" for key, value in settings.items()]


def draw_stops(draw, whole):
    """Events of the unbroken run, in order."""
    validations = [("validation", step) for step in whole.column("val/samples", "step")]
    batches = [("batch", step) for step in range(1, validations[-1][1])]
    events = [*batches, *validations, ("end", validations[-1][1])]
    stops = draw.random.sample(events, draw.between(1, 2))
    return sorted(stops, key=lambda stop: stop[1])


def can_be_extended(config):
    """Not if a schedule takes its length from the limit, or a validation there may be the best."""
    return "max_steps" in config["trainer"] and not re.search(
        "CosineAnnealingLR|OneCycleLR|ModelCheckpoint", str(config)
    )


def launch(workspace, run, *overrides, **machine):
    print(machine, shlex.join([f"output_dir={run.folder.name}", *overrides]))
    saved = saved_steps(run)
    result = workspace.launch(f"output_dir={run.folder}", *overrides, **machine)
    if saved and result.status == 0:  # starting afresh would give the same result too
        assert re.search(f"Continuing at step {saved[-1]} |already finished", result.stdout)
    return result


def tensors(run):
    """The final, averaged and best weights, and all that the last checkpoint holds."""
    files = [
        *run.folder.glob("*.safetensors"),
        *run.folder.glob("best/*/*.safetensors"),
        checkpoint(run, saved_steps(run)[-1]),
    ]
    return {
        f"{file.relative_to(run.folder)}: {name}": values
        for file in files
        for name, values in read_safetensors(file).items()
        if name != "checksum"
    }


def assert_same_bits(run, whole):
    assert results(run) == results(whole)
    actual, expected = ({k: v.tobytes() for k, v in tensors(r).items()} for r in (run, whole))
    assert actual.keys() == expected.keys()
    assert not [name for name in expected if actual[name] != expected[name]]


def assert_close(run, whole):
    rows = [pytest.approx(row, rel=ROUNDING, abs=ROUNDING / 100) for row in results(whole)]
    assert results(run) == rows
    assert distance(tensors(run), tensors(whole)) < ROUNDING


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{PROMISES[seed % 3]}")
def test_a_broken_run_ends_as_an_unbroken_one(training, meddler, seed):
    promise = PROMISES[seed % 3]
    draw = Draw(Random(seed), training.path, smooth=promise == "to_rounding")
    config = draw_experiment(draw, any_ranks=promise == "any_ranks")
    training.config.write_text(yaml.safe_dump(config, default_flow_style=None, sort_keys=False))
    print(f"EXPLAUNCH_TEST_SEEDS={seed}, in {training.path}:\n{training.config.read_text()}")

    whole, run = Run(training.path / "whole"), Run(training.path / "broken")
    machine = draw_machine(draw)
    launch(training, whole, meddler, **machine).succeeded()

    def go_on(*overrides, **stop):
        where = machine if promise == "same_ranks" else draw_machine(draw)
        settings = [meddler, *draw_neutral_settings(draw, config), *overrides]
        if stop:
            settings.append(meddle(**stop, rank=draw.between(0, where["ranks"] - 1)))
        return launch(training, run, *settings, **where)

    if can_be_extended(config) and draw.one_of(False, True):
        go_on(f"trainer.max_steps={draw.between(0, 5)}").succeeded()
    for event, step in draw_stops(draw, whole):
        sent = draw.one_of(*STATUSES)
        result = go_on(event=event, step=step, signal=sent)
        # An earlier launch may have passed the stop, and a request takes some steps to be met.
        assert result.status in (0, *STATUSES[sent]), result.stdout + result.stderr
    go_on().succeeded()
    (assert_close if draw.smooth else assert_same_bits)(run, whole)

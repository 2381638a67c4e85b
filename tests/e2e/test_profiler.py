"""The Profiler's table and trace."""

import itertools
import json

import pytest
from resuming import assert_same_run
from samples import layers, linear


def spans(run, track):
    events = json.loads((run.folder / "profile.json").read_text())["traceEvents"]
    (tid,) = (each["tid"] for each in events if each["args"].get("name") == track)
    return [each for each in events if each["ph"] == "X" and each["tid"] == tid]


@pytest.mark.parametrize("ranks", [1, 2])
def test_table_and_trace_agree_and_leave_the_result_alone(training, ranks):
    wide = layers(*[linear(1500), "ReLU"] * 3), "trainer.shard_optimizer=true"
    run = training.train(*wide, "callbacks={_target_: Profiler, wait: 2, active: 4}", ranks=ranks)
    assert_same_run(run, training.train(*wide, ranks=ranks))
    compute, collectives = spans(run, "compute"), spans(run, "collectives")
    assert [each["name"] for each in compute].count("fetch_ticket") == 4
    for track in compute, collectives:
        assert all(each["dur"] >= 0 for each in track)
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in itertools.pairwise(track))
    _, total, *rows = (
        line.split() for line in (run.folder / "profile.txt").read_text().splitlines()
    )
    assert float(total[0]) == pytest.approx(sum(each["dur"] for each in compute) / 4, abs=0.1)
    assert {row[3] for row in rows} == {each["name"] for each in compute + collectives}
    assert any(row[3] == "matmul" and row[-2:] == ["layer", "2"] for row in rows)
    if ranks == 1:
        assert not collectives
        return
    reduced = [each for each in collectives if each["name"] == "all_reduce"]
    assert (
        sum(each["args"]["bytes"] for each in reduced) / 4 >= 4 * run.hparams["model/params_total"]
    )
    assert "all_gather" in {each["name"] for each in collectives}
    # The first bucket leaves before the backward pass has issued its last product.
    first_step = list(itertools.takewhile(lambda each: each["name"] != "wait_for_ranks", compute))
    assert reduced[0]["ts"] <= [each for each in first_step if each["name"] == "matmul"][-1]["ts"]


@pytest.mark.parametrize(
    "override, steps",
    [
        ("trainer.max_steps=3", 3),
        ("callbacks.early={_target_: EarlyStopping, divergence_threshold: 0}", 4),
    ],
)
def test_short_run_is_profiled_as_far_as_it_goes(workspace, override, steps):
    run = workspace.train(
        "callbacks.profile={_target_: Profiler, wait: 1}", "trainer.max_epochs=9", override
    )
    assert f"profile of {steps} steps" in (run.folder / "train.log").read_text()

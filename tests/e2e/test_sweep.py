"""Open values, `space` and `sweep`."""

import json
import math
import signal

import numpy as np
import pytest
import yaml
from harness import ROOT, Run, distance, wait_until

GRID = ["optimizer.lr=choice(0.001, 0.1, 0.03)", "seed=range(0, 2)"]
HALVING = [
    "optimizer.lr=loguniform(1e-3, 0.3)",
    "optimizer.momentum=choice(0, 0.9)",
    "sweep={method: halving, trials: 8}",
    "trainer.max_epochs=4",
]
LONG = [
    *HALVING,
    "trainer.max_epochs=8000",
    "++trainer={log_every_n_steps: 500, val_every_n_steps: 500}",
]


def start(workspace, *overrides, folder="sweep", **options):
    place = [f"output_dir={folder}"] if folder else []
    common = ["trainer.accelerator=cpu", "trainer.devices=1", *place]
    return workspace.start("sweep", "config.yaml", *common, *overrides, **options)


def read(workspace, folder="sweep"):
    return json.loads((workspace.path / folder / "sweep.json").read_text())


def sweep(workspace, *overrides, folder="sweep", **options):
    start(workspace, *overrides, folder=folder, **options).wait().succeeded()
    return read(workspace, folder)


def column(record, key):
    return [trial["values"].get(key) for trial in record["trials"]]


def trial_run(workspace, number, folder="sweep"):
    return Run(workspace.path / folder / f"trial-{number:03}")


def write_groups(workspace):
    (workspace.path / "optimizer").mkdir()
    (workspace.path / "optimizer/sgd.yaml").write_text("_target_: SGD\nlr: choice(0.1, 0.2)\n")
    (workspace.path / "optimizer/adamw.yaml").write_text(
        "_target_: AdamW\nlr: 0.01\neps: choice(1, 2, 3)\n"
    )


def test_space_lists_open_values_with_those_of_every_chosen_file(workspace):
    write_groups(workspace)
    line = workspace.edit("max_epochs: 2", "max_epochs: range(1, 4)")
    listing = workspace.run("space", "config.yaml", "optimizer=choice(sgd,adamw)", ranks=2)
    assert yaml.safe_load(listing.succeeded().stdout) == {
        "optimizer": "choice(sgd,adamw)",
        "optimizer.lr": "choice(0.1, 0.2)",
        "optimizer.eps": "choice(1, 2, 3)",
        "trainer.max_epochs": "range(1, 4)",
    }
    assert f"3 values, from config.yaml:{line}" in listing.stdout


def test_plain_run_refuses_an_open_value_until_it_is_given(workspace):
    line = workspace.edit("lr: 0.1", "lr: uniform(0, 1)")
    workspace.launch().failed(f"config.yaml:{line}: optimizer.lr", "explaunch sweep")
    assert not workspace.run_folders()
    workspace.launch("optimizer.lr=0.1", "name=range(km)").succeeded()


@pytest.mark.parametrize("value", ["uniform(0, 1)", "choice([1, 2], [3, 4])"])
def test_open_value_in_braces_is_shown_with_quotes(workspace, value):
    line = workspace.edit("out_features: 11", f"out_features: {value}")
    workspace.run("space", "config.yaml").failed(f"config.yaml:{line}", f'"{value}"')


@pytest.mark.parametrize(
    "overrides, phrase",
    [
        ([], "no value is open"),
        (["optimizer.lr=uniform(0, 1)"], "a grid cannot cover"),
        (["optimizer.lr=uniform(1, 0)"], "the lower one first"),
        (["optimizer.lr=uniform(0, fast)"], "expected a number"),
        (["optimizer.lr=loguniform(-4, -2)"], "above 0"),
        (["optimizer.lr=range(0.1, 0.5)"], "add a step"),
        (["optimizer.lr=choice(0.1, -1)"], "in the trial with optimizer.lr=-1"),
        (["seed=range(3, 3)"], "has no values"),
        (["seed=range(0, 1e12)"], "limit of 10000"),
        (["seed=choice()"], "give the values"),
        ([*GRID, "sweep.method=random"], "set sweep.trials"),
        ([*GRID, "sweep.monitor=val/acuracy"], "did you mean val/accuracy"),
        ([*GRID, "datamodule.val=null"], "needs validation data"),
        ([*GRID, "sweep.ranks_per_trial=2"], "does not divide"),
    ],
)
def test_bad_sweep_is_refused_before_it_has_a_folder(workspace, overrides, phrase):
    start(workspace, *overrides).wait().failed(phrase)
    assert not (workspace.path / "sweep").exists()


def test_grid_trials_are_ordinary_runs_and_the_best_config_trains(workspace):
    result = start(workspace, *GRID, folder=None).wait().succeeded()
    (folder,) = workspace.run_folders()
    record = read(workspace, folder)
    points = set(zip(column(record, "optimizer.lr"), column(record, "seed"), strict=True))
    assert points == {(rate, seed) for rate in (0.001, 0.1, 0.03) for seed in (0, 1)}
    runs = [trial_run(workspace, number, folder) for number in range(6)]
    losses = [run.column("val/loss")[-1] for run in runs]
    assert [trial["scores"] for trial in record["trials"]] == [[loss] for loss in losses]
    assert record["best"] == losses.index(min(losses))
    assert str(folder / "best.yaml") in result.stdout
    best = runs[record["best"]]
    again = workspace.train(config=folder / "best.yaml", env={"OMP_NUM_THREADS": "1"})
    assert distance(again.weights, best.weights) == 0
    assert json.loads(workspace.run("eval", best.folder).stdout)["val/loss"] == min(losses)
    assert all((run.folder / "train.log").read_text().count("Finished") == 1 for run in runs)
    before = best.files()
    assert "Trial" not in start(workspace, *GRID, folder=None).wait().succeeded().stdout
    assert best.files() == before


@pytest.mark.parametrize("ranks", [1, 2])
def test_folder_and_best_config_stand_for_the_best_trial(workspace, ranks):
    workspace.train("output_dir=null", "seed=5")  # an unrelated `latest`
    best = trial_run(workspace, sweep(workspace, *GRID)["best"]).folder
    for name in "sweep", "sweep/best.yaml":
        figures = workspace.run("eval", name, ranks=ranks).succeeded().json
        assert figures["weights"] == str(best / "model.safetensors")
    workspace.run("eval", "sweep/best.yaml", "seed=9").failed("has no run")
    assert f"from {best}/" in workspace.launch("resume=sweep", "trainer.max_epochs=3").stdout
    workspace.run("sweep/").failed("is a sweep's folder")


def test_unfinished_sweep_stands_for_no_trial(workspace):
    assert start(workspace, *GRID, "trainer.max_time=0.001").wait().status == 75
    workspace.run("eval", "sweep").failed("no best trial", "sweep/trial-000")


def test_mode_is_inferred_or_given(workspace):
    for folder, mode, choose in ("a", "auto", max), ("b", "min", min):
        settings = f"sweep={{monitor: val/accuracy, mode: {mode}}}"
        record = sweep(workspace, *GRID, settings, folder=folder)
        scores = [trial["scores"][0] for trial in record["trials"]]
        assert min(scores) < max(scores)
        assert record["best"] == scores.index(choose(scores))


def test_references_follow_and_chosen_files_open_their_own_values(workspace):
    write_groups(workspace)
    record = sweep(workspace, "optimizer=choice(sgd,adamw)", "optimizer.weight_decay=${.lr}")
    assert column(record, "optimizer") == ["sgd"] * 2 + ["adamw"] * 3
    assert column(record, "optimizer.eps") == [None, None, 1, 2, 3]
    assert trial_run(workspace, 1).hparams["optimizer.weight_decay"] == 0.2


def test_random_draws_cover_their_ranges_and_follow_the_seed(workspace):
    space = [
        "optimizer.lr=loguniform(1e-5, 1e-1)",
        "optimizer.momentum=uniform(0.5, 0.9)",
        "optimizer.weight_decay=range(0.1, 0.4, 0.1)",
        "trainer.max_epochs=0",
    ]
    record = sweep(workspace, *space, "sweep.trials=40")
    assert {math.floor(math.log10(lr)) for lr in column(record, "optimizer.lr")} == {-5, -4, -3, -2}
    assert {int(value * 10) for value in column(record, "optimizer.momentum")} == {5, 6, 7, 8}
    assert set(column(record, "optimizer.weight_decay")) == {0.1, 0.2, 0.3}
    assert sweep(workspace, *space, "sweep.trials=2", folder="a")["trials"] == record["trials"][:2]
    other = sweep(workspace, *space, "sweep={trials: 2, seed: 1}", folder="b")
    assert not set(column(other, "optimizer.lr")) & set(column(record, "optimizer.lr"))


def test_random_search_repeats_no_trial(workspace):
    assert sorted(column(sweep(workspace, "seed=choice(1,2,3)", "sweep.trials=9"), "seed")) == [
        1,
        2,
        3,
    ]


def test_halving_keeps_the_better_half_and_its_winner_is_the_plain_run(workspace):
    record = sweep(workspace, *HALVING)
    scores = [trial["scores"] for trial in record["trials"]]
    assert sorted(map(len, scores)) == [1, 1, 1, 1, 2, 2, 3, 4]
    for number in range(3):
        kept = [each[number] for each in scores if len(each) > number + 1]
        assert max(kept) < min(each[number] for each in scores if len(each) == number + 1)
    steps = sorted(trial_run(workspace, number).rows[-1]["step"] for number in range(8))
    assert steps == [3, 3, 3, 3, 5, 5, 10, 20]
    plain = workspace.train(config="sweep/best.yaml", env={"OMP_NUM_THREADS": "1"})
    assert distance(trial_run(workspace, record["best"]).weights, plain.weights) == 0


@pytest.mark.parametrize("ranks_per_trial, jobs", [(1, (1, 3)), (2, (2, 4))])
def test_result_does_not_depend_on_the_number_of_groups(workspace, ranks_per_trial, jobs):
    overrides = [*HALVING, "optimizer.lr=choice(0.01, 0.03, 0.1, 1e30)"]
    overrides.append(f"sweep.ranks_per_trial={ranks_per_trial}")
    few, many = (sweep(workspace, *overrides, ranks=ranks, folder=f"on{ranks}") for ranks in jobs)
    assert few == many
    assert "diverged" in [trial["status"] for trial in many["trials"]]
    assert (
        trial_run(workspace, many["best"], f"on{jobs[1]}").hparams["world_size"] == ranks_per_trial
    )


def test_sweep_starts_its_own_workers(workspace):
    result = start(workspace, *GRID, "trainer.devices=null", "sweep.ranks_per_trial=2").wait()
    assert result.succeeded().stdout.count("Best: trial") == 1
    assert trial_run(workspace, 0).hparams["world_size"] == 2


def test_diverged_and_impossible_trials_do_not_end_the_sweep(workspace):
    space = ["optimizer.lr=choice(1e30, 0.1)", "model.layers.2.out_features=choice(3, 2)"]
    result = start(workspace, *space, ranks=2).wait().succeeded()
    statuses = sorted(trial["status"] for trial in read(workspace)["trials"])
    assert statuses == ["diverged", "finished", "refused", "refused"]
    assert result.stderr.count("is left out") == 2
    result = start(workspace, "optimizer.lr=choice(1e30, 1e31)", folder="none").wait()
    result.failed("every trial diverged", status=1)
    assert not (workspace.path / "none/best.yaml").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_sweep_in_pieces_of_max_time_ends_as_a_whole_one(workspace, ranks):
    space = ["optimizer.lr=choice(0.01, 0.1)", "sweep.method=halving", "trainer.max_epochs=1"]
    result = start(workspace, *space, "trainer.max_time=0.001", ranks=ranks).wait()
    assert (result.status, result.stdout.count("continues the sweep")) == (75, 1)
    assert read(workspace)["status"] == "stopped"
    for _ in range(12):
        if start(workspace, *space, "trainer.max_time=0.001").wait().status != 75:
            break
    assert read(workspace) == sweep(workspace, *space, folder="whole")


@pytest.mark.parametrize("number, ranks", [(signal.SIGUSR1, 2), (signal.SIGKILL, 1)])
def test_stopped_sweep_resumes(workspace, number, ranks):
    job = start(workspace, *LONG, ranks=ranks)
    wait_until((trial_run(workspace, 2).folder / "run.json").exists)
    job.process.send_signal(number)
    assert job.wait().status == (75 if number == signal.SIGUSR1 else -number)
    assert sweep(workspace, *LONG) == sweep(workspace, *LONG, folder="whole")


def test_folder_of_another_sweep_is_left_alone(workspace):
    first = sweep(workspace, *GRID)
    start(workspace, *GRID, "trainer.max_epochs=3").wait().failed("other settings or data")
    start(workspace, *GRID, "trainer.max_epochs=3", "resume=false").wait().succeeded()
    assert read(workspace) == first != read(workspace, "sweep-2")
    start(workspace, *GRID, folder="sweep/trial-000").wait().failed("other than a sweep")


@pytest.mark.parametrize("ranks", [1, 2])
def test_score_from_a_file_that_has_changed_is_refused(workspace, ranks):
    other = workspace.path / "other_x.npy"
    np.save(other, np.load(workspace.path / "train_x.npy") * 2)
    workspace.edit("train_x.npy", "'choice(train_x.npy, other_x.npy)'")
    first = sweep(workspace)
    assert sweep(workspace, ranks=ranks) == first
    np.save(other, np.load(other) * 2)
    start(workspace, ranks=ranks).wait().failed("trial-001", "train data", "resume=false")
    assert read(workspace) == first


def test_sweep_keeps_the_environment_out_of_its_files(workspace):
    token = "s3cr3t-t0ken"
    result = start(workspace, *GRID, "name=${oc.env:X}", env={"X": token}, ranks=2).wait()
    assert token not in result.succeeded().stdout
    files = Run(workspace.path / "sweep").files()
    assert not [name for name, content in files.items() if token.encode() in content]


def test_example_search(workspace):
    short = ["trainer.max_steps=4", "sweep.trials=2", "datamodule.train.dataset.train=false"]
    example = [ROOT / "configs/mlp.yaml", "+search=adamw", "trainer.accelerator=cpu"]
    assert "Best: trial" in workspace.run("sweep", *example, *short).succeeded().stdout

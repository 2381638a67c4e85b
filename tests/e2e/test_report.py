"""`explaunch report`: its tables, and its page in a real browser."""

import html
import json
import re
import shutil
import statistics

import pytest
from harness import Run
from samples import make_split

HOSTILE = "<!--<script>document.title='x'<img src=x onerror=\"document.title='x'\">&amp;"


def tables(result):
    """Each as a list of rows, from column name to text."""
    parsed = []
    for index, block in enumerate(result.succeeded().stdout.split("\n\n")):
        header, *rows = (
            re.split(" {2,}", line.strip()) for line in block.splitlines()[bool(index) :]
        )
        parsed.append([dict(zip(header, row, strict=True)) for row in rows])
    return parsed


def test_shows_status_differences_and_results(workspace):
    first = workspace.train("datamodule.test=${datamodule.val}")
    make_split(workspace.path, "train", 38)
    workspace.launch("output_dir=stopped", "optimizer.momentum=0.9", "trainer.max_time=0.001")
    workspace.launch("output_dir=failed", "optimizer.lr=1e30")
    (rows,) = tables(
        workspace.run("report", first.folder, "stopped", "failed", "stopped/", ranks=2)
    )
    assert [(row["run"], row["status"], row["step"]) for row in rows] == [
        ("run0", "finished", "10"),
        ("stopped", "stopped", "1/10"),
        ("failed", "failed", "1/10"),
    ]
    assert [row["optimizer.momentum"] for row in rows] == ["0", "0.9", "0"]
    assert [float(row["optimizer.lr"]) for row in rows] == [0.1, 0.1, 1e30]
    assert rows[0]["train data"] != rows[1]["train data"] == rows[2]["train data"]
    assert not {"val data", "trainer.max_time", "seed"} & set(rows[0])
    for name in "train/loss", "val/accuracy", "test/loss":
        assert rows[0][name] == f"{first.column(name)[-1]:.5g}"
    assert rows[1]["val/loss"] == "-"


def test_seeds_get_a_mean_and_a_spread(workspace):
    for seed in 0, 1, 2:
        workspace.launch(f"seed={seed}").succeeded()
    losses = [Run(folder).column("val/loss")[-1] for folder in workspace.run_folders()]
    workspace.launch("resume=false").succeeded()
    workspace.launch("seed=3", "trainer.max_time=0.001")
    workspace.launch("optimizer.lr=0.2").succeeded()
    each, seeds = tables(workspace.run("report", "runs"))
    assert len(each) == 6
    by_rate = {row["optimizer.lr"]: row for row in seeds}
    assert {rate: row["seeds"] for rate, row in by_rate.items()} == {"0.1": "3", "0.2": "1"}
    assert (
        by_rate["0.1"]["val/loss"]
        == f"{statistics.mean(losses):.5g} ± {statistics.stdev(losses):.2g}"
    )


def test_config_stands_for_its_run(workspace):
    workspace.launch().succeeded()
    (folder,) = workspace.run_folders()
    workspace.launch("seed=1").succeeded()
    ((row,),) = tables(workspace.run("report", "config.yaml"))
    assert row["run"] == folder.name
    workspace.run("report", "config.yaml", "seed=2").failed("no run", "seed")


def test_killed_run_with_half_a_row(workspace):
    run = workspace.train()
    record = run.folder / "run.json"
    record.write_text(record.read_text().replace("finished", "running"))
    with (run.folder / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 11, "train/lo')
    ((row,),) = tables(workspace.run("report", run.folder, "--html", "page.html"))
    assert (row["status"], row["step"]) == ("running or killed", "10")


def test_bad_input(workspace):
    run, config = workspace.train(), workspace.config.read_text()
    workspace.run("report").failed("name a run folder")
    workspace.run("report", "nowhere").failed("nowhere")
    (workspace.path / "empty").mkdir()
    workspace.run("report", run.folder, "empty").failed("no run in empty")
    workspace.run("report", run.folder, "seed=1").failed("seed=1", "config")
    workspace.run("report", "--html", "config.yaml", run.folder).failed("no .html file")
    assert workspace.config.read_text() == config
    metrics = run.folder / "metrics.jsonl"
    metrics.write_text(metrics.read_text().replace('"step": 2,', '"step" 2,'))
    workspace.run("report", run.folder, "--html=page.html").failed("metrics.jsonl:2 ")


def test_control_characters_stay_off_the_console(workspace):
    workspace.train().folder.rename(workspace.path / "a\x1b[2Jé")
    ((row,),) = tables(workspace.run("report", "."))
    assert row["run"] == "a?[2Jé"


@pytest.fixture
def page(workspace):
    workspace.train("trainer.max_epochs=500", "trainer.val_every_n_steps=1000")
    workspace.train("seed=1").folder.rename(workspace.path / HOSTILE)
    workspace.run("report", "run0", HOSTILE, "--html", "page.html").succeeded()
    return workspace.path / "page.html"


def test_page_holds_thinned_curves_and_no_markup_of_the_users(workspace, page):
    text = page.read_text()
    assert "<img" not in text and "<!--" not in text and not re.search(r"\b(src|href)=['\"]", text)
    data = json.loads(re.search(r'id="data">(.*?)</script>', text)[1])
    assert data["tables"][0]["rows"][1][0] == HOSTILE
    losses, points = (
        Run(workspace.path / "run0").column("train/loss"),
        data["curves"][0]["train/loss"],
    )
    assert len(losses) == 2500 and len(points) == 625
    assert points[1] == pytest.approx([6.5, statistics.mean(losses[4:8])])


def test_page_draws_in_a_browser(workspace, page):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={workspace.path}/browser"]
    drawn = workspace.start_command(["chromium", *flags, "--dump-dom", page.as_uri()]).wait()
    body = re.sub(r"<script.*?</script>", "", drawn.succeeded().stdout, flags=re.S)
    assert "<title>explaunch report</title>" in body and "<img" not in body and "NaN" not in body
    assert html.escape(HOSTILE, quote=False) in body
    charts = dict(re.findall(r"<figcaption>(.*?)</figcaption>(.*?)</figure>", body))
    assert {"val/loss", "val/accuracy", "train/loss", "train/lr"} <= set(charts)
    assert all(chart.count("<polyline") == 2 for chart in charts.values())

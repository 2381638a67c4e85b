"""CSV files as people save them give the clean file's result, or an error that names the place."""

import csv
import gzip
import json
import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from harness import ENDLESS, Run, distance
from samples import linear, save_split
from tables import DATA, HEADER, LABELS, NO_VAL, TABLE, as_arrays, as_text, lines_of, make_rows

ROWS = make_rows(24)
CLEAN = as_text(ROWS)
VAL = "datamodule.val.dataset={_target_: CSVDataset, path: val.csv, target: label}"


def write(workspace, content, name="train.csv"):
    (workspace.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def with_cell(row, column, text, rows=ROWS):
    changed = [list(each) for each in rows]
    changed[row][column] = text
    return as_text(changed)


def with_numbers(spell, **dialect):
    return as_text([[spell(a), spell(b), *rest] for a, b, *rest in ROWS], **dialect)


def with_comma(number):
    return str(number).replace(".", ",")


SAVED_AS = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "Excel's Unicode text": as_text(ROWS, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "all quoted": as_text(ROWS, quoting=csv.QUOTE_ALL),
    "semicolons and decimal commas": "sep=;\n" + with_numbers(with_comma, delimiter=";"),
    "quoted decimal commas": with_numbers(with_comma),
    "exponents and signs": with_numbers("{:+.16E}".format),
    "titles": 'Survey, 2024\n"label",,,\n\n' + CLEAN,
    "header's case and spaces": as_text(ROWS, [" WIDTH", "body_mass ", "City", " Label\u00a0"]),
    "blank rows": CLEAN.replace("cat\n", "cat\n\n,,,\n  \n"),
    "spaces": with_numbers(" {} ".format).replace("null", " null\t"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "no-break spaces": CLEAN.replace(" TX", "\u00a0TX", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
}


def test_ways_of_saving_give_the_result_of_the_arrays(workspace):
    save_split(workspace.path, "train", *as_arrays(ROWS))
    expected = workspace.train(NO_VAL).weights
    for name, content in {"clean": CLEAN, **SAVED_AS}.items():
        write(workspace, content)
        run = workspace.train(TABLE, NO_VAL)
        assert distance(run.weights, expected) == 0, name
        record = json.loads((run.folder / "inputs.json").read_text())
        assert record["classes"] == LABELS
        assert record["fitted"]["inputs"]["input"]["columns"][2]["categories"][0] == "Köln"


def test_options_read_what_cannot_be_guessed(workspace):
    rows = [[1000 + i, i + 2000.5, *rest] for i, (_, _, *rest) in enumerate(ROWS)]
    grouped = [[f"{a:,}", f"{b:,}", *rest] for a, b, *rest in rows]
    settings = TABLE, NO_VAL, f"{DATA}.standardize=inputs"
    write(workspace, as_text(rows))
    write(workspace, gzip.compress(as_text(rows).encode()), "train.csv.gz")
    expected = workspace.train(*settings).weights
    for content, options in [
        (as_text(rows).encode("cp1252"), ["encoding=windows-1252"]),
        (as_text(grouped), ["thousands=','"]),
        (as_text(rows, delimiter=":"), ["delimiter=':'"]),
        (as_text(rows).partition("\n")[2], ["header=false", "target=4"]),
        (as_text([[i, *row] for i, row in enumerate(rows)], ["id", *HEADER]), ["exclude=id"]),
        (as_text([row[::-1] for row in rows], HEADER[::-1]), [f"features={HEADER[:3]}"]),
        ("", ["path=train.csv.gz"]),
    ]:
        write(workspace, content)
        run = workspace.train(*settings, *(f"{DATA}.{option}" for option in options))
        assert distance(run.weights, expected) == 0, options


def test_every_member_of_a_gzip_file_is_read(workspace):
    header, _, rows = CLEAN.partition("\n")
    write(workspace, CLEAN + rows * 30)
    expected = workspace.train(TABLE, NO_VAL).weights
    blank = "\n" * (len(header) + 1)  # so that the last member states the size of the first
    for members in [CLEAN, rows * 29, rows + blank], [CLEAN, *[rows] * 30, ""]:
        write(workspace, b"".join(gzip.compress(each.encode()) for each in members), "t.csv.gz")
        assert (
            distance(workspace.train(TABLE, NO_VAL, f"{DATA}.path=t.csv.gz").weights, expected) == 0
        )


LINES = CLEAN.splitlines(keepends=True)
FAULTS = {
    "typing error": (with_cell(4, 1, "1.2x"), "line 6, column 2 (Body Mass)", "'1.2x'"),
    "in the first row": (with_cell(0, 0, "x1.2"), "line 2, column 1 (width)", "'x1.2'"),
    "short row": ("".join([*LINES[:3], "1,2\n", *LINES[3:]]), "line 4, column 3", "2 of 4"),
    "long row": (CLEAN + "1,5,2,Köln,cat\n", "line 26, column 5", "5 cells, not 4"),
    "missing number": (with_cell(2, 0, ""), "line 4, column 1", "fill_missing"),
    "NaN": (with_cell(2, 0, "NaN"), "line 4, column 1", "fill_missing"),
    "infinity": (with_cell(2, 0, "inf"), "line 4, column 1", "'inf'"),
    "overflow": (with_cell(2, 0, "1e39"), "line 4, column 1", "too large"),
    "missing label": (with_cell(3, 3, ""), "line 5, column 4 (label)", "empty"),
    "label's case": (with_cell(9, 3, "Cat"), "line 11", "'cat' on line 4"),
    "mixed marks": (with_cell(7, 0, "1,5"), "line 9, column 1", "decimal mark"),
    "ambiguous mark": ("a;label\n1.234;x\n2.500;y\n", "line 2, column 1", "`thousands`"),
    "prices": (with_numbers("${}".format), "line 2, column 1", "cannot be read as a number"),
    "open quote": (CLEAN + '1,2,"Köln,cat\n', "line 26, column 3", "never closed"),
    "stray quote": (CLEAN + '1,2,5" Köln,cat\n', "line 26, column 3", "quote"),
    "other encoding": (CLEAN.encode("cp1252"), "line 2, column 3", "`encoding`"),
    "not text": (b"PK\3\4\0\0", "zero bytes"),
    "no rows": (LINES[0], "no rows"),
    "no such column": (CLEAN.replace("label", "lable"), "line 1", "did you mean 'lable'"),
    "no header": ("".join(LINES[1:]), "header: false"),
    "name twice": (CLEAN.replace("width", "label"), "columns 1 and 4"),
    "index": ("".join(f"{i or ''},{line}" for i, line in enumerate(LINES)), "no name"),
    "names": (as_text([[f"n{i}", "cat"] for i in range(30)], ["who", "label"]), "`exclude`"),
    "total": ("k,v,label\na,1,0\nb,2,1\nTotal,3,1\n", "line 4", "totals"),
    "endless row": ("a,label\n" + "1" * (17 << 20), "line 2", "limit of 16 MiB"),
    "endless header": ("a," * 100_001, "limit of 100000"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_place(workspace, name):
    content, *phrases = FAULTS[name]
    write(workspace, content)
    workspace.launch(TABLE, NO_VAL).failed("train.csv", *phrases)
    assert not workspace.run_folders()


@pytest.mark.parametrize("fill", ["mean", "median", -2.5])
def test_missing_numbers_are_filled_from_the_training_data(workspace, fill):
    val = make_rows(9, seed=1)
    write(workspace, with_cell(2, 0, "N/A"))
    write(workspace, with_cell(5, 1, "", val), "val.csv")
    run = workspace.train(TABLE, VAL, f"{DATA}.fill_missing={fill}")
    (inputs, labels), (val_inputs, val_labels) = as_arrays(ROWS), as_arrays(val)
    inputs[2, 0] = np.nan
    fills = getattr(np, f"nan{fill}")(inputs, axis=0) if isinstance(fill, str) else [fill, fill]
    inputs[2, 0], val_inputs[5, 1] = fills[:2]
    save_split(workspace.path, "train", inputs, labels)
    save_split(workspace.path, "val", val_inputs, val_labels)
    expected = workspace.train()
    assert distance(run.weights, expected.weights) < 1e-6
    assert run.column("val/loss") == pytest.approx(expected.column("val/loss"))


def test_other_files_follow_the_training_table(training):
    val = [row for row in make_rows(12, seed=1) if row[3] != "NA" and row[2] != "Köln"]
    save_split(training.path, "train", *as_arrays(ROWS))
    save_split(training.path, "val", *as_arrays(val))
    expected = training.train()
    write(training, CLEAN)
    write(training, as_text([row[::-1] for row in val], HEADER[::-1], delimiter=";"), "val.csv")
    run = training.train(TABLE, VAL, ranks=2)
    assert run.column("val/loss") == pytest.approx(expected.column("val/loss"), rel=1e-5)

    (training.path / "train.csv").unlink()
    (figures,) = lines_of(training.run("eval", run.folder, ranks=2))
    assert figures["val/loss"] == pytest.approx(run.column("val/loss")[-1], rel=1e-5)
    write(training, as_text([[7, *row[:3]] for row in val], ["id", *HEADER[:3]]), "new.csv")
    lines = lines_of(training.run("predict", run.folder, "new.csv"))
    wanted = lines_of(training.run("predict", expected.folder, "val_x.npy"))
    assert [line["name"] for line in lines] == [LABELS[line["class"]] for line in wanted]
    assert [line["probability"] for line in lines] == pytest.approx(
        [line["probability"] for line in wanted], rel=1e-4
    )


def test_without_a_header_a_new_file_cannot_shift_the_columns(workspace):
    write(workspace, "a,1,4wd,7\nb,2,fwd,8\na,3,rwd,9\n")
    options = "header=false", "target=1", "features=[2, 3]"
    run = workspace.train(TABLE, NO_VAL, *(f"{DATA}.{option}" for option in options))
    assert len(lines_of(workspace.run("predict", run.folder, "train.csv"))) == 3
    write(workspace, "1,4wd,7\n", "new.csv")
    workspace.run("predict", run.folder, "new.csv").failed("new.csv, line 1", "3 cells")


def test_what_training_lacks_is_named(workspace):
    write(workspace, CLEAN)
    write(workspace, with_cell(1, 3, "dog"), "val.csv")
    workspace.launch(TABLE, VAL).failed("val.csv, line 3, column 4", "'dog' is not a class")
    write(workspace, with_cell(1, 2, "Koln"), "val.csv")
    workspace.launch(TABLE, VAL, ranks=2).failed("val.csv, line 3, column 3", "nearest is 'Köln'")
    run = workspace.train(TABLE, VAL, f"{DATA}.handle_unknown=ignore")
    inputs, labels = as_arrays(ROWS)
    save_split(workspace.path, "train", inputs, labels)
    inputs[1, 2:] = 0
    save_split(workspace.path, "val", inputs, labels)
    assert run.column("val/loss") == workspace.train().column("val/loss")


def test_classes_set_the_order_of_the_outputs(workspace):
    write(workspace, CLEAN)
    inputs, labels = as_arrays(ROWS)
    save_split(workspace.path, "train", inputs, 2 - labels)
    run = workspace.train(TABLE, NO_VAL, f"{DATA}.classes={LABELS[::-1]}")
    assert distance(run.weights, workspace.train(NO_VAL).weights) == 0
    workspace.launch(TABLE, f"{DATA}.classes=[NA, cat]").failed("line 6", "'null' is not among")
    renamed = f"task={{_target_: Classification, classes: {LABELS[::-1]}}}"
    workspace.launch(TABLE, NO_VAL, renamed).failed("only renames")
    workspace.launch(TABLE, NO_VAL, "task=Regression").failed("are text")


@pytest.mark.parametrize("precision, tolerance", [("fp32", 1e-4), ("bf16", 2e-2)])
def test_standardised_targets_come_back_in_their_own_units(training, precision, tolerance):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(50, 2)) * [1, 300] + [1.7e9, 5]  # as large as a time stamp
    targets = (inputs - inputs[0]) @ [[40, 0.1], [0.2, 0]] + [3000, -2]
    table, names = np.hstack([inputs, targets]).tolist(), ["a", "b", "y", "z"]
    write(training, as_text(table[:40], names))
    write(training, as_text(table[40:], names), "val.csv")
    common = "task=Regression", f"model={linear(2)}", f"trainer.precision={precision}"
    run = training.train(
        *common,
        *(setting.replace("label", "[y, z]") for setting in (TABLE, VAL)),
        f"{DATA}.standardize=[inputs, targets]",
    )
    scaled = [(each - each[:40].mean(0)) / each[:40].std(0) for each in (inputs, targets)]
    save_split(training.path, "train", *(each[:40] for each in scaled))
    assert distance(run.weights, training.train(*common, NO_VAL).weights) < tolerance

    outputs = scaled[0][40:] @ run.weights["weight"].T + run.weights["bias"]
    errors = (outputs - scaled[1][40:]) * targets[:40].std(0)
    lines = lines_of(training.run("predict", run.folder, "val.csv"))
    missed = np.array([line["values"] for line in lines]) - targets[40:] - errors
    assert np.all(np.abs(missed) < tolerance * 5 * targets[:40].std(0))
    relative = np.linalg.norm(errors, axis=1) / np.linalg.norm(targets[40:], axis=1)
    wanted = {"mse": errors**2, "mae": np.abs(errors), "relative_l2": relative}
    weights = f"weights={run.folder}/model.safetensors", "output_dir=elsewhere"
    for row in [
        run.rows[-1],
        *lines_of(training.run("eval", run.folder)),
        *lines_of(training.run("eval", run.folder / "config.yaml", *weights)),
    ]:
        for name, values in wanted.items():
            assert row[f"val/{name}"] == pytest.approx(values.mean(), rel=3 * tolerance)


def test_threads_and_ranks_read_a_large_file_alike(workspace):
    rows = make_rows(30_000)
    noted = [[*row, "two\nlines" if i % 3 else ""] for i, row in enumerate(rows)]
    text = as_text(noted[::-1], [*HEADER, "note"]).replace(",\n", ",\n\n", 5)
    write(workspace, text)
    inputs, labels = as_arrays(rows[::-1])
    save_split(workspace.path, "train", inputs, labels)
    settings = NO_VAL, "datamodule.train.batch_size=10000", "trainer.max_epochs=1"
    table = *settings, TABLE, f"{DATA}.exclude=note"
    expected = workspace.train(*settings).weights
    for options in {"env": {"OMP_NUM_THREADS": "4"}}, {"ranks": 3}:
        assert distance(workspace.train(*table, **options).weights, expected) < 1e-5
    write(workspace, text + "1,1.2x,Köln,cat,\n")
    place = f"line {text.count(chr(10)) + 1}, column 2"
    workspace.launch(*table, env={"OMP_NUM_THREADS": "4"}).failed(place)


def test_the_rank_that_reads_borrows_the_cores_of_its_host(workspace):
    def bindings(job, rank):
        threads = Path(f"/proc/{job.process_of_rank(rank)}/task").iterdir()
        return {frozenset(os.sched_getaffinity(int(thread.name))) for thread in threads}

    if len(os.sched_getaffinity(0)) == 1:
        pytest.skip("one core cannot show a binding")
    write(workspace, CLEAN)
    settings = TABLE, NO_VAL, *ENDLESS, "logging=debug", "output_dir=out"
    one_each = "--use-hwthread-cpus", "--bind-to", "hwthread"
    job = workspace.start_training(*settings, ranks=2, mpirun=one_each)
    Run(workspace.path / "out").wait_for_training()
    (first,), (second,) = bindings(job, 0), bindings(job, 1)
    assert first.isdisjoint(second)
    job.process.terminate()
    assert "Reading for this host with 2 threads" in job.wait().stdout


def test_a_run_is_found_by_what_the_table_holds(workspace):
    write(workspace, CLEAN)
    workspace.launch(TABLE, NO_VAL).succeeded()
    write(workspace, SAVED_AS["semicolons and decimal commas"])
    assert "already finished" in workspace.launch(TABLE, NO_VAL, ranks=2).succeeded().stdout
    write(workspace, CLEAN.replace("cat", "dog"))
    workspace.launch(TABLE, NO_VAL).succeeded()
    assert len(workspace.run_folders()) == 2

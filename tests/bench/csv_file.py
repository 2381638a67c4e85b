"""Times reading a CSV file beside pandas: from the command to the first step, against read_csv."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from .contenders import PROGRAM
from .machine import describe_hardware, describe_versions
from .process import Observation, observe

NUMBERS, BLOCK_ROWS = 20, 20_000
# Only the call is timed, not Python's start or the import.
PEER = """import sys, time, pandas
began = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - began)"""


def write_table(path: Path, megabytes: float) -> None:
    """Short decimals, full doubles and whole numbers, a column of text, and a label."""
    random = np.random.default_rng(0)
    styles = ["{:.4f}", "{:.6f}", "{!r}", "{:.0f}"] * (NUMBERS // 4)
    towns = ["Oslo", '"Paris, TX"', "Nairobi"]
    block = "".join(
        f"{','.join(map(str.format, styles, row))},{towns[i % 3]},kind {i % 10}\n"
        for i, row in enumerate((100 * random.normal(size=(BLOCK_ROWS, NUMBERS))).tolist())
    )
    with path.open("w") as file:
        print(*(f"x{i}" for i in range(NUMBERS)), "town", "label", sep=",", file=file)
        while file.tell() < megabytes * 1e6:
            file.write(block)


def train(table: Path, ranks: int) -> Observation:
    dataset = {"_target_": "CSVDataset", "path": str(table), "target": "label"}
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "output_dir": f"{folder}/run",
            "task": "Classification",
            "datamodule": {
                "train": {"dataset": {**dataset, "standardize": "inputs"}, "batch_size": 64}
            },
            "model": {"_target_": "Linear", "out_features": 10},
            "optimizer": {"_target_": "SGD", "lr": 0.01},
            "trainer": {"accelerator": "cpu", "devices": ranks, "max_steps": 1},
        }
        Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
        return observe([str(PROGRAM), f"{folder}/config.yaml"], {})


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench csv_file", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="of the file (1000)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each contender (2)")
    arguments = parser.parse_args(words)
    results: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        write_table(table, arguments.megabytes)
        for _ in range(arguments.repeats):
            for name, ranks in ("explaunch, 1 rank", 1), ("explaunch, 2 ranks", 2):
                run = train(table, ranks)
                results.setdefault(name, []).append((run.first_step_s or np.nan, run.host_mib))
            peer = observe([sys.executable, "-c", PEER, str(table)], {})
            results.setdefault("pandas", []).append((float(peer.lines[-1]), peer.host_mib))
        print(f"| {table.stat().st_size / 1e6:,.0f} MB | Seconds | Peak MiB of one process |")
    print("|---|---|---|")
    for name, runs in results.items():
        seconds, memory = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {seconds:.2f} | {memory:,.0f} |")
    print(f"\n- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['pandas'])}")

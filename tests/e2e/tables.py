"""A small table with columns of every kind, and the arrays that it stands for."""

import csv
import io
import json
from typing import Any

import numpy as np
from harness import Result

Rows = list[list[Any]]

HEADER = ["width", "Body Mass", "city", "label"]
CITIES = ["Köln", "Paris, TX", 'The "Bay"']
LABELS = ["NA", "cat", "null"]
DATA = "datamodule.train.dataset"
TABLE = f"{DATA}={{_target_: CSVDataset, path: train.csv, target: label}}"
NO_VAL = "datamodule.val=null"


def make_rows(count: int, seed: int = 0) -> Rows:
    random = np.random.default_rng(seed)
    return [
        [
            round(random.normal(), 2),
            round(random.uniform(1, 9), 2),
            CITIES[i % 3],
            LABELS[i // 2 % 3],
        ]
        for i in range(count)
    ]


def as_text(rows: Rows, header: list[str] = HEADER, **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return text.getvalue()


def as_arrays(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    inputs = [[*row[:2], *(row[2] == city for city in CITIES)] for row in rows]
    return np.array(inputs, float), np.array([LABELS.index(row[3]) for row in rows])


def lines_of(result: Result) -> list[dict[str, Any]]:
    return [json.loads(line) for line in result.succeeded().stdout.splitlines()]

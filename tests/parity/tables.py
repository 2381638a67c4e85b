"""Tables read by pandas, CIFAR's records, and the files of both that cases train on."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.utils.data import TensorDataset

from .program import Config

CIFAR = {
    "CIFAR10": ([f"data_batch_{i}.bin" for i in range(1, 6)], ["test_batch.bin"], 1),
    "CIFAR100": (["train.bin"], ["test.bin"], 2),
}


def write_table(folder: Path, split: str, inputs: NDArray[Any], labels: NDArray[Any]) -> None:
    frame = pd.DataFrame(1000 + 300 * inputs, columns=[f"x{i}" for i in range(inputs.shape[1])])
    frame.insert(0, "id", range(len(frame)))
    frame["town"] = np.take(["Köln", "Paris, TX", split], np.arange(len(frame)) % 3)
    frame["zone"] = labels % 2 * 7 + 3
    frame["price"] = 50 + inputs.sum(1)
    frame["kind"] = np.take(list("edcba"), labels)
    frame.loc[::7, "x1"] = np.nan
    frame.to_csv(folder / f"{split}.csv", index=False)
    frame.to_csv(
        folder / f"{split}-german.csv",
        sep=";",
        float_format=lambda x: f"{x:_.3f}".replace(".", ",").replace("_", "."),
        index=False,
        header=False,
        encoding="cp1252",
    )


def write_cifar(folder: Path, split: str, images: NDArray[Any], labels: NDArray[Any]) -> None:
    for name, count in ("batches.meta.txt", 10), ("fine_label_names.txt", 100):
        (folder / name).write_text("".join(f"class {i}\n" for i in range(count)))
    for train, test, label_bytes in CIFAR.values():
        records = np.column_stack([*[labels] * label_bytes, images.reshape(len(images), -1)])
        files = train if split == "train" else test
        for name, part in zip(files, np.array_split(records, len(files)), strict=True):
            part.astype(np.uint8).tofile(folder / name)


def open_cifar(dataset: Config) -> TensorDataset:
    train, test, label_bytes = CIFAR[dataset["_target_"]]
    paths = [next(Path(dataset["root"]).rglob(x)) for x in (train if dataset["train"] else test)]
    content = np.concatenate([np.fromfile(path, np.uint8) for path in paths])
    records = torch.from_numpy(content).view(-1, label_bytes + 3 * 32 * 32)
    images = records[:, label_bytes:].reshape(-1, 3, 32, 32)
    return TensorDataset(images / 255, records[:, label_bytes - 1].long())


def read_table(dataset: Config) -> list[tuple[dict[str, Any], Any]]:
    """Each row's features by name, and its label or targets."""
    frame = pd.read_csv(
        dataset["path"],
        sep=dataset["delimiter"] or ",",
        decimal=dataset["decimal"] or ".",
        thousands=dataset["thousands"],
        encoding=dataset["encoding"],
        header=0 if dataset["header"] else None,
    ).rename(columns=lambda name: name if isinstance(name, str) else str(name + 1))
    frame = frame.astype(dict.fromkeys(dataset["categorical"] or [], str))
    target = dataset["target"] or []
    others = frame.columns.difference([*target, *(dataset["exclude"] or [])], sort=False)
    targets = frame[target].to_numpy()
    rows = frame[dataset["features"] or others].to_dict("records")
    return list(zip(rows, targets[:, 0] if len(target) == 1 else targets, strict=True))


def encode_table(options: Config, rows: list[Any], known: list[Any], training: list[Any]) -> Any:
    """Categories come from `known`, and all else from `training`."""
    frame, whole, fitted = (pd.DataFrame(each) for each in (rows, known, training))
    columns = []
    for name in whole:
        if not pd.api.types.is_numeric_dtype(whole[name]):
            columns += [frame[name] == category for category in sorted(set(whole[name]))]
            continue
        rule = options["fill_missing"] or 0
        fill = fitted[name].agg(rule) if rule in ("mean", "median") else float(rule)
        column, basis = frame[name].fillna(fill), fitted[name].fillna(fill)
        if "inputs" in (options["standardize"] or []):
            column = (column - basis.mean()) / (basis.std(ddof=0) or 1)
        columns.append(column)
    return torch.from_numpy(np.column_stack(columns).astype(float))

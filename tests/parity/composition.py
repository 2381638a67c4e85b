"""Turns wrappers, splits, tables and standardisation into datasets of plain tensors.

Several inputs become one row, which nodes put before the model's own take apart again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from .components import components_in
from .data import Transformed
from .orders import numbers_of, split_rows
from .program import Config
from .tables import encode_table, read_table

Record = tuple[dict[str, Any], Any]  # the inputs by name, and the target
COMPOSED = {"CSVDataset", "ChainDataset", "ConcatDataset", "StackDataset", "Subset"}


def read_records(dataset: Config, name: str, outermost: bool = False) -> list[Record]:
    """A member's transforms are applied here, so they must not be random."""
    kind = dataset["_target_"]
    if kind == "CSVDataset":
        return [({name: row}, target) for row, target in read_table(dataset)]
    if kind == "Subset":
        indices = numbers_of(dataset["indices"]).astype(int).tolist()
        return list(data.Subset(read_records(dataset["dataset"], name), indices))
    if kind == "StackDataset":
        members = {key: read_records(each, key) for key, each in dataset["datasets"].items()}
        chosen = dataset["targets"] or next(iter(members))
        return [
            ({key: record[0][key] for key, record in row.items()}, row[chosen][1])
            for row in data.StackDataset(**members)
        ]
    if kind in COMPOSED:
        return list(data.ConcatDataset([read_records(each, name) for each in dataset["datasets"]]))
    samples = Transformed({**dataset, "transform": None} if outermost else dataset, 1, 0)
    return [({name: samples[i][0]}, samples[i][1]) for i in range(len(samples))]


def moments(values: Tensor) -> tuple[Tensor, Tensor]:
    others = [axis for axis in range(values.dim()) if axis != 1]
    std, mean = torch.std_mean(values.double(), others, correction=0, keepdim=True)
    return mean, torch.where(std > 0, std, 1)


def first_with(option: str, dataset: Config) -> Config:
    return next((each for each in components_in(dataset) if option in each), {option: None})


def encode_input(dataset: Config, name: str, *record_lists: list[Record]) -> Tensor:
    own, known, training = ([inputs[name] for inputs, _ in each] for each in record_lists)
    if dataset["_target_"] == "StackDataset":
        dataset = dataset["datasets"][name]
    options = first_with("standardize", dataset)
    if isinstance(own[0], dict):
        return encode_table(options, own, known, training).float()
    if "inputs" not in (options["standardize"] or []):
        return torch.stack(own)
    mean, std = moments(torch.stack(training))
    return ((torch.stack(own) - mean) / std).float()


def encode_targets(dataset: Config, records: list[Record], known: list[Record]) -> Tensor:
    targets = [target for _, target in records]
    if not isinstance(targets[0], str):
        return torch.from_numpy(np.array(targets))
    classes = first_with("classes", dataset)["classes"] or sorted({target for _, target in known})
    return torch.tensor([classes.index(target) for target in targets])


def taking_apart(model: Config, inputs: dict[str, Tensor]) -> Config:
    nodes, stop = {}, 0
    for name, values in inputs.items():
        start, stop = stop, stop + values[0].numel()
        cut = {"_target_": "Slice", "dim": 1, "start": start, "stop": stop, "step": 1}
        shaped = {"_target_": "Reshape", "shape": list(values.shape[1:])}
        nodes[f"flat {name}"] = {**cut, "inputs": ["input"], "shares": None}
        nodes[name] = {**shaped, "inputs": [f"flat {name}"], "shares": None}
    return {**model, "nodes": nodes | model["nodes"]}


@dataclass
class Composed:
    loaders: Config
    model: Config
    target_scale: tuple[Tensor, Tensor] | None = None

    def in_own_units(self, values: Tensor) -> Tensor:
        if not self.target_scale:
            return values
        return values.double() * self.target_scale[1] + self.target_scale[0]


def compose(config: Config) -> Composed:
    loaders = config["datamodule"]
    dataset, split = loaders["train"]["dataset"], loaders["split"]
    result = Composed(dict(loaders), config["model"])
    if not split and dataset["_target_"] not in COMPOSED and not dataset.get("standardize"):
        return result
    known = read_records(dataset, "input", outermost=True)
    parts = {"train": known}
    if split:
        rows = split_rows(split, encode_targets(dataset, known, known).tolist())
        parts = {phase: [known[row] for row in rows[phase]] for phase in rows if rows[phase]}
    if loaders["val"] and loaders["val"]["dataset"]:
        parts["val"] = read_records(loaders["val"]["dataset"], "input", outermost=True)
    if "targets" in (first_with("standardize", dataset)["standardize"] or []):
        result.target_scale = moments(encode_targets(dataset, parts["train"], known))
    for phase, records in parts.items():
        inputs = {x: encode_input(dataset, x, records, known, parts["train"]) for x in known[0][0]}
        joined, *others = inputs.values()
        if others:
            joined = torch.cat([values.flatten(1) for values in inputs.values()], 1)
            result.model = taking_apart(config["model"], inputs)
        targets = encode_targets(dataset, records, known)
        if result.target_scale:
            targets = (targets - result.target_scale[0]) / result.target_scale[1]
        loader = loaders[phase]
        transform = loader["transform"] or (loader["dataset"] or dataset).get("transform")
        opened = {"_target_": "Opened", "samples": data.TensorDataset(joined, targets)}
        result.loaders[phase] = {**loader, "dataset": {**opened, "transform": transform}}
    return result

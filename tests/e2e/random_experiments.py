"""Draws a small experiment from a seed, and saves its data."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
from pictures import make_folder, npy, save_tar
from samples import CLASSES, make_split, save_split
from tables import as_text, make_rows

Config = dict[str, Any]
Item = TypeVar("Item")
MOST_RANKS = 4
SIDE = 6


def part(target: str, /, **options: object) -> Config:
    return {"_target_": target, **options}


def linear(outputs: int, bias: bool = True) -> Config:
    return part("Linear", out_features=outputs, bias=bias)


def arrays(split: str, **options: object) -> Config:
    return part("TensorDataset", inputs=f"{split}_x.npy", targets=f"{split}_y.npy", **options)


@dataclass
class Draw:
    random: Random
    folder: Path
    # Runs that round differently must stay close, so nothing may have a corner, normalise a
    # vanishing value, round to 16 bits or decide by a threshold.
    smooth: bool

    def one_of(self, *choices: Item) -> Item:
        return self.random.choice(choices)

    def some_of(self, *choices: Item) -> list[Item]:
        return [choice for choice in choices if self.one_of(False, True)]

    def rough(self, *choices: Item) -> tuple[Item, ...]:
        return () if self.smooth else choices

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def activation(self) -> str:
        return self.one_of("GELU", "Tanh", "SiLU", *self.rough("ReLU", "ReLU"))


@dataclass
class Problem:
    task: object
    train: Config
    val: Config | None  # None carves it out of `train`
    layers: list[object]
    collate_fn: object = "default_collate"


def perceptron(draw: Draw, outputs: int) -> list[object]:
    width = draw.one_of(7, 33, 256)  # the last is wide enough for fp8
    norm = part(draw.one_of("BatchNorm1d", "BatchNorm1d", "LayerNorm"), eps=0.1)
    block = part("Residual", layers=[linear(width), draw.activation(), part("Dropout", p=0.2)])
    return [linear(width, bias=False), norm, draw.activation(), block, linear(outputs)]


def vectors(draw: Draw) -> Problem:
    task = draw.one_of("labels", "labels", "flags", "numbers")
    for split in "train", "val":
        inputs, labels = make_split(draw.folder, split, draw.between(19, 45))
        targets = {"flags": inputs[:, :CLASSES] > 0, "numbers": 3 + 2 * inputs[:, :CLASSES]}
        save_split(draw.folder, split, inputs, targets.get(task, labels))
    options = draw.some_of(("weight", [1, 2, 0.5]), ("ignore_index", 1), ("label_smoothing", 0.1))
    tasks = {
        "labels": part("Classification", loss=part("CrossEntropyLoss", **dict(options))),
        "flags": part("Classification", loss="BCEWithLogitsLoss"),
        "numbers": part("Regression", loss=draw.one_of("MSELoss", "HuberLoss")),
    }
    scaled = ["inputs", "targets"] if task == "numbers" else draw.some_of("inputs")
    train = arrays("train", standardize=scaled)
    return Problem(tasks[task], train, draw.one_of(arrays("val"), None), perceptron(draw, CLASSES))


def sequences(draw: Draw) -> Problem:
    """Of several lengths, so that ranks and micro-batches count unequal numbers of targets."""
    members = []
    for index in range(draw.between(25, 45)):
        ids = np.array(draw.random.choices(range(9), k=draw.between(2, 6)))
        members += [(f"{index}.npy", npy(ids)), (f"{index}.next.npy", npy(ids[::-1]))]
    save_tar(draw.folder / "train.tar", members)
    train = part("WebDataset", urls="train.tar", input="npy", target="next.npy")
    mixer = part("TransformerEncoderLayer", nhead=2, dim_feedforward=9, is_causal=True)
    lookup = part("Embedding", num_embeddings=9, embedding_dim=8)
    layers: list[object] = [lookup, mixer | {"activation": "gelu"}, linear(9)]
    return Problem("LanguageModeling", train, None, layers, part("pad_sequence", max_length=6))


def table(draw: Draw) -> Problem:
    (draw.folder / "train.csv").write_text(as_text(make_rows(draw.between(30, 50))))
    train = part("CSVDataset", path="train.csv", target="label", standardize=["inputs"])
    return Problem("Classification", train, None, perceptron(draw, CLASSES))


def augmentation(draw: Draw) -> list[object]:
    return [
        *draw.some_of(part("RandomRotation", degrees=20), part("ColorJitter", brightness=0.3)),
        draw.one_of(part("RandomCrop", size=SIDE, padding=1), part("RandomResizedCrop", size=SIDE)),
        *draw.some_of("RandomHorizontalFlip", part("Normalize", mean=[0.5], std=[0.3])),
    ]


def convolutions(draw: Draw) -> list[object]:
    channels = draw.one_of(5, 16)
    convolution = part("Conv2d", out_channels=channels, kernel_size=3, padding=1, bias=False)
    norm = draw.one_of(part("BatchNorm2d", eps=0.1), part("GroupNorm", num_groups=1))
    return [convolution, norm, part("Residual", layers=[convolution, norm]), draw.activation()]


def images(draw: Draw) -> Problem:
    transform = [
        *augmentation(draw),
        *draw.one_of([], [], ["MixUp"], ["CutMix"], ["RandomErasing"]),
    ]
    train = part("FakeData", size=draw.between(25, 45), image_size=[3, 7, 8], num_classes=CLASSES)
    if draw.one_of(False, True):
        make_folder(draw.folder / "train", each=draw.between(8, 12))
        train = part("ImageFolder", root="train")
    pool = part(draw.one_of("AvgPool2d", *draw.rough("MaxPool2d")), kernel_size=2)
    layers = [*convolutions(draw), pool, "Flatten", linear(CLASSES)]
    return Problem("Classification", train | {"transform": transform}, None, layers)


def masks(draw: Draw) -> Problem:
    shape = draw.between(25, 45), CLASSES, 7, 8
    pixels = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
    save_split(draw.folder, "train", pixels, pixels.argmax(1))
    layers = [*convolutions(draw), part("Conv2d", out_channels=CLASSES, kernel_size=1)]
    return Problem("Classification", arrays("train", transform=augmentation(draw)), None, layers)


def text(draw: Draw) -> Problem:
    letters = draw.random.choices("abcdefg \n", k=draw.between(250, 400))
    (draw.folder / "text.txt").write_text("".join(letters))
    train, val = (
        part("TextDataset", path="text.txt", sequence_length=7, range=span)
        for span in ([0, 0.7], [0.7, 1])
    )
    gpt = {"n_positions": 7, "n_layer": 2, "n_head": 2, "n_embd": 16, "attn_pdrop": 0.1}
    llama = {"hidden_size": 16, "intermediate_size": 9, "num_attention_heads": 2}
    layers: list[object] = draw.one_of(
        [part("GPT2", vocab_size=256, resid_pdrop=0.1, **gpt)],
        [part("Llama", vocab_size=256, num_hidden_layers=1, num_key_value_heads=1, **llama)],
        [part("Embedding", num_embeddings=256, embedding_dim=5), "Tanh", linear(256)],
    )
    return Problem("LanguageModeling", train, val, layers)


def draw_datamodule(draw: Draw, problem: Problem) -> Config:
    is_labelled = problem.train["_target_"] in ("CSVDataset", "ImageFolder", "FakeData")
    sampler = draw.one_of(
        None,
        None,
        "SequentialSampler",
        part("RandomSampler", replacement=True, num_samples=draw.between(12, 40)),
        part("SubsetRandomSampler", indices={"start": 1, "stop": 14}),
        part("WeightedRandomSampler", weights="balanced") if is_labelled else None,
    )
    train = {"dataset": problem.train, "sampler": sampler, "drop_last": draw.one_of(False, True)}
    loaders: Config = {"train": train, "val": {"dataset": problem.val}}
    if problem.val is None and draw.one_of(False, True):
        loaders["test"] = {}
    for loader in loaders.values():
        loader.update(batch_size=draw.between(MOST_RANKS, 11), collate_fn=problem.collate_fn)
    split = {name: draw.between(1, 5) for name in loaders if name != "train"}
    return loaders | {"split": None if problem.val else split}


def draw_optimizer(draw: Draw, problem: Problem) -> Config:
    moments = {"lr": 0.01, "eps": 0.01, "betas": [0.8, 0.9]}
    adams = ("Adam", "AdamW", "Adamax", "NAdam", "RAdam", "LAMB")
    search = draw.one_of(None, "strong_wolfe")
    optimizer = draw.one_of(
        *(part(name, **moments) for name in adams),
        part("Adam", amsgrad=True, weight_decay=0.1, **moments),
        part("SGD", lr=0.02, momentum=0.8, dampening=0.2),
        part("LARS", lr=0.02, momentum=0.8, weight_decay=0.01, trust_coeff=0.1),
        part("RMSprop", lr=0.003, eps=0.01, momentum=0.5, centered=True),
        part("Adagrad", lr=0.02, lr_decay=0.1, initial_accumulator_value=0.1),
        part("Adadelta", lr=0.05, eps=0.01),
        part("Adafactor", eps=[0.01, 0.001]),
        part("ASGD", lambd=0.1, t0=3),
        *draw.rough(
            part("Rprop", lr=0.001),
            part("LBFGS", lr=0.05, max_iter=2, history_size=3, line_search_fn=search),
        ),
    )
    groups = [{"ndim": 1, "lr": 0.005}, *draw.rough(part("Muon", ndim=2))]
    if problem.layers[-1] == linear(256):
        groups = [part("SparseAdam", layer_type="Embedding", **moments)]
    elif problem.train["_target_"] == "TensorDataset" and "transform" in problem.train:
        groups = groups[:1]  # there is no matrix
    return optimizer | ({} if "max_iter" in optimizer else {"params": draw.some_of(*groups)})


def draw_scheduler(draw: Draw, optimizer: Config) -> Config | None:
    cycles = {"cycle_momentum": bool({"momentum", "betas"} & optimizer.keys()), "max_lr": 0.02}
    falling = part("Piecewise", points=[0, 5], values=[1, 0.8])
    simple = (
        part("StepLR", step_size=2, gamma=0.7),
        part("MultiStepLR", milestones=[1, 6], gamma=0.5),
        part("ExponentialLR", gamma=0.9),
        part("LinearLR", total_iters=4),
        part("ConstantLR", total_iters=3),
        part("PolynomialLR", total_iters=30),
        part("CosineAnnealingLR"),
        part("CosineAnnealingWarmRestarts", T_0=2, T_mult=2),
        part("LambdaLR", lr_lambda=[falling]),
        part("MultiplicativeLR", lr_lambda=[falling]),
        part("SWALR", swa_lr=0.003, anneal_epochs=4),
        part("CyclicLR", base_lr=0.002, step_size_up=2, **cycles),
        *draw.rough(*3 * [part("ReduceLROnPlateau", patience=1, threshold=0.05, cooldown=1)]),
    )
    pair = [draw.one_of(*simple), draw.one_of(*simple)]
    scheduler = draw.one_of(
        *pair,
        part("SequentialLR", schedulers=pair, milestones=[draw.between(1, 6)]),
        part("ChainedScheduler", schedulers=pair),
        draw.one_of(None, part("OneCycleLR", **cycles)),
    )
    return scheduler and scheduler | {"interval": draw.one_of("step", "step", "epoch")}


def draw_callbacks(draw: Draw) -> Config:
    average = part(
        "WeightAveraging",
        decay=draw.one_of(None, 0.8),
        update_every_n_steps=draw.between(1, 3),
        update_starting_at_step=draw.between(0, 5),
        use_buffers=draw.one_of(False, True),
    )
    callbacks = draw.some_of(
        average,
        part("LearningRateMonitor", log_momentum=True),
        *draw.rough(
            part("EarlyStopping", patience=draw.between(2, 4), min_delta=0.02),
            part("ModelCheckpoint", save_top_k=draw.between(1, 2)),
        ),
    )
    return {callback["_target_"]: callback for callback in callbacks}


def draw_experiment(draw: Draw, any_ranks: bool) -> Config:
    problem = draw.one_of(vectors, vectors, table, images, images, masks, text, sequences)(draw)
    optimizer = draw_optimizer(draw, problem)
    is_wide = problem.layers[0] == linear(256, bias=False)
    precisions = draw.rough("bf16", "fp8", "fp8") if is_wide else draw.rough("bf16")
    trainer = {
        **draw.one_of({"max_steps": draw.between(8, 16)}, {"max_epochs": draw.between(3, 4)}),
        "reproducible": "any_ranks" if any_ranks else "same_ranks",
        "micro_batch_size": draw.between(1, 5) if any_ranks or draw.one_of(False, True) else None,
        "precision": draw.one_of("fp32", "fp32", *precisions),
        "wire_precision": "fp32" if any_ranks else draw.one_of("fp32", *draw.rough("bf16")),
        "log_every_n_steps": draw.between(1, 4),
        "val_every_n_steps": draw.one_of(None, draw.between(1, 5)),
    }
    clippers = part("clip_grad_norm_", max_norm=0.5), part("clip_grad_value_", clip_value=0.05)
    return {
        "seed": draw.between(0, 1000),
        "task": problem.task,
        "datamodule": draw_datamodule(draw, problem),
        "model": part("Sequential", layers=problem.layers),
        "freeze": draw.one_of([], [], ["[01].*"]) if len(problem.layers) > 3 else [],
        "optimizer": optimizer,
        "lr_scheduler": draw_scheduler(draw, optimizer),
        "clip_grad": draw.one_of(None, *clippers),
        "callbacks": draw_callbacks(draw),
        "trainer": trainer,
    }

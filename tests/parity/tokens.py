"""The token datasets in NumPy, and the files that their cases read."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch.utils.data import TensorDataset

from .philox import FAKE_DATA_STREAM, random_words
from .program import Config

# Magic numbers, and the version and type of token that go with them.
LLM_C_FORMATS = {20240520: (1, "<u2"), 20240801: (7, "<u4")}


def write_token_files(folder: Path, vocabulary: int) -> None:
    """Writes text.txt, a tokenizer.json for it, and shards named FORMAT-N.bin."""
    random = np.random.default_rng(0)
    words = ["the ", "cat's ", "naïve ", "日本語", "2024", ". ", "\r\n", "sat ", "on "]
    text = "".join(random.choice(words, 250))
    (folder / "text.txt").write_bytes(text.encode())
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=vocabulary, show_progress=False)
    tokenizer.train_from_iterator([text], trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    for shard, count in enumerate([2100, 3, 71, 130]):
        tokens = np.cumsum(random.integers(3, size=count)) % vocabulary
        tokens.astype("<u2").tofile(folder / f"headerless-{shard}.bin")
        for magic, (version, dtype) in LLM_C_FORMATS.items():
            header = np.array([magic, version, count, *[0] * 253], "<i4")
            path = folder / f"version{version}-{shard}.bin"
            path.write_bytes(header.tobytes() + tokens.astype(dtype).tobytes())


def cut_windows(shards: Iterable[NDArray[Any]], length: int) -> TensorDataset:
    windows = [
        shard[start : start + length + 1]
        for shard in shards
        for start in range(0, len(shard) - length, length)
    ]
    tokens = torch.from_numpy(np.stack(windows).astype(np.int64))
    return TensorDataset(tokens[:, :-1], tokens[:, 1:])


def selected(dataset: Config, count: int) -> list[int]:
    return [int(fraction * count) for fraction in dataset["range"]]


def open_text(dataset: Config) -> TensorDataset:
    content = Path(dataset["path"]).read_bytes()
    begin, end = selected(dataset, len(content))
    tokens = np.frombuffer(content[begin:end], np.uint8)
    if dataset["tokenizer"] not in (None, "bytes"):
        # A character belongs to the part in which it starts.
        before, through = (len(content[:at].decode(errors="replace")) for at in (begin, end))
        text = content.decode()[before:through]
        tokens = np.array(Tokenizer.from_file(dataset["tokenizer"]).encode(text).ids)
    return cut_windows([tokens], dataset["sequence_length"])


def read_shard(path: str) -> NDArray[Any]:
    magic = int.from_bytes(Path(path).read_bytes()[:4], "little")
    if magic in LLM_C_FORMATS:
        return np.fromfile(path, LLM_C_FORMATS[magic][1], offset=1024)
    return np.fromfile(path, "<u2")


def open_shards(dataset: Config) -> TensorDataset:
    shards = [read_shard(path) for path in sorted(glob.glob(dataset["path"]))]
    ends = np.cumsum([len(shard) for shard in shards])
    begin, end = selected(dataset, ends[-1])
    kept = np.split(np.concatenate(shards)[begin:end], np.maximum(ends - begin, 0))
    return cut_windows(kept, dataset["sequence_length"])


def open_fake_tokens(dataset: Config) -> TensorDataset:
    first, length = dataset["random_offset"], dataset["sequence_length"]
    words = random_words(0, FAKE_DATA_STREAM, 0, range(first, first + dataset["size"] + 1), length)
    tokens = words.astype(np.uint64).flatten() * dataset["vocab_size"] >> 32
    return cut_windows([tokens[: dataset["size"] * length + 1]], length)

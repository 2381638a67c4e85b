"""Text and token files: their windows, their part in a run's identity, and their errors."""

import json
import shutil

import numpy as np
import pytest
from harness import distance

LENGTH = 4
TEXT = "a naïve cat\r\nsat on 日本\n" * 9

CONFIG = f"""\
task: LanguageModeling
datamodule:
  train:
    dataset: {{_target_: TextDataset, path: text.txt, sequence_length: {LENGTH}}}
    batch_size: 8
model:
  _target_: Sequential
  layers:
    - {{_target_: Embedding, num_embeddings: 256, embedding_dim: 5}}
    - {{_target_: Linear, out_features: 256}}
optimizer: {{_target_: SGD, lr: 0.5}}
trainer: {{max_epochs: 1, log_every_n_steps: 1}}
"""

DATASET = "datamodule.train.dataset"
BPE = f"{DATASET}.tokenizer=tokenizer.json"


def vocabulary(size):
    return f"model.layers.0.num_embeddings={size}", f"model.layers.1.out_features={size}"


def token_files(path):
    return f"{DATASET}={{_target_: TokenDataset, path: '{path}', sequence_length: {LENGTH}}}"


def llm_c(tokens, dtype="<u2", version=None):
    magic, usual = {"<u2": (20240520, 1), "<u4": (20240801, 7)}[dtype]
    header = np.array([magic, version or usual, len(tokens), *[0] * 253], "<i4")
    return header.tobytes() + np.array(tokens, dtype).tobytes()


def headerless(tokens):
    return np.array(tokens, "<u2").tobytes()


def write_tokenizer(folder, merged="at"):
    """Each byte's id is its value, and the two letters of `merged` are token 256."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    letters = {chr(byte): byte for byte in visible}
    letters |= {chr(256 + index): byte for index, byte in enumerate(hidden)}
    model = {"type": "BPE", "vocab": letters | {merged: 256}, "merges": [list(merged)]}
    content = {"model": model, "pre_tokenizer": {"type": "ByteLevel"}}
    (folder / "tokenizer.json").write_text(json.dumps(content, indent=1))


def prepare(workspace):
    workspace.config.write_text(CONFIG)
    (workspace.path / "text.txt").write_bytes(TEXT.encode())
    write_tokenizer(workspace.path)
    return workspace


@pytest.fixture
def text(workspace):
    return prepare(workspace)


def test_every_format_gives_the_result_of_the_same_bytes(training):
    expected = prepare(training).train()
    tokens = list(TEXT.encode())
    assert expected.column("samples")[-1] == (len(tokens) - 1) // LENGTH
    for content in headerless(tokens), llm_c(tokens), llm_c(tokens, "<u4"):
        (training.path / "tokens.bin").write_bytes(content)
        assert distance(training.train(token_files("tokens.bin")).weights, expected.weights) == 0


def test_shards_come_in_name_order_and_share_no_window(training):
    expected = prepare(training).train().weights
    tokens = list(TEXT.encode())
    folder = training.path / "set[1]"
    folder.mkdir()
    # Each shard repeats the last target of the one before; what is left over fills no window.
    (folder / "d.bin").write_bytes(headerless(tokens[40:]))
    (folder / "c.bin").write_bytes(llm_c([]))
    (folder / "b.bin").write_bytes(llm_c([7] * LENGTH))
    (folder / "a.bin").write_bytes(llm_c([*tokens[:41], 7, 7, 7]))
    assert distance(training.train(token_files("set[1]/*.bin")).weights, expected) == 0
    assert distance(training.train(token_files("set[1]/*.bin"), ranks=2).weights, expected) < 1e-5


def test_a_range_keeps_characters_whole_for_a_tokenizer(text):
    content = TEXT.encode()
    begin, end = content.index("日".encode()), content.rindex("本".encode())
    merged = content[begin + 3 : end + 3].replace(b"at", b"\0")
    (text.path / "tokens.bin").write_bytes(headerless([byte or 256 for byte in merged]))
    inside = f"{DATASET}.range={[(at + 1.5) / len(content) for at in (begin, end)]}"
    run = text.train(*vocabulary(257), BPE, inside)
    assert distance(run.weights, text.train(*vocabulary(257), token_files("*.bin")).weights) == 0


def test_fake_tokens_are_the_same_on_every_rank(training):
    fake = f"{DATASET}={{_target_: FakeTokens, size: 19, sequence_length: 7}}"
    expected = prepare(training).train(fake).weights
    assert distance(training.train(fake, ranks=3).weights, expected) < 1e-5


def test_text_and_tokenizer_identify_a_run_by_content(text):
    def count_runs(*overrides):
        text.launch(*vocabulary(257), BPE, *overrides).succeeded()
        return len(text.run_folders())

    assert count_runs() == 1
    shutil.copy(text.path / "text.txt", text.path / "moved.txt")
    shutil.copy(text.path / "tokenizer.json", text.path / "moved.json")
    assert count_runs(f"{DATASET}.path=moved.txt", f"{DATASET}.tokenizer=moved.json") == 1
    write_tokenizer(text.path, "zz")
    assert count_runs() == 2
    write_tokenizer(text.path, "qq")  # the same ids, but other text from `generate`
    assert count_runs() == 3
    (text.path / "text.txt").write_bytes(TEXT.replace("cat", "cot", 1).encode())
    assert count_runs() == 4


def test_another_vocabulary_needs_a_stated_tokenizer(text):
    text.launch(*vocabulary(300)).failed("tokenizer", "must be stated", "300")
    text.train(*vocabulary(300), f"{DATASET}.tokenizer=bytes")


@pytest.mark.parametrize("layer", ["0.num_embeddings", "1.out_features"])
@pytest.mark.parametrize("token", [300, 2**32 - 1])
def test_a_token_outside_the_vocabulary_names_its_sample(text, layer, token):
    (text.path / "a.bin").write_bytes(llm_c([1] * 50, "<u4"))
    (text.path / "b.bin").write_bytes(llm_c([1] * (3 * LENGTH + 2) + [token] + [1] * 9, "<u4"))
    result = text.launch(token_files("*.bin"), *vocabulary(301), f"model.layers.{layer}=300")
    result.failed(f"sample 3 of {text.path / 'b.bin'}", str(token))
    assert not text.run_folders()


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (headerless(range(20)) + b"\0", "41 bytes are not a whole number"),
        (llm_c(range(20))[:-2], "promises 20 tokens"),
        (llm_c(range(20))[:7], "has 7 bytes"),
        (llm_c(range(20)) + b"\0\0", "promises 20 tokens"),
        (llm_c(range(20), version=2), "version 2"),
        (llm_c(range(20), "<u4"), "U32 tokens"),
        (b"\x93NUMPY" + bytes(122), ".npy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_shard_is_named(text, content, message):
    (text.path / "a.bin").write_bytes(llm_c(range(20)))
    (text.path / "b.bin").write_bytes(content)
    text.launch(token_files("*.bin")).failed("b.bin", message)


@pytest.mark.parametrize(
    "override, phrases",
    [
        (token_files("none-*.bin"), ["no file matches", "none-*.bin"]),
        (f"{DATASET}.path=none.txt", ["cannot open", "none.txt"]),
        (f"{DATASET}.range=[0.5, 0.5]", ["range", "selects nothing"]),
        (f"{DATASET}.range=[0, 90]", ["range", "out of range"]),
        (f"{DATASET}.sequence_length=252", ["needs 253 tokens", "only 252", "text.txt"]),
        (f"{DATASET}.tokenizer=gpt2", ["tokenizer", "cannot open", "gpt2"]),
        (f"{DATASET}.tokenizer=text.txt", ["line 1 of", "text.txt is not valid JSON"]),
        (f"{DATASET}={{_target_: FakeTokens, size: 2e9, sequence_length: 2e9}}", ["of memory"]),
    ],
)
def test_bad_options(text, override, phrases):
    text.launch(override).failed(*phrases)


@pytest.mark.parametrize("bad", [b"\xe9", b"\xed\xa0\x80", b"\xc0\xaf"])
def test_invalid_utf8_is_placed_by_its_line_in_the_file(text, bad):
    (text.path / "text.txt").write_bytes(b"one line\n" * 50_000 + b"caf" + bad + b"\nend\n")
    result = text.launch(*vocabulary(257), BPE, f"{DATASET}.range=[0.2, 1]")
    result.failed("line 50001 of", "text.txt is not valid UTF-8")
    text.train("trainer.max_steps=1")

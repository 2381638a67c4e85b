"""`generate`, against `predict` on whole windows and against distributions that are known."""

import json
import shutil

import numpy as np
import pytest
from test_weights import save

CONFIG = """\
task: LanguageModeling
datamodule:
  train:
    dataset: {_target_: TextDataset, path: text.txt, sequence_length: 8}
    batch_size: 4
optimizer: SGD
trainer: {max_steps: 0}
"""
MODELS = {
    "GPT2": "{_target_: GPT2, vocab_size: 256, n_positions: 8, n_embd: 12, n_layer: 2, n_head: 3,"
    " initializer_range: 0.5, tie_word_embeddings: false}",
    "Llama": "{_target_: Llama, vocab_size: 256, max_position_embeddings: 8, hidden_size: 16,"
    " intermediate_size: 9, num_hidden_layers: 2, num_attention_heads: 4, num_key_value_heads: 2,"
    " initializer_range: 0.5}",
}


def prepare(workspace):
    workspace.config.write_text(CONFIG)
    (workspace.path / "text.txt").write_text("the quick brown fox " * 9)


def generate(workspace, run, prompt, count, *arguments, **options):
    words = ["generate", run.folder, "--prompt", prompt, "--max-new-tokens", count, *arguments]
    return workspace.run(*words, **options).succeeded().stdout


def train_table(workspace, logits, *overrides):
    """A model without a cache, whose logits after token i are row i."""
    prepare(workspace)
    save(workspace.path / "table.safetensors", {"weight": logits.astype(np.float32)})
    model = f"{{_target_: Embedding, num_embeddings: {len(logits)}, embedding_dim: {len(logits)}}}"
    return workspace.train(f"model={model}", "weights=table.safetensors", *overrides)


@pytest.mark.parametrize("name", MODELS)
def test_cache_and_sliding_window_agree_with_whole_windows(training, name):
    prepare(training)
    run = training.train(f"model={MODELS[name]}")
    (training.path / "text.txt").unlink()
    tokens = list(b"the")
    for _ in range(9):
        np.save(training.path / "ids.npy", tokens[-8:])
        result = training.run("predict", run.folder, "ids.npy").succeeded()
        tokens.append(json.loads(result.stdout)["token"])
    assert len(set(tokens)) > 6
    expected = bytes(tokens).decode(errors="replace") + "\n"
    assert generate(training, run, "the", 9, "--temperature", 0) == expected
    assert generate(training, run, "the", 9, "--top-k", 1, ranks=2) == expected
    long = generate(training, run, "...0123456789", 3, "--temperature", 0)
    assert long[5:] == generate(training, run, "23456789", 3, "--temperature", 0)


def test_draws_follow_temperature_top_k_and_seed(workspace):
    logits = np.zeros((256, 256))
    logits[:, list(b"abc")] = np.log([100, 25, 4])
    run = train_table(workspace, logits)
    flags = ("--temperature", 2, "--top-k", 3)
    text = generate(workspace, run, "a", 5000, *flags)
    assert set(text) == set("abc\n")
    shares = [text.count(letter) / 5000 for letter in "abc"]
    assert shares == pytest.approx([10 / 17, 5 / 17, 2 / 17], abs=0.025)
    assert generate(workspace, run, "a", 50, *flags, "--seed", 0)[:51] == text[:51]
    assert generate(workspace, run, "a", 50, *flags, "--seed", 1)[:51] != text[:51]


def test_top_p_comes_after_temperature_and_top_k(workspace):
    logits = np.full((256, 256), -50.0)
    logits[:, list(b"abc")] = np.log([4, 100, 25])  # 10 : 5 : 2 at a temperature of 2
    run = train_table(workspace, logits)
    for flags, letters in (
        (["--top-p=0.58"], "b"),
        (["--top-p=0.6"], "bc"),
        (["--top-p=0.6", "--top-k=2"], "b"),
        (["--top-p=0.89"], "abc"),
    ):
        text = generate(workspace, run, "b", 200, "--temperature=2", *flags)
        assert set(text.strip()) == set(letters)


def test_output_is_utf8_as_python_would_repair_it(workspace):
    chain = b"a\xe2\x82\xacb\xf0\x9fc\xed\xa0\xff\xe0\x80\xc3\xc4\x81\xf4\x8f"
    logits = np.zeros((256, 256))
    logits[list(chain[:-1]), list(chain[1:])] = 1
    text = generate(workspace, train_table(workspace, logits), "a", len(chain) - 1, "--top-k=1")
    assert text == chain.decode(errors="replace") + "\n"


def test_the_runs_own_tokenizer_ends_the_text(workspace):
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    vocabulary = {chr(byte): byte for byte in printable}
    vocabulary |= {chr(256 + i): byte for i, byte in enumerate(others)} | {"ab": 256}
    level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
    end = {"id": 257, "content": "<|endoftext|>", "special": True, "normalized": False}
    model = {"type": "BPE", "vocab": vocabulary, "merges": ["a b"]}
    path = workspace.path / "words.json"
    path.write_text(
        json.dumps(
            {"added_tokens": [end], "pre_tokenizer": level, "decoder": level, "model": model}
        )
    )
    logits = np.zeros((258, 258))
    logits[[256, ord("c"), ord("d")], [ord("c"), 257, 256]] = 1
    run = train_table(workspace, logits, "datamodule.train.dataset.tokenizer=words.json")
    path.unlink()
    run.folder = shutil.move(run.folder, workspace.path / "moved")
    assert generate(workspace, run, "d", 50, "--temperature=0") == "dabc\n"
    assert generate(workspace, run, "ab", 50, "--temperature=0") == "abc\n"


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "needs '--prompt'"),
        (["--prompt", ""], "expected some text"),
        (["--prompt", "a", "--temperature", "-1"], "out of range"),
        (["--prompt", "a", "--context", "9"], "limit of 8"),
        (["--prompt", "a"], "give --tokenizer"),
        (["--prompt", "é", "--tokenizer", "bytes"], "token 195"),
    ],
)
def test_bad_requests(workspace, arguments, phrase):
    prepare(workspace)
    data = "datamodule.train.dataset={_target_: FakeTokens, sequence_length: 8, vocab_size: 128}"
    run = workspace.train(data, f"model={MODELS['GPT2']}", "model.vocab_size=128")
    assert workspace.run("generate", run.folder, *arguments).failed(phrase).stdout == ""

"""A tokenizer.json gives the ids of Hugging Face's tokenizers, or is refused."""

import functools
import json
import os
import random
import subprocess
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers.pre_tokenizers import ByteLevel, Digits, Sequence, Split
from tokenizers.trainers import BpeTrainer

from .program import PROGRAM, ProgramError

FRAGMENTS = [
    *("the", " the", " quick", " Brown", "FOX", "jumpsOver", " lazy_dog", "aaaaaaa", "abababab"),
    *("it's", " we'LL", "I'M", "they're", "'ve", "'", "\u2019s", "'\u017f", "don't'd"),
    *("1", "12", " 2024", "1234567", "3.14", "\u00bd", "\u0663\u0664", "\u2167", "x\u00b2"),
    *(" ", " ", "  ", "       ", "\t", "\n", "\n\n", "\r\n", "\r", " \n ", "\x0b", "\x0c"),
    *("\x85", "\u00a0", "\u180e", "\u2003", "\u2028", "\u3000", "\u200b", "\ufeff"),
    *("\0", "\x04", "\x1c", "\x7f", "\u00ad", "\ufffd", "\U0010ffff"),
    *(".", ", ", "...", "!?", " --", "</", "<|", "<|endoftext", "|>", "\\", '"', "/\n"),
    *("caf\u00e9", "cafe\u0301", "\u0301", "a\u0323\u0307\u0301", "q\u0307\u0323", "\u212b"),
    *("\ufb01", "\u00a8", "\u0958", "\u1112\u1161\u11ab", "한국어", "日本語の", "中文。", "Привет"),
    *("नमस्ते", "مرحبا", "ไทย", "\U0001f600", "\U0001f469\u200d\U0001f4bb", "\u24b6", "\u2764\ufe0f"),
    *("<|endoftext|>", "<|im_start|>", "<mask>", "</s>", "<left>", "<right>", "<both>", "word"),
    *("two words", "<tag>", "<tag>>", "r\u00e9sum\u00e9", "re\u0301sume\u0301"),
]

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SYMBOLS_AND_SPACE = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|" + SYMBOLS_AND_SPACE
QWEN = LLAMA.replace("{1,3}", "")
CASED = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{M}]*[\p{Ll}\p{Lo}\p{M}]+"
    + CONTRACTIONS
    + r"?|\d{1,3}|\s++$|"
    + SYMBOLS_AND_SPACE
)

ADDED_TOKENS = [
    AddedToken("<|endoftext|>", special=True),
    AddedToken("<left>", lstrip=True, normalized=False),
    AddedToken("<right>", rstrip=True),
    AddedToken("<both>", lstrip=True, rstrip=True, special=True),
    AddedToken("word", single_word=True),
    AddedToken("two words"),
    AddedToken("<tag>"),
    AddedToken("<tag>>"),
    AddedToken("re\u0301sume\u0301", normalized=True),
    AddedToken("cafe\u0301", normalized=False),
    AddedToken("     "),
    AddedToken("\n\n", lstrip=True, rstrip=True),
]


def difficult_text(seed: int, fragments: int) -> str:
    return "".join(random.Random(seed).choices(FRAGMENTS, k=fragments))


def split_then_bytes(*splits: Split | Digits, prefix: bool = False) -> Sequence:
    return Sequence([*splits, ByteLevel(add_prefix_space=prefix, use_regex=False)])


def isolate(pattern: str) -> Split:
    return Split(Regex(pattern), "isolated")


def template(single: str) -> processors.TemplateProcessing:
    return processors.TemplateProcessing(single, special_tokens=[("<s>", 0), ("<unk>", 1)])


# The attributes that each tokenizer is trained with; `model` holds options of the BPE.
STYLES: dict[str, dict[str, object]] = {
    "gpt2": {},
    "prefix_space": {"pre_tokenizer": ByteLevel(add_prefix_space=True)},
    "digit_runs": {"pre_tokenizer": Sequence([Digits(), ByteLevel(add_prefix_space=True)])},
    "llama3": {
        "model": {"ignore_merges": True},
        "pre_tokenizer": split_then_bytes(isolate(LLAMA)),
        "post_processor": processors.Sequence([processors.ByteLevel(), template("<s> $A")]),
    },
    "qwen": {"normalizer": normalizers.NFC(), "pre_tokenizer": split_then_bytes(isolate(QWEN))},
    "cased": {
        "normalizer": normalizers.NFKC(),
        "pre_tokenizer": split_then_bytes(Split(Regex(CASED), "removed", invert=True)),
        "post_processor": template("<s> $A <unk> <s>"),
    },
    "several_splits": {
        "normalizer": normalizers.Sequence([normalizers.NFKC(), normalizers.NFD()]),
        "pre_tokenizer": split_then_bytes(
            Split(".", "removed"), isolate(r"\p{Lu}*"), isolate(r"[a-z\s]{3}"), prefix=True
        ),
    },
    "no_splits": {"pre_tokenizer": split_then_bytes(Digits(individual_digits=True))},
    "unknown_token": {"model": {"unk_token": "<unk>"}},
}


@functools.cache
def trained(style: str) -> str:
    attributes = {"pre_tokenizer": ByteLevel(add_prefix_space=False), **STYLES[style]}
    options = attributes.pop("model", {})
    assert isinstance(options, dict)
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.decoder = decoders.ByteLevel()
    for name, value in attributes.items():
        setattr(tokenizer, name, value)
    complete = "unk_token" not in options
    trainer = BpeTrainer(
        vocab_size=900,
        special_tokens=["<s>", "<unk>"],
        initial_alphabet=ByteLevel.alphabet() if complete else [],
        show_progress=False,
    )
    tokenizer.train_from_iterator([difficult_text(0, 5000 if complete else 100)], trainer)
    tokenizer.add_tokens(ADDED_TOKENS)
    content = json.loads(tokenizer.to_str())
    if options.get("ignore_merges"):  # leaves words that only the vocabulary knows
        del content["model"]["merges"][::5]
    return json.dumps(content)


def print_tokens(what: str, tokenizer: Path, text: str, threads: int = 1) -> bytes:
    path = tokenizer.with_name("text.txt")
    path.write_bytes(text.encode())
    result = subprocess.run(
        [PROGRAM.with_name("print_tokens"), what, tokenizer, path],
        env={**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"},
        capture_output=True,
        check=False,
    )
    if result.returncode != 0:
        raise ProgramError(result.stderr.decode())
    return result.stdout


def assert_same_ids(content: str, folder: Path, *texts: str) -> None:
    path = folder / "tokenizer.json"
    path.write_text(content)
    reference = Tokenizer.from_str(content)
    for text in texts:
        ours = np.frombuffer(print_tokens("ids", path, text, threads=3), np.int32).tolist()
        theirs = reference.encode(text).ids
        if ours != theirs:
            at = next(i for i, (a, b) in enumerate(zip_longest(ours, theirs)) if a != b)
            around = slice(max(at - 3, 0), at + 6)
            shown = [[reference.id_to_token(id) for id in ids[around]] for ids in (ours, theirs)]
            pytest.fail(f"from token {at} on, we give {shown[0]} and Hugging Face {shown[1]}")


@functools.cache
def published(name: str) -> str:
    return Path(hf_hub_download(name, "tokenizer.json")).read_text()


@pytest.mark.parametrize(
    "name",
    ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/roberta-base"],
)
def test_published_tokenizers(name: str, tmp_path: Path) -> None:
    assert_same_ids(published(name), tmp_path, "\ufeff" + difficult_text(1, 100_000), " ")


def test_megabyte_words(tmp_path: Path) -> None:
    letters = "".join(random.Random(0).choices("etaoinshr", k=1 << 20))
    text = f"{letters} {'a' * 100_001}{' ' * 300_000}x{'=' * 100_000}"
    assert_same_ids(published("openai-community/gpt2"), tmp_path, text)


@pytest.mark.parametrize("style", STYLES)
def test_trained_tokenizers(style: str, tmp_path: Path) -> None:
    # The long text is cut into chunks, and the short ones try its two ends.
    short = [difficult_text(seed, 3) for seed in range(10)]
    assert_same_ids(trained(style), tmp_path, difficult_text(2, 70_000), "word", *short)


@pytest.mark.parametrize("phrase", ["two words", "<right> word", "x  <left>", "\t 1 .\n"])
def test_threads_do_not_cut_what_belongs_together(phrase: str, tmp_path: Path) -> None:
    assert_same_ids(trained("prefix_space"), tmp_path, phrase * (300_000 // len(phrase)))


def test_merges_written_as_text(tmp_path: Path) -> None:
    content = json.loads(trained("gpt2"))
    content["model"]["merges"] = [" ".join(pair) for pair in content["model"]["merges"]]
    assert_same_ids(json.dumps(content), tmp_path, difficult_text(3, 5000))


def test_ids_beyond_16_bits(tmp_path: Path) -> None:
    tokenizer = Tokenizer.from_str(published("openai-community/gpt2"))
    tokenizer.add_tokens([f"<{number}>" for number in range(16_000)])
    assert tokenizer.token_to_id("<15999>") > 1 << 16
    assert_same_ids(tokenizer.to_str(), tmp_path, "<1> and <15999> or <16000>")


def test_decoding_gives_the_text_back(tmp_path: Path) -> None:
    path = tmp_path / "tokenizer.json"
    path.write_text(published("openai-community/gpt2"))
    text = difficult_text(4, 5000)
    assert print_tokens("text", path, text) == text.encode()


def split_stage(pattern: str, behavior: str = "Isolated") -> dict[str, object]:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


@pytest.mark.parametrize(
    "key, value, message",
    [
        ("model.type", "Unigram", "model type Unigram"),
        ("model.byte_fallback", True, "byte_fallback"),
        ("model.dropout", 0.1, "dropout"),
        ("model.end_of_word_suffix", "</w>", "end_of_word_suffix"),
        ("model.merges", [["t", "no such token"]], "model.merges.0"),
        ("model.vocab", {"a": 0, "b": 0}, "'b' in model.vocab"),
        ("model.vocab", {"a": 1 << 40}, "'a' in model.vocab"),
        ("model", None, "no BPE model"),
        ("added_tokens", [{"id": 5, "content": "<new>"}], "added_tokens.0"),
        ("normalizer", {"type": "Lowercase"}, "normalizer 'Lowercase'"),
        ("pre_tokenizer", {"type": "Metaspace"}, "pre-tokenizer 'Metaspace'"),
        ("pre_tokenizer", None, "no ByteLevel"),
        (
            "pre_tokenizer",
            {"type": "Sequence", "pretokenizers": [{"type": "ByteLevel"}, {"type": "Digits"}]},
            "after ByteLevel",
        ),
        ("pre_tokenizer", split_stage("a", "MergedWithNext"), "'MergedWithNext'"),
        ("pre_tokenizer", split_stage(r"\w+"), r"syntax at '\\w"),
        ("pre_tokenizer", split_stage(r"\p{Han}"), "syntax at"),
        ("pre_tokenizer", split_stage("[a-z&&[^b]]"), "syntax at '&&"),
        ("pre_tokenizer", split_stage(r"\d{1,3}+"), "syntax at"),
        ("pre_tokenizer", split_stage("(a"), "not valid"),
        ("post_processor", {"type": "BertProcessing"}, "post-processor 'BertProcessing'"),
        ("decoder", {"type": "WordPiece"}, "decoder 'WordPiece'"),
    ],
)
def test_anything_else_is_refused(key: str, value: object, message: str, tmp_path: Path) -> None:
    content = json.loads(trained("gpt2"))
    section, _, name = key.rpartition(".")
    (content[section] if section else content)[name] = value
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(content))
    with pytest.raises(ProgramError, match=f"tokenizer.json, .*{message}"):
        print_tokens("ids", path, "text")

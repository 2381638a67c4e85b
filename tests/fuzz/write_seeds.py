"""Writes each fuzz target's first inputs and dictionary: write_seeds.py FOLDER."""

import gzip
import io
import json
import struct
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

ROOT = Path(__file__).parents[2]


def joined(*texts: str) -> bytes:
    return "\0".join(texts).encode()


def overrides() -> Iterator[bytes]:
    yield joined("seed=1", "+model.layers.1={bias: false}", "++name=a", "~task", "lr=???")
    yield joined("task.top_k=[1, 5]", "~model.layers.1={out: [1, 2]}", "+same={a: &x b, c: *x}")
    yield joined("a=choice({b: range(1, 9, 2)}, c)", "d=loguniform(1e-4, 1)", "e={<<: [{f: g}]}")


def interpolation() -> Iterator[bytes]:
    yield b"a: {b: [1, x], c: '${.b[1]}'}\nd: ${a}\nk: c\ne: \\\\${d.${k}} \\${f} ${a.b.0}\n"
    yield b"a: x${oc.env:SECRET}\nb: ${a}y\nc: ${oc.env:NO,'${d}'}\nd: ${oc.env:NO,null}\n"
    yield b"record_env: [EMPTY]\na: ${oc.env:EMPTY}\ninference: ${oc.env:NO}\n"


def npy_file(array: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npy() -> Iterator[bytes]:
    values = np.arange(12).reshape(2, 3, 2)
    for dtype in ["<f4", ">f8", "<f2", "u1", ">i2", "<u8", "?"]:
        yield npy_file(values.astype(dtype))
    yield npy_file(np.asfortranarray(values))
    for shape in [(), (3,), (0, 2), (2, 0), (2**40, 0), (1, 5, 5, 3), (1,) * 6]:
        yield npy_file(np.ones(shape, "u1"))
    for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name in ["inputs.npy", "targets.npy"]:
                archive.writestr(zipfile.ZipInfo(name), npy_file(values.astype("u1")), method)
        yield file.getvalue()


def idx() -> Iterator[bytes]:
    for file in [struct.pack(">2I2B", 0x801, 2, 1, 9), struct.pack(">4I8x", 0x803, 2, 2, 2)]:
        yield file
        yield gzip.compress(file, mtime=0)


def safetensors() -> Iterator[bytes]:
    shapes = {"lm_head.weight": [3, 2], "transformer.wte.weight": [3, 2]}
    shapes["transformer.wpe.weight"] = [2, 2]
    layers = {"attn.c_attn": [2, 6], "attn.c_proj": [2, 2], "mlp.c_fc": [2, 2]}
    layers |= {"mlp.c_proj": [2, 2], "ln_1": [2], "ln_2": [2], "ln_f": [2]}
    for layer, shape in layers.items():
        name = f"transformer.{layer}" if layer == "ln_f" else f"transformer.h.0.{layer}"
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    config: dict[str, Any] = {
        "model_type": "gpt2",
        "n_head": 1,
        "rope_parameters": {"type": "default"},
    }
    config["weight_map"] = {"wte.weight": "model.safetensors"}
    for dtype, width, count in [("F32", 4, None), ("BF16", 2, 5), ("F16", 2, 5), ("F64", 8, 5)]:
        header: dict[str, Any] = {"__metadata__": config}
        end = 0
        for name, shape in list(shapes.items())[:count]:
            begin, end = end, end + width * int(np.prod(shape))
            header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
        text = json.dumps(header, separators=(",", ":")).encode()
        yield struct.pack("<Q", len(text)) + text + bytes(end)


def picture(mode: str, kind: str, **options: Any) -> bytes:
    exif = Image.Exif()
    exif[0x0112] = 6  # lies on its side
    file = io.BytesIO()
    Image.linear_gradient("L").resize((9, 5)).convert(mode).save(file, kind, exif=exif, **options)
    return file.getvalue()


def shard(members: dict[str, bytes], form: Any, **extended: str) -> bytes:
    blocks = b""
    for name, contents in members.items():
        member = tarfile.TarInfo(name)
        member.size = len(contents)
        member.pax_headers = extended
        blocks += member.tobuf(form) + contents + bytes(-len(contents) % 512)
    return blocks + bytes(1024)


def tar() -> Iterator[bytes]:
    jpeg = picture("RGB", "JPEG", optimize=True)
    png = picture("RGBA", "PNG")
    yield shard({"0.cls": b"1\n", "0.jpg": jpeg, "1.png": png, "1.cls": b"0"}, tarfile.USTAR_FORMAT)
    yield shard({"é.cls": b"2", "é.png": picture("P", "PNG", transparency=0)}, tarfile.PAX_FORMAT)
    inks = picture("CMYK", "JPEG", progressive=True)
    yield shard({"a/" * 60 + "0.jpg": inks, "a/" * 60 + "0.cls": b"3"}, tarfile.GNU_FORMAT)
    arrays = {"0.x.npy": npy_file(np.ones((2, 2), ">i2")), "0.y.npy": npy_file(np.float32(1))}
    yield shard(arrays, tarfile.USTAR_FORMAT)
    yield shard({"0.png": b""}, tarfile.PAX_FORMAT, size=str(2**63 - 2))
    yield shard({"0.cls": b"1" * 200}, tarfile.PAX_FORMAT, **{"SCHILY.realsize": "-1"})
    for shape in [(0,), (1,) * 6, (5, 5, 3)]:
        arrays = {name: npy_file(np.ones(shape, "u1")) for name in arrays}
        yield shard(arrays, tarfile.USTAR_FORMAT)


def checkpoint() -> Iterator[bytes]:
    yield b"{}"
    yield b'{"state": {"optimizer/LBFGS": {}}}'


def csv() -> Iterator[bytes]:
    yield b'a,b,y\r\n1.5e3,"x, ""z""\nw",cat\r\n-0.12345678901234567890, v ,dog\r\n'
    yield "\ufeffa;é;y\n1,5;NA;2\n\n2,25;3;4\n".encode()
    yield "a\ty\n1,000.5\t1\n".encode("utf-16")
    yield b"1,2,3\n4,5,6\n"


def config() -> Iterator[bytes]:
    for path in sorted(ROOT.glob("configs/*.yaml")):
        yield path.read_bytes()
    # The comparisons with PyTorch use every component and option.
    base = (ROOT / "tests/parity/base.yaml").read_text()
    for path in sorted(ROOT.glob("tests/parity/cases/*.yaml")):
        for case in yaml.safe_load(path.read_text()).values():
            keys = [key for key in case if key not in ("ranks", "data")]
            yield joined(base, "", *(f"{key}={json.dumps(case[key])}" for key in keys))
    for lists in yaml.safe_load((ROOT / "tests/parity/transform_cases.yaml").read_text()).values():
        for transform in lists:
            yield joined(base, "", f"datamodule.train.dataset.transform={json.dumps(transform)}")
    yield joined(base, "", "logger={a: CSVLogger}", "callbacks={b: ModelCheckpoint}", "sweep={}")
    yield joined(
        "defaults: [{model: small}, {optional model@extra: none}, _self_]\ntask: Regression\n"
        "datamodule: {train: {dataset: FakeData, batch_size: 'range(1, 9)'}}\n"
        "optimizer: {_target_: 'choice(SGD, Adam)', lr: 'loguniform(1e-4, 1)'}\n"
        "trainer: {max_steps: '${seed}', max_time: '0:01:00'}\nseed: 1\n",
        "# @package _global_\nmodel: {_target_: Linear, out_features: 1}\n",
        "model=small",
    )


def tokenizer() -> Iterator[bytes]:
    vocabulary = ["a", "b", "Ġ", "1", "Ã", "©", "ab", "Ġab", "?"]
    added = [{"id": 9, "content": "</s>", "lstrip": True, "rstrip": False, "single_word": False}]
    added.append({"id": 10, "content": "b é", "normalized": True, "rstrip": True})
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
    split = {"type": "Split", "behavior": "Isolated", "invert": False}
    splits = [split | {"pattern": {"Regex": r" ?\p{L}+|\s+(?!\S)|[^\d]{1,3}"}}]
    splits += [split | {"pattern": {"String": "1"}}, {"type": "Digits"}, byte_level]
    template = {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {}}],
        "special_tokens": {"s": {"ids": [9]}},
    }
    for pre_tokenizer, post_processor in [
        (byte_level, template),
        ({"type": "Sequence", "pretokenizers": splits}, byte_level),
        (byte_level, {"type": "RobertaProcessing", "cls": ["", 9], "sep": ["", 9]}),
    ]:
        file = {
            "text": "ab ab1 b e\u0301 </s> a's  aabb",
            "model": {
                "vocab": {token: number for number, token in enumerate(vocabulary)},
                "merges": ["a b", ["Ġ", "ab"]],
                "unk_token": "?",
                "ignore_merges": False,
            },
            "added_tokens": added,
            "normalizer": {"type": "NFC"},
            "pre_tokenizer": pre_tokenizer,
            "post_processor": post_processor,
            "decoder": byte_level,
        }
        yield json.dumps(file).encode()


YAML_WORDS = "${ } ${. ${oc.env: SECRET \\${ ??? null &a *a <<: --- !!str .inf .nan 1e999 0x10"
SEARCH_WORDS = "choice( range( uniform( loguniform( ++ ~ .0 _target_"
LARGE_NUMBERS = "2147483647 4294967296 281474976710656 9223372036854775807"

TARGETS = {
    overrides: f"{YAML_WORDS} {SEARCH_WORDS} model.layers same. loop. text. rate.",
    interpolation: f"{YAML_WORDS} EMPTY record_env [0] .. \\\\",
    npy: f"True False descr shape fortran_order (0, 0, () {LARGE_NUMBERS}",
    idx: "",
    safetensors: "I64 U8 BOOL F8_E4M3 checksum xxh3_64 explaunch sliding_window attn.bias",
    tar: "size= path= GNU.sparse.map= GNU.sparse.size= 77777777777 .npy .cls .jpg (0, ()",
    checkpoint: "world_size trainer.max_steps stand_in average/ model/",
    csv: f'"" NA nan inf 1e39 1e-400 sep= {LARGE_NUMBERS}',
    config: f"{YAML_WORDS} {SEARCH_WORDS} {LARGE_NUMBERS} defaults: override _self_ _here_ _group_",
    tokenizer: r"NFKD Removed Sequence (?i: (?= (?<= \\b \\K \\C \\p{N} (*ACCEPT)",
}


def main(folder: Path) -> None:
    for seeds, words in TARGETS.items():
        own = folder / seeds.__name__
        own.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (own / str(number)).write_bytes(seed)
        lines = [json.dumps(word) + "\n" for word in ["0", *words.split()]]
        own.with_suffix(".dict").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Trains a GPT in bf16 and in fp8 from one seed, and compares the loss curves and the speeds."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from .contenders import PROGRAM, ROOT, STYLES, steady_speed
from .machine import describe_hardware
from .process import observe
from .report import table

# The narrowest GPT whose products qualify, and as many steps as a CPU takes in about a minute.
SMALL = [
    "model.n_embd=256",
    "model.n_head=4",
    "model.n_layer=2",
    "datamodule.train.dataset.sequence_length=64",
    "datamodule.train.batch_size=8",
    "trainer.max_steps=500",
]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench fp8", description=__doc__)
    parser.add_argument("overrides", nargs="*", help="of the config, for both runs")
    parser.add_argument("--workload", choices=["gpt-10m", "gpt2"], default="gpt-10m")
    parser.add_argument("--device", choices=STYLES, default="cpu", help="cpu shrinks the model")
    parser.add_argument("--text", type=Path, help="for gpt-10m (this project's C sources)")
    return parser.parse_args(words)


def train(arguments: argparse.Namespace, precision: str, folder: Path) -> list[dict[str, Any]]:
    command = [str(PROGRAM), str(ROOT / f"configs/{arguments.workload}.yaml")]
    command += [f"output_dir={folder / precision}", f"trainer.precision={precision}"]
    command += [f"trainer.accelerator={arguments.device}", "trainer.devices=1"]
    command += SMALL if arguments.device == "cpu" else []
    if arguments.workload == "gpt2":
        command += ["trainer.log_every_n_steps=10"]
    else:
        command += [f"datamodule.train.dataset.path={arguments.text}", "datamodule.val=null"]
    observe(command + arguments.overrides, {})
    lines = (folder / precision / "metrics.jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if "train/loss" in row]


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    with tempfile.TemporaryDirectory() as name:
        if not arguments.text:
            arguments.text = Path(name, "text")
            sources = sorted(ROOT.glob("worker/**/*.[ch]"))
            arguments.text.write_bytes(b"".join(path.read_bytes() for path in sources))
        bf16, fp8 = (train(arguments, precision, Path(name)) for precision in ("bf16", "fp8"))
    gaps = [b["train/loss"] / a["train/loss"] - 1 for a, b in zip(bf16, fp8, strict=True)]
    rows = [
        [str(a["step"]), f"{a['train/loss']:.4f}", f"{b['train/loss']:.4f}", f"{gap:+.2%}"]
        for a, b, gap in zip(bf16, fp8, gaps, strict=True)
    ]
    print(table(["Step", "bf16 loss", "fp8 loss", "Gap"], rows))
    print(f"\nThe widest gap is {max(map(abs, gaps)):.2%}; the requirement is 1%")
    ratio = steady_speed(fp8) / steady_speed(bf16)
    print(f"fp8 runs at {ratio:.2f}x the speed of bf16 on {describe_hardware(arguments.device)}")

"""Times shapes that nothing was tuned for, and the other commands, beside PyTorch on the CPU."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from .commands import COMMAND_HEADER, COMMAND_NOTES, command_rows
from .contenders import PROGRAM, Trial
from .machine import describe_hardware, describe_versions, layouts
from .report import print_rows, speed_text
from .turns import Peer, explaunch_timer, median_speeds
from .wide_cases import CASES, write_config

HEADER = ["Case", "Layout", "Batch", "explaunch, samples/s", "PyTorch, samples/s", "Ratio"]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench wide", description=__doc__)
    for part, cases in CASES.items():
        parser.add_argument(f"--{part}", nargs="*", choices=cases, default=list(cases))
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="of training")
    parser.add_argument("--styles", nargs="+", choices=["eager", "compile"], help="(both)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of steps in each run (0.5)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each contender (2)")
    arguments = parser.parse_args(words)
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be above 0")
    return arguments


def compare(name: str, config: Path, peer: Peer, arguments: argparse.Namespace) -> list[str]:
    batch = CASES["training"][name]["batch"] * peer.layout.ranks
    trial = Trial(str(config), "cpu", arguments.precision, arguments.seconds, batch)
    timers = {style: peer.timer(trial, style) for style in arguments.styles or ["eager", "compile"]}
    timers["explaunch"] = explaunch_timer(trial, peer.layout)
    speeds = median_speeds(f"{name}, {peer.layout}", timers, arguments.repeats)
    peer.ask("forget")
    ours = speeds.pop("explaunch")
    style = max(speeds, key=speeds.__getitem__)
    theirs = f"{speed_text(speeds[style])} ({style})"
    ratio = f"{ours / speeds[style]:.2f}x"
    return [name, str(peer.layout), str(batch), speed_text(ours), theirs, ratio]


def training_rows(arguments: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    with ExitStack() as stack:
        peers = [stack.enter_context(Peer(layout)) for layout in layouts("cpu")]
        for peer in peers:
            peer.ask("share_code_between_layouts")
        for name in arguments.training:
            config = write_config(CASES["training"][name], folder / name)
            for peer in peers:
                yield compare(name, config, peer, arguments)


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.training:
            print_rows(HEADER, training_rows(arguments, Path(folder)))
        if arguments.commands:
            print_rows(COMMAND_HEADER, command_rows(arguments.commands, Path(folder)))
            print(f"{COMMAND_NOTES}\n")
    print(f"- Training: {arguments.precision}, {arguments.repeats} x {arguments.seconds:g} s")
    print(f"- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch', 'torchvision', 'transformers'])}")

"""Times explaunch beside stock PyTorch, in turns, and prints Markdown tables."""

import argparse
import importlib
import sys

from .contenders import PROGRAM, STYLES, Contender, Trial, count_steps, line_up, measure
from .machine import describe_hardware, describe_versions, layouts
from .process import CommandError
from .report import Results, format_results

WORKLOADS = ["mlp", "cnn", "resnet18", "resnet50", "gpt-small", "gpt-10m", "gpt2"]
# `ci/bench SUBJECT ...` calls main(arguments) in the module of that name.
SUBJECTS = [
    "table",
    "wide",
    "hosts",
    "checkpoints",
    "any_ranks",
    "fp8",
    "loading",
    "csv_file",
    "loggers",
    "sweep",
    "update",
    "transforms",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/bench", description=__doc__, epilog=f"Other subjects: {', '.join(SUBJECTS)}"
    )
    parser.add_argument(
        "workloads", nargs="*", default=["mlp", "cnn"], help=f"of {', '.join(WORKLOADS)} (mlp cnn)"
    )
    parser.add_argument("--device", choices=STYLES, default="cpu")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--seconds", type=float, default=3, help="of steps in each run (3)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender (3)")
    parser.add_argument("--batch", type=int, help="samples in a step (each workload's own)")
    parser.add_argument("--styles", nargs="+", help="PyTorch's (all that the device allows)")
    arguments = parser.parse_args()
    arguments.styles = arguments.styles or STYLES[arguments.device]
    for given, known in (
        (arguments.workloads, WORKLOADS),
        (arguments.styles, STYLES[arguments.device]),
    ):
        if unknown := set(given) - set(known):
            parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be above 0")
    return arguments


def run_in_turns(trial: Trial, contenders: list[Contender], repeats: int) -> Results:
    """Every contender runs once in each round, so that a slow spell of the machine hits all."""
    steps = {each.layout: count_steps(trial, each.layout) for each in contenders if not each.style}
    results: Results = {contender: [] for contender in contenders}
    for repeat in range(1, repeats + 1):
        for contender in contenders:
            results[contender].append(measure(trial, contender, steps[contender.layout]))
            print(
                f"{trial.workload} {repeat}/{repeats}: {contender.side}, {contender}: "
                f"{results[contender][-1].samples_per_s:,.2f} samples/s",
                file=sys.stderr,
            )
    return results


def benchmark(arguments: argparse.Namespace) -> str:
    device, precision, seconds = arguments.device, arguments.precision, arguments.seconds
    trials = [
        Trial(name, device, precision, seconds, arguments.batch) for name in arguments.workloads
    ]
    for trial in trials:
        trial.config.stat()  # a missing config is better found now than after the others have run
    packages = ["torch", *(["lightning"] if "lightning" in arguments.styles else [])]
    setting = [
        f"- Settings: {device}, {precision}, {arguments.repeats} x {seconds:g} s"
        + (f", batches of {arguments.batch}" if arguments.batch else ""),
        f"- Hardware: {describe_hardware(device)}",
        f"- Versions: {describe_versions(PROGRAM, packages)}",
    ]
    contenders = line_up(layouts(device), arguments.styles)
    results = {each.workload: run_in_turns(each, contenders, arguments.repeats) for each in trials}
    return "\n".join([format_results(results), "", *setting])


try:
    if len(sys.argv) > 1 and sys.argv[1] in SUBJECTS:
        importlib.import_module(f"{__package__}.{sys.argv[1]}").main(sys.argv[2:])
    else:
        print(benchmark(parse_arguments()))
except (CommandError, FileNotFoundError) as error:
    sys.exit(f"ci/bench: {error}")

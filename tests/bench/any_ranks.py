"""Times `reproducible: any_ranks` and `shard_optimizer` beside the default, in turns."""

import argparse
import dataclasses

from .contenders import STYLES, Contender, Measurement, Trial, count_steps, measure
from .machine import Layout, describe_hardware, layouts
from .report import memory_text, speed, speed_text, table

# Four or more micro-batches in each workload's own batch.
MICRO_BATCH_SIZES = {"mlp": 32, "cnn": 32, "resnet18": 16, "gpt-small": 4, "gpt-10m": 4}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench any_ranks", description=__doc__)
    parser.add_argument(
        "--workloads", nargs="+", choices=MICRO_BATCH_SIZES, default=["cnn", "gpt-small"]
    )
    parser.add_argument("--device", choices=STYLES, default="cpu")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--seconds", type=float, default=1, help="of steps in each run (1)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each setting (2)")
    parser.add_argument("--batch", type=int, help="samples in a step (each workload's own)")
    parser.add_argument("--micro-batch", type=int, help="samples in a pass (4 to 32, by workload)")
    arguments = parser.parse_args(words)
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be above 0")
    return arguments


def compare(trial: Trial, layout: Layout, micro_batch: int, repeats: int) -> list[list[str]]:
    """One row for each setting, with its speed over that of the first."""
    cut = f"trainer.micro_batch_size={micro_batch}"
    settings: dict[str, tuple[str, ...]] = {
        f"micro-batches of {micro_batch}": (cut,),
        "with any_ranks": (cut, "trainer.reproducible=any_ranks"),
    }
    if layout.ranks > 1:
        settings["with shard_optimizer"] = (cut, "trainer.shard_optimizer=true")
    settings["one pass"] = ()
    steps = count_steps(trial, layout)
    results: dict[str, list[Measurement]] = {name: [] for name in settings}
    for _ in range(repeats):
        for name, overrides in settings.items():
            varied = dataclasses.replace(trial, overrides=overrides)
            results[name].append(measure(varied, Contender(layout), steps))
    base = speed(next(iter(results.values())))
    return [
        [
            trial.workload,
            str(layout),
            name,
            speed_text(speed(runs)),
            f"{speed(runs) / base:.2f}x",
            memory_text(runs),
        ]
        for name, runs in results.items()
    ]


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    rows = []
    for name in arguments.workloads:
        trial = Trial(
            name, arguments.device, arguments.precision, arguments.seconds, arguments.batch
        )
        micro_batch = arguments.micro_batch or MICRO_BATCH_SIZES[name]
        for layout in layouts(arguments.device):
            rows += compare(trial, layout, micro_batch, arguments.repeats)
    print(table(["Workload", "Layout", "Setting", "Samples/s", "Ratio", "Peak MiB"], rows))
    print(f"\n{arguments.precision} on {describe_hardware(arguments.device)}")

"""Writes the measurements as Markdown tables."""

import statistics
from collections.abc import Iterable

from .contenders import Contender, Measurement

# The repeats of each contender on one workload.
Results = dict[Contender, list[Measurement]]

NOTES = """\
Speeds are medians over the repeats. The first step is timed from the command's start, outside the
process and without `mpirun`; the summary has each side's quickest start. Host memory is the peak
resident size of the largest process; the summary has each side's fastest one-process run. explaunch
shuffles, logs and holds the config's whole dataset. PyTorch's tuned styles draw from eight batches
of random numbers and log nothing."""


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def print_rows(header: list[str], rows: Iterable[list[str]]) -> None:
    """Prints each row as it comes, so that a failure loses none of those before it."""
    print(table(header, []))
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def median_of(repeats: list[Measurement], field: str) -> float | None:
    values = [getattr(each, field) for each in repeats if getattr(each, field) is not None]
    return statistics.median(values) if values else None


def speed(repeats: list[Measurement]) -> float:
    return statistics.median(each.samples_per_s for each in repeats)


def speed_text(samples_per_s: float) -> str:
    return f"{samples_per_s:,.{0 if samples_per_s >= 100 else 2}f}"


def seconds_text(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.2f}"


def memory_text(repeats: list[Measurement]) -> str:
    gpu = median_of(repeats, "gpu_mib")
    return f"{median_of(repeats, 'host_mib'):,.0f}" + ("" if gpu is None else f" + {gpu:,.0f} GPU")


def fastest(results: Results) -> Contender:
    return max(results, key=lambda contender: speed(results[contender]))


def summary_row(workload: str, results: Results) -> list[str]:
    speeds, bests, starts, memories = [], [], [], []
    for side in "explaunch", "PyTorch":
        own = {each: repeats for each, repeats in results.items() if each.side == side}
        alone = {each: repeats for each, repeats in own.items() if each.layout.ranks == 1}
        best = fastest(own)
        speeds.append(speed(own[best]))
        bests.append(f"{speed_text(speeds[-1])} ({best})")
        first_steps = (median_of(repeats, "first_step_s") for repeats in alone.values())
        starts.append(seconds_text(min(filter(None, first_steps), default=None)))
        memories.append(memory_text(alone[fastest(alone)]))
    ratio = f"{speeds[0] / speeds[1]:.2f}x"
    return [workload, *bests, ratio, " / ".join(starts), " / ".join(memories)]


def detail_row(workload: str, contender: Contender, repeats: list[Measurement]) -> list[str]:
    speeds = [each.samples_per_s for each in repeats]
    return [
        workload,
        f"{contender.side}, {contender}",
        speed_text(speed(repeats)),
        f"{speed_text(min(speeds))} to {speed_text(max(speeds))}",
        seconds_text(median_of(repeats, "first_step_s")),
        memory_text(repeats),
    ]


def format_results(workloads: dict[str, Results]) -> str:
    summary = table(
        [
            "Workload",
            "explaunch, samples/s",
            "PyTorch, samples/s",
            "Ratio",
            "First step, s (explaunch / PyTorch)",
            "Peak MiB (explaunch / PyTorch)",
        ],
        (summary_row(workload, results) for workload, results in workloads.items()),
    )
    details = table(
        ["Workload", "Run", "Samples/s", "Range", "First step, s", "Peak MiB"],
        (
            detail_row(workload, contender, repeats)
            for workload, results in workloads.items()
            for contender, repeats in results.items()
        ),
    )
    return "\n\n".join([summary, details, NOTES])

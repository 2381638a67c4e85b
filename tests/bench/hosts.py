"""Trains on hosts made of network namespaces, a core each, beside DDP over gloo. Needs root."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from hosts import Hosts

from .contenders import PROGRAM, Trial, run_explaunch
from .machine import Layout, count_cores, describe_hardware, describe_versions
from .report import print_rows, speed_text
from .turns import Peer, explaunch_timer, median_speeds

HEADER = [
    *("Workload", "Link", "On the wire", "explaunch, samples/s", "DDP, samples/s", "Ratio"),
    *("All-reduce, ms a step", "Of it beside the backward pass", "Step spent on it"),
]
NOTES = """\
The last three columns come from rank 0's trace (`callbacks=Profiler`): the time with an all-reduce
under way, the part of that in which calls of the step ran, and the part of the step that went to
moving sums or waiting for them. The hosts' cores also do the work of the network. `mlp` has most of
its weights in its first layer, so it has one bucket, which nothing is left to overlap."""
BF16_WIRE = "trainer.wire_precision=bf16"
COMMUNICATION = {"all_reduce", "move_sums", "wait_for_ranks"}


@dataclass(frozen=True)
class HostLayout(Layout):
    mpirun: tuple[str, ...] = ()

    def launch(self, command: list[str], *mpirun_options: str) -> list[str]:
        """mpirun would bind every host's rank to the same first core."""
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
        cpu = f"$(echo {cpus} | cut -d, -f$((OMPI_COMM_WORLD_RANK + 1)))"
        return [*self.mpirun, "sh", "-c", f'exec taskset -c {cpu} "$@"', "sh", *command]


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench hosts", description=__doc__)
    names = ["mlp", "cnn", "gpt-small"]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--hosts", type=int, choices=[2, 4, 8, 16], default=2)
    parser.add_argument(
        "--gbits", type=float, nargs="+", default=[0, 1], help="of each link; 0 is unlimited (0 1)"
    )
    parser.add_argument("--seconds", type=float, default=0.6, help="of steps in each run (0.6)")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each contender (1)")
    arguments = parser.parse_args(words)
    if arguments.repeats < 1 or arguments.seconds <= 0 or min(arguments.gbits) < 0:
        parser.error("--repeats and --seconds must be above 0, and --gbits not below it")
    if arguments.hosts > count_cores():
        parser.error("--hosts: each needs a core")
    return arguments


def lay_out(hosts: Hosts, names: list[str]) -> HostLayout:
    mpirun = [
        *hosts.enter(Path.cwd()),
        *(f"{name}={value}" for name, value in hosts.environment.items()),
        *("mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", str(hosts.agent)),
        *("--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--bind-to", "none"),
        *("--host", ",".join(names)),
        *("env", f"TMPDIR={tempfile.gettempdir()}"),  # where torch.compile keeps its work
    ]
    return HostLayout(len(names), 1, tuple(mpirun))


def limit_links(hosts: Hosts, names: list[str], gbits: float) -> None:
    limit = ["tbf", "rate", f"{gbits}gbit", "burst", "128kb", "latency", "50ms"]
    for name in names:
        queue = limit if gbits else ["pfifo", "limit", "10000"]
        hosts.run("tc", "qdisc", "replace", "dev", f"to-{name}", "root", *queue)


Spans = list[tuple[float, float]]


def covered(spans: Spans) -> float:
    """The time in which at least one of them runs."""
    total, reached = 0.0, float("-inf")
    for begin, end in sorted(spans):
        total += max(end - max(begin, reached), 0)
        reached = max(reached, end)
    return total


def overlap(trial: Trial, layout: Layout, folder: Path) -> list[str]:
    steps = 10
    profiler = f"callbacks.profiler={{_target_: Profiler, wait: {steps}, active: {steps}}}"
    with tempfile.TemporaryDirectory(dir=folder) as run:
        overrides = (*trial.overrides, profiler)
        run_explaunch(dataclasses.replace(trial, overrides=overrides), layout, 2 * steps, Path(run))
        events = json.loads(Path(run, "run/profile.json").read_text())["traceEvents"]
    spans = [(e["name"], e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X"]
    sums = [(begin, end) for name, begin, end in spans if name == "all_reduce"]
    calls = [(begin, end) for name, begin, end in spans if name not in COMMUNICATION]
    stalls = [(begin, end) for name, begin, end in spans if name in COMMUNICATION - {"all_reduce"}]
    both = covered(sums) + covered(calls) - covered(sums + calls)
    return [
        f"{covered(sums) / steps / 1e3:.2f}",
        f"{both / covered(sums):.0%}",
        f"{covered(stalls) / covered(calls + stalls):.0%}",
    ]


def compare(trial: Trial, peer: Peer, wire: str, repeats: int, folder: Path) -> list[str]:
    narrow = wire == "bf16"
    trial = dataclasses.replace(trial, overrides=(BF16_WIRE,) if narrow else ())
    timers = {style: peer.timer(trial, style, bf16_wire=narrow) for style in ("eager", "compile")}
    timers["explaunch"] = explaunch_timer(trial, peer.layout)
    speeds = median_speeds(f"{trial.workload}, {wire} on the wire", timers, repeats)
    ours = speeds.pop("explaunch")
    style = max(speeds, key=speeds.__getitem__)
    return [
        *(wire, speed_text(ours), f"{speed_text(speeds[style])} ({style})"),
        *(f"{ours / speeds[style]:.2f}x", *overlap(trial, peer.layout, folder)),
    ]


def rows(hosts: Hosts, names: list[str], arguments: argparse.Namespace) -> Iterator[list[str]]:
    with Peer(lay_out(hosts, names), f"--master={names[0]}", "--interface=eth0") as peer:
        for workload in arguments.workloads:
            trial = Trial(workload, "cpu", "fp32", arguments.seconds, None)
            for gbits in arguments.gbits:
                limit_links(hosts, names, gbits)
                link = f"{gbits:g} Gbit/s" if gbits else "unlimited"
                for wire in "fp32", "bf16":
                    cells = compare(trial, peer, wire, arguments.repeats, hosts.folder)
                    yield [f"`{workload}`", link, *cells]
            peer.ask("forget")


def main(words: list[str]) -> None:
    arguments = parse_arguments(words)
    names = [f"host{number}" for number in range(arguments.hosts)]
    with tempfile.TemporaryDirectory() as folder:
        try:
            hosts = Hosts(Path(folder), names)
        except pytest.skip.Exception as reason:
            sys.exit(f"ci/bench hosts: {reason}")
        with closing(hosts):
            print_rows(HEADER, rows(hosts, names, arguments))
    print(f"{NOTES}\n\n- Runs: {len(names)} hosts, {arguments.repeats} x {arguments.seconds:g} s")
    print(f"- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch'])}")

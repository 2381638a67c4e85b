"""Times a sweep of mlp.yaml's learning rate beside Hydra's multirun of it in Lightning."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .contenders import PROGRAM, ROOT
from .machine import count_cores, describe_hardware, describe_versions
from .process import observe

PEER = Path(__file__).with_name("sweep_peer.py")
STEPS_PER_EPOCH = 469


def sweep(folder: str, rates: list[str], steps: int) -> list[float]:
    command = [str(PROGRAM), "sweep", str(ROOT / "configs/mlp.yaml"), f"output_dir={folder}"]
    command += [f"optimizer.lr=choice({','.join(rates)})", "sweep.monitor=val/accuracy"]
    command += ["trainer.accelerator=cpu", "trainer.max_epochs=null", f"trainer.max_steps={steps}"]
    observe(command, {})
    record = json.loads(Path(folder, "sweep.json").read_text())
    return [trial["scores"][-1] for trial in record["trials"]]


def multirun(folder: str, rates: list[str], steps: int, processes: int) -> list[float]:
    """Several processes share out the trials and the cores, as a parallel launcher would."""

    def run_share(share: int) -> list[str]:
        command = [sys.executable, str(PEER), "--multirun", f"hydra.sweep.dir={folder}/{share}"]
        command += [f"lr={','.join(rates[share::processes])}", f"steps={steps}"]
        return observe(command, {"OMP_NUM_THREADS": str(count_cores() // processes)}).lines

    with ThreadPoolExecutor(processes) as pool:
        lines = [line for share in pool.map(run_share, range(processes)) for line in share]
    return [float(line.split()[1]) for line in lines if line.startswith("accuracy ")]


def timed(search: Callable[..., list[float]], *arguments: object) -> tuple[float, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        accuracies = search(folder, *arguments)
        return time.perf_counter() - started, accuracies


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="ci/bench sweep", description=__doc__)
    parser.add_argument("--trials", type=int, default=16, help="(16)")
    parser.add_argument("--epochs", type=float, default=1, help="of a trial (1; mlp.yaml has 5)")
    arguments = parser.parse_args(words)
    count, steps = arguments.trials, round(arguments.epochs * STEPS_PER_EPOCH)
    if count < 2 or steps < 1:
        parser.error("give at least 2 trials of a step each")
    rates = [f"{1e-4 * 100 ** (trial / (count - 1)):.6f}" for trial in range(count)]
    results = {"explaunch sweep": timed(sweep, rates, steps)}
    for processes in dict.fromkeys([1, min(count, count_cores())]):
        name = f"Hydra and Lightning, {processes} at a time"
        results[name] = timed(multirun, rates, steps, processes)
    print("| Search | Seconds | Times as long | Trials | Best accuracy |\n|---|--:|--:|--:|--:|")
    for name, (seconds, accuracies) in results.items():
        ratio = seconds / results["explaunch sweep"][0]
        print(
            f"| {name} | {seconds:.1f} | {ratio:.1f} | {len(accuracies)} | {max(accuracies):.4f} |"
        )
    print(f"\n- Settings: {count} trials of {steps} steps, from the command to its exit")
    print(f"- Hardware: {describe_hardware('cpu')}")
    print(f"- Versions: {describe_versions(PROGRAM, ['torch', 'lightning', 'hydra-core'])}")

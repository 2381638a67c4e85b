"""Feeds W&B's client for explaunch's WandbLogger: wandb_bridge.py SHARE_OF_A_CORE.

Writes a line of JSON once wandb is imported, and then one for each that it reads.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time

TYPE_CHECKING = False  # importing typing would cost training more than the rest of this start
if TYPE_CHECKING:
    from typing import Any, TextIO

STEP = "trainer/global_step"
FAILED, STOPPED = 1, 75
ORPHAN_SECONDS = 10

# Left alone, the client would record this script's command, output, packages and git state, and
# poll the machine.
SETTINGS = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "save_code": False,
    "silent": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class Pacer:
    """An import hook that rests between modules, until explaunch writes or goes away.

    A low priority would do the same, but could not be raised again when the job has to end.
    """

    def __init__(self, share: float) -> None:
        self.share = share
        self.started = time.monotonic() - time.process_time() / share

    def find_spec(self, *_: object) -> None:
        owed = time.process_time() / self.share - (time.monotonic() - self.started)
        waiting = select.poll()
        waiting.register(sys.stdin, select.POLLIN)
        if any(events & select.POLLHUP for _, events in waiting.poll(max(owed, 0) * 1000)):
            os._exit(FAILED)


def import_wandb(share: float) -> Any:
    # Later the client would import pandas, for seconds, only to see that no value is a DataFrame.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    pacer: Any = Pacer(share)
    sys.meta_path.insert(0, pacer)
    try:
        import wandb
    finally:
        sys.meta_path.remove(pacer)
    return wandb


class Bridge:
    def __init__(self, wandb: Any) -> None:
        self.wandb = wandb
        self.run: Any = None

    def open(self, run: dict[str, Any], launch: dict[str, Any]) -> dict[str, Any]:
        os.makedirs(run["dir"], exist_ok=True)
        self.run = self.wandb.init(**run, resume="allow", settings=SETTINGS)
        # W&B's own step cannot go back, as ours does after a resume.
        self.run.define_metric(STEP)
        self.run.define_metric("*", step_metric=STEP)
        self.run.summary.update({"launch": launch})
        return {"url": self.run.url}

    def write(self, rows: list[dict[str, float | None]]) -> dict[str, Any]:
        for row in rows:
            self.run.log({k: float("nan") if value is None else value for k, value in row.items()})
        return {}

    def close(self, exit_code: int) -> dict[str, Any]:
        run, self.run = self.run, None
        if exit_code == STOPPED:
            run.mark_preempting()
        run.finish(exit_code=exit_code)
        return {}


def describe(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "wandb":
        return f"{sys.executable} has no wandb: install it there, or set `python` to one that has"
    text = f"{type(error).__name__}: {error}"
    for name, value in os.environ.items():
        if name.startswith("WANDB_") and name.endswith(("_KEY", "_URL", "_PROXY")) and value:
            text = text.replace(value.strip(), f"${name}")
    return " ".join(text.split())[:1000]


def serve(replies: TextIO) -> None:
    bridge = Bridge(import_wandb(float(sys.argv[1])))
    print("{}", file=replies, flush=True)
    try:
        for line in sys.stdin.buffer:
            if line.strip():
                request = json.loads(line)
                reply = getattr(bridge, request.pop("call"))(**request)
                print(json.dumps(reply), file=replies, flush=True)
    except (BrokenPipeError, json.JSONDecodeError):
        pass  # explaunch was killed in the middle of a request
    if bridge.run:
        signal.alarm(ORPHAN_SECONDS)
        bridge.close(FAILED)


def main() -> None:
    # Slurm signals every process of a job, and it is for explaunch to say how the run ends.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            serve(replies)
        except Exception as error:
            lasting = (
                isinstance(error, (ImportError, ValueError)) or "Usage" in type(error).__name__
            )
            print(json.dumps({"error": describe(error), "lasting": lasting}), file=replies)


if __name__ == "__main__":
    main()

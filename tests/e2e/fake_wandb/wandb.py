"""Stands in for W&B's client, and notes each call in calls.jsonl in the run's `dir`."""

import json
import os
import time
from typing import Any


class Run:
    url = None

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, "calls.jsonl")
        self.summary = self

    def note(self, call: str, value: object) -> None:
        with open(self.path, "a") as file:
            print(json.dumps([call, value]), file=file)
        if os.environ.get("WANDB_HANGS_IN") == call:
            time.sleep(100)
        if os.environ.get("WANDB_FAILS_IN") == call:
            raise RuntimeError(f"the key {os.environ.get('WANDB_API_KEY')} is wrong")

    def define_metric(self, name: str, **options: str) -> None:
        self.note("define_metric", [name, options])

    def update(self, values: dict[str, Any]) -> None:
        self.note("summary", values)

    def log(self, values: dict[str, float]) -> None:
        print("what the client prints is no reply")
        self.note("log", values)

    def mark_preempting(self) -> None:
        self.note("mark_preempting", None)

    def finish(self, exit_code: int) -> None:
        self.note("finish", exit_code)


def init(**options: Any) -> Run:
    run = Run(options["dir"])
    run.note("init", options | {"process": os.getpid()})
    return run

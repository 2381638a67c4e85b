"""No scheduler of PyTorch is missing, and cases/schedulers.yaml runs each for 200 steps."""

from torch.optim import lr_scheduler

from .catalogue import CASES
from .program import explaunch


def test_every_scheduler_runs_200_steps_with_its_defaults() -> None:
    listed = explaunch("help").partition("\nscheduler:\n")[2].partition("\n\n")[0]
    names = {line.split()[0] for line in listed.splitlines()}
    assert names == {*lr_scheduler.__all__, "SWALR"} - {"LRScheduler"}
    outermost = set()
    for name, case in CASES.items():
        if name.startswith("schedulers."):
            assert case.settings["trainer"]["max_steps"] == 200
            schedule = case.settings["lr_scheduler"]
            if name.endswith("_defaults"):
                outermost.add(schedule if isinstance(schedule, str) else schedule["_target_"])
    assert outermost == names

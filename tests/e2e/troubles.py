"""Overrides that make chosen ranks slow or stuck, through tests/plugins/troubles.c."""

from pathlib import Path

from harness import PROGRAM, ROOT, compile_plugin

QUIET = ("trainer.log_every_n_steps=100", "datamodule.val=null")


def build_library(name: str, folder: Path, include: Path = PROGRAM.parent / "include") -> Path:
    source = ROOT / "tests" / "plugins" / f"{name}.c"
    return compile_plugin(source, folder / f"{name}.so", include)


def troubled_data(**seconds_by_rank: list[float]) -> str:
    options = "".join(f", {name}: {values}" for name, values in seconds_by_rank.items())
    return f"datamodule.train.dataset={{_target_: Troubled{options}}}"


def slow_steps(*seconds_by_rank: object, from_step: int = 1) -> str:
    """The learning rate stays constant, so the result is that of a run without it."""
    works = ", ".join(map(str, seconds_by_rank))
    return f"lr_scheduler={{_target_: Laboured, from_step: {from_step}, works: [{works}]}}"


def steps(count: int) -> tuple[str, str]:
    return "trainer.max_epochs=null", f"trainer.max_steps={count}"

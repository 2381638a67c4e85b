"""Every optimizer that the program lists has a case with its defaults, and one with other options.
test_cases.py runs them."""

import re

from .catalogue import CASES
from .comparison import OPTIMIZER_BOUND
from .program import explaunch


def test_every_optimizer_has_both_cases() -> None:
    listed = explaunch("help").split("\noptimizer:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\S+)", listed, re.MULTILINE)
    assert {"AdamW", "LBFGS"} <= set(names)
    for name in names:
        for kind in "defaults", "options":
            case = CASES[f"optimizers.{name.lower()}_{kind}"]
            assert f"'{name}'" in repr(case.settings["optimizer"])
            assert case.weight_bound == OPTIMIZER_BOUND

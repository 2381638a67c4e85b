"""Trains a config for 20 unshuffled steps in explaunch and in PyTorch, and prints the gaps."""

import argparse
import sys
import tempfile
from pathlib import Path

from .comparison import compare
from .program import ProgramError, resolve


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/parity", description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument(
        "overrides", nargs="*", help="key=value, such as trainer.devices=3 or trainer.max_steps=5"
    )
    arguments = parser.parse_args()
    overrides = ["trainer.max_steps=20", "trainer.log_every_n_steps=1", *arguments.overrides]
    try:
        with tempfile.TemporaryDirectory() as folder:
            comparison = compare(resolve(arguments.config, overrides), Path(folder))
    except (ProgramError, NotImplementedError) as error:
        print(error, file=sys.stderr)
        return 2
    print(comparison)
    return 0 if comparison.matches else 1


sys.exit(main())

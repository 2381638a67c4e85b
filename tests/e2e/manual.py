"""Reads the manual's pages: their code blocks, links and headings."""

import re
from pathlib import Path

import pytest
from harness import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DECIMAL = r"\d+\.\d+"


def blocks(page: Path, *languages: str) -> list[tuple[str, str]]:
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in languages]


def pages_with(*languages: str) -> list[object]:
    return [pytest.param(page, id=page.stem) for page in PAGES if blocks(page, *languages)]


def file_name(block: str) -> str | None:
    """A block that is a whole file starts with its name, in a comment."""
    match = re.match(r"(?:#|//) (\S+\.\w+)\n", block)
    return match[1] if match else None


def commands(block: str) -> list[str]:
    return block.replace("\\\n", " ").splitlines()


def transcript(block: str) -> list[tuple[str, str]]:
    """Each command of a console block, with what it is shown to print."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def assert_shows(shown: str, printed: str) -> None:
    """`...` stands for any text. Whole numbers must agree, and others up to training's rounding."""
    pattern, numbers = "", []
    for part in re.split(rf"(^\.\.\.\n|\.\.\.|{DECIMAL})", shown, flags=re.MULTILINE):
        if re.fullmatch(DECIMAL, part):
            pattern += f"({DECIMAL})"
            numbers.append(float(part))
        else:
            pattern += {"...\n": r"(?:.*\n)*?", "...": ".*"}.get(part, re.escape(part))
    match = re.fullmatch(pattern, printed)
    assert match, f"the page shows\n{shown}\nbut the command prints\n{printed}"
    assert [float(number) for number in match.groups()] == pytest.approx(numbers, rel=0.03)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> set[str]:
    return set(re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))

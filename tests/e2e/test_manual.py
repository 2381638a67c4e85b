"""The manual is true: its commands run, its configs are accepted, and its links lead somewhere."""

import gzip
import itertools
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import PROGRAM, ROOT
from manual import (
    PAGES,
    anchors,
    assert_shows,
    blocks,
    commands,
    file_name,
    links,
    pages_with,
    transcript,
)
from pictures import make_folder
from samples import CONFIG, save_idx

FASHION = Path("/usr/share/datasets/fashion-mnist")
RUN_ELSEWHERE = (
    "ci/",  # by .ci/run, which runs this test, or as benchmarks
    "sudo apt ",  # ci/package unpacks it instead
    "hf download ",  # in tests/parity/test_pretrained.py
    "srun ",  # in test_slurm.py
    "sbatch ",
    "qsub ",  # in test_requeue.py
)


@pytest.fixture(scope="module")
def little_fashion(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fashion")
    for path in FASHION.glob("*.gz"):
        start, shape = (16, (28, 28)) if "images" in path.name else (8, ())
        with gzip.open(path) as file:
            content = file.read(start + 256 * int(np.prod(shape)))[start:]
        save_idx(folder / path.name, np.frombuffer(content, np.uint8).reshape(-1, *shape))
    return folder


def add_readers_files(workspace, text):
    root = workspace.path
    workspace.edit("batch_size: 8", "batch_size: 16")
    np.save(root / "images.npy", np.zeros((2, 1, 28, 28), np.uint8))
    (root / "book.txt").write_text("The quick brown fox jumps over the lazy dog.\n" * 40)
    make_folder(root / "photos", "ab", each=5, suffix="jpg")
    make_folder(root / "new-photos", "c", each=2)
    if "--local-dir resnet18" in text:
        untrained = (
            "trainer.max_steps=0",
            "datamodule.train.dataset.size=2",
            "model.stem=imagenet",
        )
        workspace.train(*untrained, config="configs/resnet18.yaml").folder.rename(root / "resnet18")


@pytest.fixture
def checkout(workspace, page, little_fashion):
    """Looks like a built checkout, with the files that the pages expect a reader to have."""
    root = workspace.path
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("runs", "*.so"))
    (root / "build").symlink_to(PROGRAM.parent)
    add_readers_files(workspace, page.read_text())
    if not blocks(page, "console"):  # then no figure depends on the data
        cuts = {
            str(FASHION): str(little_fashion),
            "length: 128": "length: 8",
            "size: 224": "size: 32",
        }
        for path, (old, new) in itertools.product(root.rglob("*.yaml"), cuts.items()):
            path.write_text(path.read_text().replace(old, new))
    for _, block in blocks(page, "yaml", "c"):
        if name := file_name(block):
            (root / name).write_text(block)
    return workspace


def run_script(workspace, script):
    environment = {
        "HOME": str(workspace.path),
        "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    return workspace.start_command(["bash", "-exc", script], environment).wait(600)


@pytest.mark.parametrize("page", pages_with("sh", "console"))
def test_commands_run_and_print_what_is_shown(checkout, page):
    for language, block in blocks(page, "sh", "console"):
        if language == "sh":
            for path in re.findall(r"(?<![\w/])(?:ci|configs)/[\w/.-]+", block):
                assert (ROOT / path).exists(), path
            lines = [line for line in commands(block) if not line.startswith(RUN_ELSEWHERE)]
            run_script(checkout, "\n".join(lines)).succeeded()
            continue
        for command, shown in transcript(block):
            assert_shows(shown, run_script(checkout, command).succeeded().stdout)


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_configs_are_accepted(checkout, page):
    for _, block in blocks(page, "yaml"):
        given = yaml.safe_load(block)
        rest = {key: value for key, value in yaml.safe_load(CONFIG).items() if key not in given}
        if "defaults" in given:
            rest = {key: rest[key] for key in ("task", "trainer")}
        (checkout.path / "configs/shown.yaml").write_text(block + (yaml.dump(rest) if rest else ""))
        checkout.run("config", "configs/shown.yaml").succeeded()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_readme_lists_every_page():
    pages = {str(page.relative_to(ROOT)) for page in PAGES} - {"README.md"}
    assert pages <= links(ROOT / "README.md")


def test_components_page_is_that_of_the_option_tables(workspace):
    page = (ROOT / "docs/components.md").read_text()
    remedy = "run `build/explaunch help --markdown > docs/components.md`"
    assert page == workspace.run("help", "--markdown").succeeded().stdout, remedy

"""`cmake --install`, used as a stranger would: from a tree that has moved, outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import harness
import pytest
from harness import PROGRAM, ROOT, TIMEOUT

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
BRIEF = ("trainer.max_epochs=null", "trainer.max_steps=2", "datamodule.val=null")


def output(*command, **options):
    return subprocess.check_output(command, text=True, timeout=TIMEOUT, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", PROGRAM.parent, "--prefix", folder / "first prefix")
    return (folder / "first prefix").rename(folder / "a prefix")


@pytest.fixture(autouse=True)
def use_installed_program(prefix, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", prefix / "bin/explaunch")
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")


@pytest.fixture
def configs(prefix):
    return prefix / "share/explaunch/configs"


@pytest.fixture(scope="module")
def commands():
    """Each command of `explaunch --help`, with the flags that the program names for it."""
    flags = {}
    for name, usage in re.findall(r"^  explaunch ([-a-z]+)(.*)", output(PROGRAM, "--help"), re.M):
        topic = subprocess.run([PROGRAM, "help", name], capture_output=True, text=True).stdout
        listed = re.findall(r"^  (--\S+)", topic, re.M) + re.findall(r"--[-a-z]+", usage)
        flags.setdefault(name, set()).update(listed)
    assert "--top-k" in flags["generate"]
    return flags


def test_example_with_its_data_trains_on_workers_of_its_own(workspace, configs):
    run = workspace.train(
        "trainer.devices=2", "trainer.max_epochs=10", config=configs / "table.yaml"
    )
    assert run.hparams["world_size"] == 2
    assert run.column("val/r2")[-1] > 0.5


def test_composed_example_trains_under_mpirun(workspace, configs):
    run = workspace.train("optimizer=sgd", *BRIEF, config=configs / "fashion.yaml", ranks=2)
    assert (run.hparams["world_size"], run.hparams["optimizer._target_"]) == (2, "SGD")


@pytest.mark.unsanitized("each module also calls MPI, through the wrapper that hides its leaks")
def test_modules_find_every_function_that_they_call(prefix):
    """Without a GPU nothing else loads the CUDA module."""
    folder = prefix / "libexec/explaunch"
    exported = set(output("nm", "-D", "--defined-only", "-j", folder / "explaunch").split())
    modules = list(folder.glob("*.so"))
    assert modules
    for module in modules:
        report = output("ldd", "-r", module, stderr=subprocess.STDOUT)
        assert "not found" not in report
        assert set(re.findall(r"undefined symbol: (\w+)", report)) <= exported


def test_batch_script_finds_the_program(workspace, configs):
    env = {"SLURM_JOB_ID": "1", "EXPLAUNCH": ""}
    job = workspace.start_command([configs / "slurm-mpirun.sh", "--version"], env=env)
    assert job.wait().succeeded().stdout == output(PROGRAM, "--version")


def test_workers_start_on_a_machine_with_mpirun_elsewhere(workspace, prefix, monkeypatch):
    program = (prefix / "bin/explaunch").read_bytes()
    changed, count = re.subn(rb"/bin/mpiexec", b"/bin/missing", program)
    assert count
    copy = workspace.path / "explaunch"
    copy.write_bytes(changed)
    copy.chmod(0o755)
    monkeypatch.setattr(harness, "PROGRAM", copy)
    assert workspace.train("trainer.devices=2").hparams["world_size"] == 2


def test_no_text_names_the_prefix_or_the_checkout(prefix):
    places = [b"first prefix", bytes(PROGRAM.parent), bytes(ROOT / "configs")]
    for path in prefix.rglob("*"):
        if path.is_file() and not (content := path.read_bytes()).startswith(b"\x7fELF"):
            assert not [place for place in places if place in content], path


def test_libraries_are_never_sought_in_the_working_directory(prefix):
    for binary in PROGRAM, prefix / "bin/explaunch", *prefix.glob("libexec/explaunch/*.so"):
        for path in re.findall(r"PATH\).*\[(.*)\]", output("readelf", "--dynamic", binary)):
            assert all(folder.startswith(("/", "$ORIGIN")) for folder in path.split(":")), binary


def test_links_of_the_manual_hold(prefix):
    manual = prefix / "share/doc/explaunch"
    assert "Apache License" in (manual / "LICENSE").read_text()
    for page in [manual / "README.md", *manual.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link} is not installed"


def build_with_pkg_config(prefix, folder):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")}
    flags = shlex.split(output("pkg-config", "--cflags", "--libs", "explaunch", env=env))
    output("cc", "-shared", "-fPIC", "autoencoder.c", "-o", "autoencoder.so", *flags, cwd=folder)


def build_with_cmake(prefix, folder):
    output("cmake", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", folder)


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_plugin_builds_and_trains(workspace, prefix, build):
    example = prefix / "share/explaunch/examples/autoencoder"
    shutil.copytree(example, workspace.path, dirs_exist_ok=True)
    build(prefix, workspace.path)
    assert workspace.train(*BRIEF, config="autoencoder.yaml").column("train/loss", "step") == [2]


@pytest.mark.skipif(not shutil.which("man"), reason="man is not installed")
def test_man_page_renders_and_has_the_programs_commands_and_flags(prefix, commands):
    shown = subprocess.run(
        ["man", "--warnings=w", "-E", "ascii", "-M", prefix / "share/man", "explaunch"],
        capture_output=True,
        text=True,
        env=os.environ | {"MANWIDTH": "80"},
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    assert output(PROGRAM, "--version").strip() in shown.stdout
    sections = re.findall(r"^   explaunch (\S+).*\n((?:(?: {5}.*)?\n)*)", shown.stdout, re.M)
    flags = {name: set(re.findall(r"^ +(--[-a-z]+)", text, re.M)) for name, text in sections}
    assert flags == commands


@pytest.fixture
def complete(workspace, prefix):
    """What a real shell offers for the last word of a line."""
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")

    def offers(line):
        script = prefix / "share/bash-completion/completions/explaunch"
        # Escape and * inserts every completion; Ctrl-A then makes a command that prints the line.
        keys = f". {BASH_COMPLETION}; . '{script}'\nexplaunch {line}\033*\001printf '%s\\n' \n"
        env = os.environ | {"HISTFILE": "", "INPUTRC": "/dev/null", "TERM": "dumb"}
        options = {"env": env, "cwd": workspace.path, "start_new_session": True}
        words = output("bash", "--norc", "-i", input=keys, **options).splitlines()
        return set(words[len(shlex.split(f"{line}x")) :])

    return offers


def test_completion_has_the_programs_commands_and_flags(complete, commands):
    assert complete("") == {*commands, "--help", "config.yaml"}
    for name, flags in commands.items():
        if flags:
            assert complete(f"{name} config.yaml --") == {*flags, "--help"}
    assert complete("eval config.yaml --split ") == {"val", "test"}
    assert complete("help Ada") >= {"Adam", "AdamW", "AdaptiveAvgPool2d"}
    assert complete("help trai") == {"trainer"}


def test_completion_of_overrides(complete, configs):
    fashion = str(configs / "fashion.yaml").replace(" ", "\\ ")
    assert complete(f"{fashion} trai") == {"trainer=", "trainer."}
    assert complete(f"{fashion} model.layers.1.out") == {"model.layers.1.out_features="}
    assert complete(f"check {fashion} --ranks 2 lr_scheduler.T") == {"lr_scheduler.T_max="}
    assert complete(f"{fashion} optimizer=sgd optimizer.mom") == {"optimizer.momentum="}
    assert complete(f"{fashion} trainer.precision=b") == {"trainer.precision=bf16"}
    assert complete(f"{fashion} +search=") == {"+search=adamw"}
    assert complete(f"{fashion} weights=train_x") == {"weights=train_x.npy"}


def test_completion_of_runs(workspace, complete):
    workspace.launch().succeeded()
    assert {word.rstrip("/") for word in complete("eval runs/config/l")} == {"runs/config/latest"}
    assert complete("eval runs/config/latest datamodule.val.batch_sa") == {
        "datamodule.val.batch_sampler=",
        "datamodule.val.batch_sampler.",
    }
    assert complete("predict runs/config/latest val_x") == {"val_x.npy"}


def test_completion_runs_nothing_from_a_config_and_needs_no_whole_one(workspace, complete):
    workspace.config.write_text(
        "plugins: [absent.so]\nseed: ???\ncallbacks: {$(touch ran): null, stop: EarlyStopping}\n"
    )
    assert complete("config.yaml callbacks.") == {"callbacks.stop=", "callbacks.stop."}
    assert complete("config.yaml callbacks.stop.pat") == {"callbacks.stop.patience="}
    assert not (workspace.path / "ran").exists()

"""`explaunch check`: every problem at once, no run, and an estimate that real runs bear out."""

import os
import re
import resource
from pathlib import Path

import numpy as np
import pictures
import pytest
from harness import ENDLESS, ERROR_PREFIX, Run, wait_until
from samples import layers, linear, make_split


def check(workspace, *arguments, **options):
    before = sorted(workspace.path.rglob("*"))
    result = workspace.run("check", "config.yaml", *arguments, **options)
    assert sorted(workspace.path.rglob("*")) == before
    return result


def assert_problems(result, *phrases):
    """Each phrase is in a message of its own, and there is no other."""
    assert result.status == 2
    *messages, count = result.stderr.split(ERROR_PREFIX)[1:]
    assert count.startswith(f"{len(phrases)} problems"), result.stderr
    for phrase in phrases:
        assert sum(phrase in message for message in messages) == 1, result.stderr


def mebibytes(result, label):
    return int(re.search(rf"{label}\D*([\d,]+) MiB", result.stdout)[1].replace(",", ""))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_sound_config_gets_a_summary(workspace, ranks):
    result = check(workspace, ranks=ranks).succeeded()
    assert re.search(r"total +113\n", result.stdout)
    assert f"for 10 steps. Ranks: {ranks}" in result.stdout
    assert result.stdout.count("No problem found") == 1


def test_config_errors_in_many_places(workspace):
    first = workspace.edit("out_features: 11", "out_featurs: 11")
    workspace.edit("- ReLU", "- Relu6")
    workspace.edit("lr: 0.1", "lr: -0.1\n  momentum: fast")
    (workspace.path / "val_y.npy").unlink()
    result = check(
        workspace,
        "sed=3",
        "trainer.precision=fp7",
        "lr_scheduler={_target_: StepLR, step_size: 3}",
        "output_dir=train_x.npy/run",
    )
    assert_problems(
        result,
        f"config.yaml:{first}: model.layers.0: Linear has no option 'out_featurs'",
        "no layer 'Relu6'",
        "optimizer.lr: -0.1 is out of range",
        "optimizer.momentum: expected a number",
        "did you mean 'seed'",
        "trainer.precision",
        "could count steps or epochs",
        "val_y.npy",
        "train_x.npy is not a folder",
    )


def test_problems_that_only_the_model_and_the_data_show(workspace):
    make_split(workspace.path, "val", 9, shape=(5,))
    np.save(workspace.path / "x.npy", np.zeros((2, 6), np.float32))
    np.save(workspace.path / "y.npy", np.array([0, 7]))
    result = check(
        workspace,
        "datamodule.test={dataset: {_target_: TensorDataset, inputs: x.npy, targets: y.npy}}",
        "freeze=body.*",
        "init={_target_: eye_, params: 0.bias}",
        "weights=absent.safetensors",
        "lr_scheduler=ReduceLROnPlateau",  # blameless, though its validation data is at fault
    )
    assert_problems(result, "'body.*'", "eye_", "absent.safetensors", "shape [5]", "/y.npy")


def test_data_is_checked_without_a_model(workspace):
    for name in "train_x.npy", "val_x.npy":
        (workspace.path / name).write_text("text")
    assert_problems(check(workspace), "train_x.npy", "val_x.npy")
    assert_problems(check(workspace, "model=null"), "needs 'model'", "train_x.npy", "val_x.npy")


def test_a_shape_error_hides_no_missing_file(workspace):
    (workspace.path / "val_x.npy").unlink()
    assert_problems(check(workspace, "model.layers.0.in_features=7"), "in_features", "val_x.npy")


def test_every_bad_image_is_named(workspace):
    workspace.config.write_text(pictures.CONFIG)
    paths = pictures.make_folder(workspace.path / "train", each=20)
    paths[1].write_bytes(paths[1].read_bytes()[:-40])
    paths[2].write_bytes(b"")
    paths[-1].write_text("<html>")
    assert_problems(check(workspace, "seed=x"), "seed", *(str(paths[i]) for i in (1, 2, -1)))
    for path in paths[1:]:
        path.write_bytes(b"")
    assert "has 9 more bad samples" in check(workspace).stderr


def test_ranks(workspace):
    check(workspace, "--ranks", 8).succeeded()
    check(workspace, "--ranks", 9).failed("cannot be split over 9 ranks")
    check(workspace, "trainer.devices=9").failed("cannot be split over 9 ranks")
    check(workspace, "--ranks=0").failed("--ranks")


def test_a_gpu_job_is_planned_without_a_gpu(workspace):
    make_split(workspace.path, "train", 4096)
    job = layers(linear(65536), "Tanh"), "datamodule.train.batch_size=4096"
    job += ("trainer.accelerator=cuda", "--memory", 2)
    alone = check(workspace, *job).failed("each rank needs", "but has 2.0 GiB", "micro_batch_size")
    shared = check(workspace, *job, "--ranks", 8).succeeded()
    assert mebibytes(alone, "activations") >= 1024
    assert mebibytes(alone, "activations") == pytest.approx(
        8 * mebibytes(shared, "activations"), rel=0.05
    )
    assert "not been measured on a GPU" in shared.stdout


def test_a_model_that_fits_neither_memory_nor_disk(workspace):
    result = check(workspace, layers(linear(10**7), linear(10**7)))
    assert_problems(result, "each rank needs", "of disk space")


def test_an_existing_run_folder(workspace):
    folder = f"output_dir={workspace.train().folder}"
    assert "already finished" in check(workspace, folder).succeeded().stdout
    check(workspace, folder, "trainer.max_epochs=3").succeeded()
    check(workspace, folder, "seed=1").failed("holds another experiment", "seed")
    check(workspace, "resume=absent").failed("absent")


def test_a_limit_on_file_size(workspace):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    check(workspace, layers(linear(1000)), preexec_fn=limit).failed("ulimit -f")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder(workspace):
    (workspace.path / "locked").mkdir(mode=0o555)
    check(workspace, "output_dir=locked/run").failed("cannot write to", "locked")


IMAGES = "datamodule={train: {dataset: {_target_: FakeData, size: 4000, image_size: [3, 32, 32]}}}"
TOKENS = (
    "datamodule={train: {dataset: {_target_: FakeTokens, sequence_length: 128, vocab_size: 99}}}"
)
MODELS = {
    "mlp": (layers(linear(2048), "ReLU", linear(2048)), "optimizer=AdamW"),
    "resnet": (IMAGES, "model={_target_: ResNet, depth: 18}", "datamodule.train.batch_size=32"),
    "gpt": (
        TOKENS,
        "task=LanguageModeling",
        "model={_target_: GPT2, vocab_size: 9000, n_embd: 128, n_head: 4, n_layer: 2}",
        "datamodule.train.batch_size=8",
        "optimizer=AdamW",
    ),
}


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize(("model", "ranks"), [("mlp", 1), ("resnet", 1), ("gpt", 1), ("gpt", 2)])
@pytest.mark.unsanitized("a process takes more memory")
def test_estimate_is_within_a_tenth_of_the_peak(workspace, model, ranks):
    settings = (*MODELS[model], "optimizer.lr=1e-4", *ENDLESS, "trainer.accelerator=cpu")
    threads = {"OMP_NUM_THREADS": str(2 // ranks)}
    result = check(workspace, *settings, "--ranks", ranks, env=threads).succeeded()
    job = workspace.start_training(*settings, "output_dir=run", ranks=ranks, env=threads)
    # At the first row another rank may not yet have touched its optimizer's state.
    Run(workspace.path / "run").wait_for_training(rows=3)
    peak = peak_mebibytes(job.process_of_rank(1) if ranks > 1 else job.process.pid)
    print(result.stdout, peak)
    assert mebibytes(result, "Memory of each rank") == pytest.approx(peak, rel=0.1)


@pytest.mark.unsanitized("a process takes more memory")
def test_estimate_of_a_rank_that_saves(workspace):
    settings = (*MODELS["resnet"], "optimizer.momentum=0.9", "optimizer.lr=1e-4", *ENDLESS)
    settings += ("trainer.accelerator=cpu", "trainer.checkpoint_every_n_steps=2", "output_dir=run")
    result = check(workspace, *settings).succeeded()
    job = workspace.start_training(*settings)
    wait_until(lambda: any(workspace.path.glob("run/checkpoints/step-*.safetensors")))
    estimate = mebibytes(result, "Memory of each rank") + mebibytes(result, "Rank 0 takes")
    print(result.stdout, peak_mebibytes(job.process.pid))
    assert estimate == pytest.approx(peak_mebibytes(job.process.pid), rel=0.1)

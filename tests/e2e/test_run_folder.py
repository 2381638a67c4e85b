"""What a run leaves behind, and which folder a command may use."""

import json
import resource
import shutil

import numpy as np
import pytest
import yaml
from harness import ENDLESS, Run
from samples import layers, linear


@pytest.mark.parametrize("ranks", [1, 3])
def test_files_and_console_are_written_once(training, ranks):
    result = training.launch("trainer.log_every_n_steps=4", ranks=ranks).succeeded()
    (folder,) = training.run_folders()
    run = Run(folder)
    assert (training.path / "runs/config/latest").resolve() == folder
    expected = {"config.yaml", "hparams.json", "metrics.jsonl", "train.log", "model.safetensors"}
    assert expected <= run.files().keys()
    assert not list(folder.rglob("*.partial"))
    assert (folder / "train.log").read_text() == result.stdout
    assert result.stdout.count("Finished") == result.stdout.count("parameters") == 1

    assert run.column("train/loss", "step") == [4, 8, 10]
    assert run.column("train/loss", "samples") == [32, 61, 74]
    assert run.column("train/loss", "epoch") == [0, 1, 1]
    assert run.column("train/lr") == [0.1] * 3
    assert min(run.column("perf/samples_per_s")) > 0
    assert run.column("val/accuracy", "step") == [5, 10]
    assert run.column("time") == sorted(run.column("time"))

    hparams = run.hparams
    assert hparams["model/params_total"] == hparams["model/params_trainable"] == 7 * 11 + 12 * 3
    assert hparams["model/params_not_trainable"] == 0
    assert hparams["optimizer.lr"] == 0.1
    assert hparams["world_size"] == len(hparams["devices"]) == ranks
    assert len(hparams["hosts"]) == 1
    assert {"versions/explaunch", "versions/mpi"} <= hparams.keys()
    shapes = {name: value.shape for name, value in run.weights.items()}
    assert shapes == {"0.weight": (11, 6), "0.bias": (11,), "2.weight": (3, 11), "2.bias": (3,)}


def test_training_rows_are_means_since_the_previous_row(training):
    losses = training.train().column("train/loss")
    means = training.train("trainer.log_every_n_steps=5").column("train/loss")
    expected = np.average(np.reshape(losses, (2, 5)), axis=1, weights=[8, 8, 8, 8, 5])
    assert means == pytest.approx(expected)


def test_validation_period_and_step_limit(training):
    run = training.train("trainer.val_every_n_steps=3", "trainer.max_steps=7")
    assert run.column("val/loss", "step") == [3, 6, 7]


def test_saved_config_runs_again_from_anywhere(training):
    first = training.train("seed=5", "optimizer=AdamW", "lr_scheduler=CosineAnnealingLR")
    saved = first.folder / "config.yaml"
    assert yaml.safe_load(saved.read_text())["optimizer"]["weight_decay"] == 0.01
    training.path /= "elsewhere"
    training.path.mkdir()
    assert "already finished" in training.launch(config=saved).succeeded().stdout
    second = training.train(config=saved)
    assert second.files()["model.safetensors"] == first.files()["model.safetensors"]


def test_saved_config_of_a_moved_run_does_not_start_again_in_the_old_place(workspace):
    old = workspace.train().folder
    moved = old.rename(workspace.path / "moved")
    workspace.launch(config=moved / "config.yaml").failed(f"add output_dir={moved}")
    result = workspace.launch(f"output_dir={moved}", config=moved / "config.yaml")
    assert "already finished" in result.succeeded().stdout and not old.exists()


def test_finished_run_is_left_alone(training):
    training.launch().succeeded()
    (folder,) = training.run_folders()
    before = Run(folder).files()
    result = training.launch("trainer.log_every_n_steps=7", "seed=0", ranks=2).succeeded()
    assert result.stdout.count("already finished") == 1
    assert training.run_folders() == [folder]
    assert Run(folder).files() == before


def test_resume_false_starts_a_new_folder(training):
    training.launch().succeeded()
    (first,) = training.run_folders()
    before = Run(first).files()
    training.launch("resume=false").succeeded()
    (second,) = set(training.run_folders()) - {first}
    assert Run(first).files() == before
    assert Run(second).files()["model.safetensors"] == before["model.safetensors"]
    assert (training.path / "runs/config/latest").resolve() == second


def test_sibling_of_the_working_directory_is_not_hidden(workspace):
    saved = workspace.train().folder / "config.yaml"
    workspace.path = saved.parent
    workspace.launch("output_dir=.", "resume=false", config=saved).succeeded()
    assert (saved.parent.with_name("run0-2") / "model.safetensors").exists()


def test_run_that_lost_its_weights_is_trained_again(workspace):
    run = workspace.train()
    before, rows = run.files()["model.safetensors"], len(run.rows)
    (run.folder / "model.safetensors").unlink()
    workspace.launch(f"output_dir={run.folder}").succeeded()
    assert run.files()["model.safetensors"] == before
    assert len(run.rows) == rows


def test_changed_setting_starts_a_new_run_and_says_why(workspace):
    workspace.launch().succeeded()
    assert "optimizer.lr: was 0.1, now 0.2" in workspace.launch("optimizer.lr=0.2").stdout
    assert len(workspace.run_folders()) == 2


def test_moved_data_is_the_same_run_and_edited_data_is_not(workspace):
    workspace.launch().succeeded()
    shutil.move(workspace.path / "train_y.npy", workspace.path / "moved.npy")
    workspace.edit("train_y.npy", "moved.npy")
    assert "already finished" in workspace.launch().succeeded().stdout
    (folder,) = workspace.run_folders()

    labels = np.load(workspace.path / "moved.npy")
    labels[17] = (labels[17] + 1) % 3
    np.save(workspace.path / "moved.npy", labels)
    workspace.launch(f"output_dir={folder}").failed("another experiment", "train data")
    assert "train data" in workspace.launch().succeeded().stdout
    assert len(workspace.run_folders()) == 2


def test_folder_of_another_experiment_is_refused(workspace):
    run = workspace.train()
    before = run.files()
    result = workspace.launch(f"output_dir={run.folder}", "optimizer.lr=0.2", ranks=2)
    result.failed("another experiment", "optimizer.lr: was 0.1, now 0.2")
    assert run.files() == before


@pytest.mark.parametrize("name", ["config.yaml", "model.safetensors", "train.log", "run.json"])
def test_foreign_files_are_not_overwritten(workspace, name):
    folder = workspace.path / "mine"
    folder.mkdir()
    (folder / name).write_text("precious")
    workspace.launch("output_dir=mine").failed(name)
    assert Run(folder).files() == {name: b"precious"}


def test_folder_from_a_newer_version_is_refused(workspace):
    run = workspace.train()
    record = run.folder / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 999}))
    workspace.launch(f"output_dir={run.folder}").failed("newer", "upgrade")


def test_second_job_in_a_folder_is_refused(workspace):
    settings = (*ENDLESS, "datamodule.val=null", "output_dir=out")
    first = workspace.start_training(*settings)
    Run(workspace.path / "out").wait_for_training()
    workspace.launch(*settings).failed("another job is running")
    assert first.process.poll() is None


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("folder", ["train_x.npy/run", "train_x.npy"])
def test_unwritable_folder_fails_before_training(workspace, folder, ranks):
    # Permissions would not stop root, but a file in the way stops everyone.
    result = workspace.launch(f"output_dir={folder}", ranks=ranks)
    result.failed("output_dir", folder, "Not a directory")
    assert "step" not in result.stdout


def test_failed_save_names_the_file_and_leaves_no_part_of_it(workspace):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = workspace.launch(layers(linear(4000)), "output_dir=out", preexec_fn=limit_file_size)
    result.failed(".safetensors", "File too large", status=1)
    assert not list((workspace.path / "out").rglob("*.safetensors*"))

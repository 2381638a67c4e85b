"""`reproducible: any_ranks`: the same bytes at any rank and thread count."""

import json

import numpy as np
import pytest
from harness import Run, distance
from samples import make_split, save_split

# Both are large enough for the CPU to cut their products into pieces. Five micro-batches leave
# some passes empty at 2, 3 and 4 ranks, and each epoch ends with a short batch and micro-batch.
CNN = """\
task: Classification
datamodule:
  train:
    dataset:
      _target_: TensorDataset
      inputs: train_x.npy
      targets: train_y.npy
      transform: [{_target_: RandomCrop, size: 24, padding: 2}, RandomHorizontalFlip]
    batch_size: 20
  val:
    dataset: {_target_: TensorDataset, inputs: val_x.npy, targets: val_y.npy}
    batch_size: 16
model:
  _target_: Sequential
  layers:
    - {_target_: Conv2d, out_channels: 24, kernel_size: 3, padding: 1, bias: false}
    - BatchNorm2d
    - ReLU
    - {_target_: Conv2d, out_channels: 24, kernel_size: 3, padding: 1, bias: false}
    - BatchNorm2d
    - ReLU
    - {_target_: MaxPool2d, kernel_size: 4}
    - Flatten
    - {_target_: Dropout, p: 0.2}
    - {_target_: Linear, out_features: 3}
optimizer: {_target_: SGD, lr: 0.01, momentum: 0.9}
trainer: {max_steps: 7, log_every_n_steps: 1, micro_batch_size: 4, reproducible: any_ranks}
"""
GPT = """\
task: LanguageModeling
datamodule:
  train:
    dataset: {_target_: TextDataset, path: text.txt, sequence_length: 64, range: [0, 0.75]}
    batch_size: 20
  val:
    dataset: {_target_: TextDataset, path: text.txt, sequence_length: 64, range: [0.75, 1]}
    batch_size: 16
model: {_target_: GPT2, vocab_size: 256, n_positions: 64, n_layer: 2, n_head: 2, n_embd: 96,
        attn_pdrop: 0.1, resid_pdrop: 0.1}
optimizer: {_target_: AdamW, lr: 1e-3}
clip_grad: {_target_: clip_grad_norm_, max_norm: 0.1}
trainer: {max_steps: 7, log_every_n_steps: 1, micro_batch_size: 4, reproducible: any_ranks}
"""
ANY_RANKS = ("trainer.reproducible=any_ranks", "trainer.micro_batch_size=2")
BF16 = "trainer.precision=bf16"


@pytest.fixture(params=[CNN, GPT], ids=["cnn", "gpt"])
def network(request, training):
    training.config.write_text(request.param)
    make_split(training.path, "train", 45, (3, 24, 24))
    make_split(training.path, "val", 21, (3, 24, 24))
    text = np.random.default_rng(0).integers(97, 123, 60 * 64 + 20, np.uint8)
    (training.path / "text.txt").write_bytes(text.tobytes())
    return training


def on(ranks, threads):
    return {"ranks": ranks, "env": {"OMP_NUM_THREADS": str(threads)}}


def outcome(run):
    """The weights' file, and every figure but the timings."""
    rows = [
        {key: value for key, value in row.items() if not key.startswith(("time", "perf/"))}
        for row in run.rows
    ]
    return (run.folder / "model.safetensors").read_bytes(), rows


def test_ranks_and_threads_change_no_byte(network):
    expected = network.train(**on(1, 1))
    assert expected.column("val/loss")
    for ranks, threads in [(1, 3), (2, 2), (3, 1), (4, 1)]:
        run = network.train(**on(ranks, threads))
        assert run.hparams["world_size"] == ranks
        assert outcome(run) == outcome(expected), (ranks, threads)


def test_resumes_at_other_rank_counts_change_no_byte(network):
    chained = Run(network.path / "chained")
    for steps, ranks, threads in [(2, 4, 1), (5, 1, 2), (7, 3, 1)]:
        limits = (f"output_dir={chained.folder}", f"trainer.max_steps={steps}")
        network.launch(*limits, **on(ranks, threads)).succeeded()
    assert (chained.folder / "train.log").read_text().count("Continuing at step") == 2
    assert outcome(chained) == outcome(network.train(**on(2, 1)))


@pytest.mark.parametrize(
    "optimizer",
    [
        "{_target_: LBFGS, max_iter: 3, line_search_fn: strong_wolfe}",
        "{_target_: LAMB, params: [{ndim: 2, _target_: Muon}]}",
    ],
)
def test_optimizers_that_take_norms_are_as_exact(training, optimizer):
    settings = (*ANY_RANKS, f"optimizer={optimizer}")
    assert outcome(training.train(*settings, ranks=3)) == outcome(training.train(*settings))


def test_bf16_is_as_exact(network):
    assert outcome(network.train(BF16, **on(3, 1))) == outcome(network.train(BF16, **on(1, 2)))


def test_only_the_rounding_differs_from_the_default(network):
    descent = ("optimizer={_target_: SGD, lr: 0.01}", "trainer.max_steps=3")
    exact = network.train(*descent)
    plain = network.train(*descent, "trainer.reproducible=same_ranks")
    assert 0 < distance(exact.weights, plain.weights) < 1e-4
    for metric in ("train/loss", "train/grad_norm", "val/loss", "val/accuracy"):
        assert exact.column(metric) == pytest.approx(plain.column(metric), rel=1e-4)


def test_ignored_targets_are_corrected_for_after_the_sum(training):
    ignoring = (
        "task={_target_: Classification, loss: {_target_: CrossEntropyLoss, ignore_index: 1}}"
    )
    exact = training.train(ignoring, *ANY_RANKS, ranks=3)
    assert distance(exact.weights, training.train(ignoring).weights) < 1e-5


def test_eval_gives_the_same_figures_at_any_rank_count(workspace):
    run = workspace.train(*ANY_RANKS)
    figures = json.loads(workspace.run("eval", run.folder, ranks=3).succeeded().stdout)
    assert figures["val/loss"] == run.column("val/loss")[-1]


def test_an_addend_past_the_limit_names_its_tensor(training):
    """One weight's gradient is twice the target of the only sample that has one."""
    settings = (
        "task=Regression",
        "datamodule.val=null",
        "model.layers=[{_target_: Linear, out_features: 1, bias: false}, "
        "{_target_: LayerNorm, normalized_shape: 1}]",
        "freeze=['1.weight']",
        "trainer.max_steps=1",
        *ANY_RANKS,
    )
    limit = 2**23 / 4 * 8 / 2  # four micro-batches, and the mean of eight squared errors

    def launch(target):
        targets = np.zeros((8, 1), np.float32)
        targets[5] = target
        save_split(training.path, "train", np.ones((8, 2), np.float32), targets)
        return training.launch(*settings, ranks=2)

    launch(limit).failed("gradient of 1.bias", "any_ranks", "step 1", status=1)
    assert not list(training.path.glob("runs/*/*/model.safetensors"))
    launch(limit - 1).succeeded()


def test_a_gradient_that_is_not_finite_names_its_tensor(training):
    result = training.launch(*ANY_RANKS, "optimizer.lr=1e30", ranks=3)
    result.failed("gradient of 2.", "not finite", "step 2", status=1)


@pytest.mark.parametrize(
    ("override", "phrases"),
    [
        ("trainer.micro_batch_size=null", ["trainer.reproducible", "set trainer.micro_batch_size"]),
        ("datamodule.train.batch_size_in_total=false", ["train.batch_size_in_total", "any_ranks"]),
        ("datamodule.val.batch_size_in_total=false", ["val.batch_size_in_total", "any_ranks"]),
        ("model.layers.1={_target_: BatchNorm1d, sync: false}", ["sync: false", "any_ranks"]),
    ],
)
def test_settings_that_depend_on_the_ranks_are_refused(workspace, override, phrases):
    workspace.launch(*ANY_RANKS, override).failed(*phrases)
    assert not workspace.run_folders()

"""`shard_optimizer`: the same bytes as without it, in less memory."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import ENDLESS, Run, read_safetensors, wait_until
from samples import layers, linear

SHARDED = "trainer.shard_optimizer=true"
# Cuts fall inside its tensors, and its blocks are no multiple of the ranks.
MODEL = layers(linear(70), "BatchNorm1d", "ReLU", linear(45), "ReLU")
ADAMW = "optimizer={_target_: AdamW, lr: 0.01}"


def saved(run):
    """The final weights, and the last checkpoint's tensors."""
    checkpoints = run.folder.glob("checkpoints/step-*.safetensors")
    last = max(checkpoints, key=lambda path: int(path.stem.removeprefix("step-")))
    tensors = {name: values.tobytes() for name, values in read_safetensors(last).items()}
    assert any(name.startswith("optimizer/") for name in tensors)
    return (run.folder / "model.safetensors").read_bytes(), tensors


@pytest.mark.parametrize(
    "settings",
    [
        [ADAMW, "trainer.precision=bf16", "clip_grad={_target_: clip_grad_norm_, max_norm: 0.1}"],
        ["optimizer.momentum=0.9", "optimizer.params=[{ndim: 1, lr: 0.01}]", "freeze=['0.bias']"],
        ["optimizer={_target_: LAMB, lr: 0.01}", "trainer.precision=bf16"],
        ["optimizer={_target_: AdamW, params: [{ndim: 2, _target_: Muon}]}"],
        ["optimizer=Adafactor"],
    ],
    ids=["AdamW", "SGD", "LAMB", "Muon", "Adafactor"],
)
def test_weights_and_checkpoints_keep_their_bytes(training, settings):
    sharded = training.train(MODEL, *settings, SHARDED, ranks=3)
    assert saved(sharded) == saved(training.train(MODEL, *settings, ranks=3))


def test_a_table_goes_to_one_rank_and_may_leave_others_without_a_share(training):
    np.save(training.path / "train_x.npy", np.random.default_rng(0).integers(0, 90, (37, 4)))
    settings = (
        layers("{_target_: Embedding, num_embeddings: 90, embedding_dim: 32}", "Flatten"),
        "optimizer={_target_: Adam, params: [{layer_type: Embedding, _target_: SparseAdam}]}",
        "datamodule.val=null",
    )
    sharded = training.train(*settings, SHARDED, ranks=4)
    assert saved(sharded) == saved(training.train(*settings, ranks=4))


def test_a_model_may_have_fewer_blocks_than_there_are_ranks(workspace):
    sharded = workspace.train(layers(), ADAMW, SHARDED, ranks=3)
    assert saved(sharded) == saved(workspace.train(layers(), ADAMW, ranks=3))


@pytest.mark.parametrize("optimizer", [ADAMW, "optimizer=Adafactor"])
def test_resumes_may_change_the_ranks_and_the_sharding(training, optimizer):
    exact = (MODEL, optimizer, "trainer.reproducible=any_ranks", "trainer.micro_batch_size=2")
    chained = Run(training.path / "chained")
    for steps, ranks, sharded in [(2, 4, True), (4, 3, True), (6, 2, False), (9, 2, True)]:
        limits = (f"output_dir={chained.folder}", f"trainer.max_steps={steps}")
        choice = f"trainer.shard_optimizer={str(sharded).lower()}"
        training.launch(*exact, *limits, choice, ranks=ranks).succeeded()
    assert (chained.folder / "train.log").read_text().count("Continuing at step") == 3
    assert saved(chained) == saved(training.train(*exact, "trainer.max_steps=9"))


def test_it_is_no_part_of_the_runs_identity(workspace):
    workspace.launch(SHARDED, ranks=2).succeeded()
    assert "already finished" in workspace.launch().succeeded().stdout


def test_each_rank_holds_only_its_share_of_the_state(workspace):
    ranks, width = 3, 2000

    def memory_of_each_rank(*overrides):
        run = Run(workspace.path / f"run{len(overrides)}")
        settings = (layers(linear(width), linear(width)), ADAMW, "optimizer.lr=0", *ENDLESS)
        job = workspace.start_training(
            *settings, *overrides, f"output_dir={run.folder}", ranks=ranks
        )
        run.wait_for_training()
        # Rank 0 logs a step before the others have touched their state in its update.
        wait_until(lambda: (run.folder / "metrics.jsonl").read_text().count("\n") > 1)
        files = [Path(f"/proc/{job.process_of_rank(rank)}/status") for rank in range(ranks)]
        sizes = [int(re.search(r"RssAnon:\s*(\d+) kB", file.read_text())[1]) for file in files]
        job.kill()
        return 1024 * np.array(sizes)

    others_moments = 2 * 4 * width**2 * (ranks - 1) / ranks
    assert min(memory_of_each_rank() - memory_of_each_rank(SHARDED)) > 0.75 * others_moments


def test_lbfgs_is_refused(workspace):
    workspace.launch("optimizer=LBFGS", SHARDED, ranks=2).failed("trainer.shard_optimizer", "LBFGS")
    assert not workspace.run_folders()


def test_large_shares_are_gathered_whole(training):
    settings = layers(linear(900), linear(900)), ADAMW
    sharded, plain = (training.train(*settings, *more, ranks=3) for more in ([SHARDED], []))
    assert sharded.files()["model.safetensors"] == plain.files()["model.safetensors"]

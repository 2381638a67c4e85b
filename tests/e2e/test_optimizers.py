"""Optimizers resume exactly, parameter groups do what they say, and bad groups are refused."""

import re

import numpy as np
import pytest
from harness import Run, read_safetensors
from samples import CLASSES, layers, linear

# One for each weight of the model, with options that turn on all of its state.
GROUPS = {
    "SparseAdam": "lr: 0.05",
    "Adafactor": "lr: 0.05",
    "Adadelta": "rho: 0.5",
    "Adagrad": "initial_accumulator_value: 0.1, lr_decay: 0.1",
    "Adam": "amsgrad: true, betas: [0.9, 0.5]",
    "Adamax": "weight_decay: 0.1",
    "AdamW": "lr: 0.01",
    "ASGD": "lambd: 0.5, t0: 2",
    "LAMB": "lr: 0.01",
    "LARS": "momentum: 0.9, weight_decay: 0.01",
    "Muon": "lr: 0.01",
    "NAdam": "lr: 0.01",
    "RAdam": "betas: [0.9, 0.9]",
    "RMSprop": "lr: 0.001, momentum: 0.5, centered: true",
    "Rprop": "lr: 0.001",
    "SGD": "momentum: 0.9, dampening: 0.1",
}
LBFGS = "optimizer={_target_: LBFGS, max_iter: 2, history_size: 3, line_search_fn: strong_wolfe}"
FALLING = "lr_scheduler={_target_: ExponentialLR, gamma: 0.9, interval: step}"


def groups(*entries: str) -> str:
    return f"optimizer.params=[{', '.join(entries)}]"


def use_every_optimizer(workspace):
    """Returns the overrides. The biases stay with the config's own optimizer."""
    for split in "train", "val":
        path = workspace.path / f"{split}_x.npy"
        np.save(path, (np.abs(np.load(path)) * 9).astype(np.int64))
    table = "{_target_: Embedding, num_embeddings: 1003, embedding_dim: 5}"
    hidden = [f"{{_target_: Residual, layers: [{linear(5)}, Tanh]}}"] * (len(GROUPS) - 2)
    return [
        layers(table, "{_target_: Conv1d, out_channels: 4, kernel_size: 1}", *hidden, "Flatten"),
        groups(
            *(
                f"{{name: {name}, params: '{index}.*weight', _target_: {name}, {options}}}"
                for index, (name, options) in enumerate(GROUPS.items())
            )
        ),
    ]


def last_checkpoint(run):
    paths = run.folder.glob("checkpoints/step-*.safetensors")
    return read_safetensors(max(paths, key=lambda path: int(path.stem.removeprefix("step-"))))


def test_the_cases_cover_every_optimizer(workspace):
    listed = workspace.run("help").stdout.split("\noptimizer:\n")[1].split("\n\n")[0]
    assert set(re.findall(r"^  (\S+)", listed, re.M)) == {*GROUPS, "LBFGS"}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", ["groups", "LBFGS"])
def test_resumes_exactly(training, kind, ranks):
    common = [FALLING, *(use_every_optimizer(training) if kind == "groups" else [LBFGS])]
    if ranks > 1:
        common += ["trainer.reproducible=any_ranks", "trainer.micro_batch_size=3"]
    whole = training.train(*common, "trainer.max_steps=9")
    resumed = Run(training.path / "resumed")
    training.launch(*common, "output_dir=resumed", "trainer.max_steps=4").succeeded()
    halfway = resumed.weights
    training.launch(*common, "output_dir=resumed", "trainer.max_steps=9", ranks=ranks).succeeded()

    assert all((value != halfway[name]).any() for name, value in whole.weights.items())
    np.testing.assert_equal(resumed.weights, whole.weights)
    np.testing.assert_equal(last_checkpoint(resumed), last_checkpoint(whole))
    assert resumed.column("train/loss") == whole.column("train/loss")


def test_checkpoints_hold_pytorchs_state_and_no_more(workspace):
    state = last_checkpoint(workspace.train(*use_every_optimizer(workspace)))
    shapes = {
        name.removeprefix("optimizer/"): value.shape
        for name, value in state.items()
        if re.fullmatch(r"optimizer/\w+/(0|1|7\..*|.*bias)(\.weight)?", name)
    }
    assert shapes == {
        "exp_avg/0.weight": (1003, 5),
        "exp_avg_sq/0.weight": (1003, 5),
        "row_var/1.weight": (4, 6, 1),
        "col_var/1.weight": (4, 1, 1),
        "ax/7.0.weight": (5, 5),
    }


def test_asgd_keeps_the_mean_of_its_later_weights(training):
    optimizer = "optimizer={_target_: ASGD, lr: 0.3, t0: 1}"
    runs = [training.train(optimizer, f"trainer.max_steps={steps}") for steps in (3, 4, 5)]
    mean = np.mean([run.weights["0.weight"] for run in runs], axis=0)
    np.testing.assert_allclose(last_checkpoint(runs[-1])["optimizer/ax/0.weight"], mean, atol=1e-6)


def test_the_first_matching_group_wins_and_logs_its_rate(training):
    start = training.train("trainer.max_steps=0").weights
    plain = training.train("trainer.max_steps=1").weights
    entries = "{params: 0.bias, lr: 0}", "{name: biases, ndim: 1, lr: 0.3}"
    run = training.train(groups(*entries), "trainer.max_steps=1")
    for name, factor in {"0.bias": 0, "2.bias": 3, "0.weight": 1, "2.weight": 1}.items():
        expected = start[name] + factor * (plain[name] - start[name])
        np.testing.assert_allclose(run.weights[name], expected, atol=1e-6)
    rates = {key: value for key, value in run.rows[0].items() if key.startswith("train/lr")}
    assert rates == {"train/lr": 0.1, "train/lr/0": 0, "train/lr/biases": 0.3}
    assert "Group biases: SGD at lr 0.3 for 3 parameters" in (run.folder / "train.log").read_text()


def test_a_saved_group_still_inherits(workspace):
    run = workspace.train(groups("{ndim: 1, weight_decay: 0.1}", "{params: 0.*, _target_: Adam}"))
    again = workspace.train("optimizer.lr=0.02", config=run.folder / "config.yaml")
    assert again.column("train/lr/0")[0] == 0.02
    assert again.column("train/lr/1")[0] == 0.001


def test_a_groups_options_identify_the_run_and_its_name_does_not(workspace):
    for entry, folders in (
        ("ndim: 1", 1),
        ("ndim: 1, name: a", 1),
        ("ndim: 2", 2),
        ("ndim: 2, lr: 1", 3),
    ):
        workspace.launch(groups(f"{{{entry}}}")).succeeded()
        assert len(workspace.run_folders()) == folders


@pytest.mark.parametrize(
    ("model", "counts"),
    [
        (
            "{_target_: ResNet, depth: 18, stem: cifar}",
            {"Conv2d": 20, "BatchNorm2d": 40, "Linear": 2},
        ),
        (
            "{_target_: ViT, patch_size: 2, num_layers: 1, num_heads: 1,"
            " hidden_dim: 4, mlp_dim: 4}",
            {"Conv2d": 2, "LayerNorm": 6, "MultiheadAttention": 2, "Linear": 8},
        ),
    ],
)
def test_layer_types_reach_into_architectures(workspace, model, counts):
    images = f"{{_target_: FakeData, size: 8, image_size: [3, 4, 4], num_classes: {CLASSES}}}"
    entries = [f"{{name: {name}, layer_type: {name}}}" for name in counts]
    overrides = f"datamodule.train.dataset={images}", "datamodule.val=null", f"model={model}"
    output = workspace.run("check", "config.yaml", *overrides, groups(*entries)).succeeded().stdout
    found = re.findall(r"Group (\w+): .* in (\d+) tensors", output)
    assert {name: int(count) for name, count in found} == counts


def test_lbfgs_stops_at_a_loss_that_is_not_finite(training):
    training.launch("optimizer={_target_: LBFGS, lr: 1e30}").failed(
        "not finite at step 1", status=1
    )


@pytest.mark.parametrize(
    ("entries", "phrases"),
    [
        ("{params: bias}", ["optimizer.params.0.params", "did you mean '*.bias'?"]),
        ("{params: ['2.*', 0.bias]}", ["'0.bias' matches only frozen"]),
        ("{params: '0.*', ndim: 1}", ["this group matches only frozen", "0.bias"]),
        ("{layer_type: Linaer}", ["'Linaer' matches no parameter", "choose from Linear,"]),
        ("{ndim: 4}", ["no parameter passes all"]),
        ("{params: '*'}, {ndim: 2}", ["optimizer.params.1", "earlier groups take all"]),
        ("{lr: 1}", ["with params, ndim or layer_type"]),
        ("'*.bias'", ["expected a group"]),
        ("{ndims: 1}", ["did you mean 'ndim'?"]),
        ("{ndim: 1, momentun: 1}", ["did you mean 'momentum'?"]),
        ("{ndim: 1, lr: -1}", ["optimizer.params.0.lr", "out of range"]),
        ("{ndim: 1, nesterov: true}", ["needs a momentum"]),
        ("{ndim: 1, name: a/b}", ["only letters"]),
        ("{ndim: 1, name: a}, {ndim: 2, name: a}", ["also called 'a'"]),
        ("{ndim: 1, _target_: Adm}", ["did you mean 'Adam'?"]),
        ("{ndim: 1, _target_: LBFGS}", ["make it the only optimizer"]),
        ("{ndim: 1, _target_: Muon}", ["only matrices", "2.bias is [3]"]),
        ("{ndim: 2, _target_: SparseAdam}", ["nothing but an Embedding", "2.weight"]),
        ("{ndim: 2, _target_: Rprop, etas: [1.2, 0.5]}", ["first below 1"]),
        ("{ndim: 2, _target_: Adafactor, eps: [null, -1]}", ["eps.1", "out of range"]),
        ("{ndim: 2}, " * 256, ["more than 255 groups"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_bad_group_is_refused_with_its_line(workspace, entries, phrases):
    line = workspace.edit("  lr: 0.1\n", f"  params: [{entries}]\n")
    workspace.launch("freeze=0.bias").failed(f"config.yaml:{line}:", *phrases)
    assert not workspace.run_folders()


def test_sparse_adam_refuses_a_table_that_a_head_shares(workspace):
    tokens = "{_target_: FakeTokens, size: 8, sequence_length: 4, vocab_size: 9}"
    model = "{_target_: GPT2, vocab_size: 9, n_embd: 4, n_layer: 1, n_head: 1}"
    workspace.launch(
        "task=LanguageModeling",
        f"datamodule.train.dataset={tokens}",
        "datamodule.val=null",
        f"model={model}",
        groups("{layer_type: Embedding, _target_: SparseAdam}"),
    ).failed("transformer.wte.weight", "untie")

"""Containers, transformers and schedules: what is refused, and what must not change the result."""

import numpy as np
import pytest
from harness import distance
from samples import layers, linear, make_split, save_split
from test_numbers import ROUNDING, assert_same_at_ranks

GPT = "{_target_: GPT2, vocab_size: 19, n_positions: 7, n_embd: 16, n_layer: 2, n_head: 2}"
LLAMA = (
    "{_target_: Llama, vocab_size: 19, hidden_size: 16, intermediate_size: 9, "
    "num_hidden_layers: 1, num_attention_heads: 4}"
)
VIT = "{_target_: ViT, patch_size: 2, num_layers: 1, num_heads: 2, hidden_dim: 8, mlp_dim: 5}"
ON_TOKENS = (
    "task=LanguageModeling",
    "datamodule.train.dataset={_target_: FakeTokens, size: 37, sequence_length: 7, vocab_size: 19}",
    "datamodule.val.dataset=${datamodule.train.dataset}",
)
SCHEDULE = (
    "lr_scheduler={_target_: SequentialLR, interval: step, milestones: [6], schedulers: "
    "[{_target_: SequentialLR, milestones: [2], schedulers: [LinearLR, CosineAnnealingLR]}, "
    "CosineAnnealingLR]}"
)


def graph(nodes):
    return f"{{_target_: Graph, nodes: {{{nodes}}}}}"


def repeat(times, layer):
    return f"{{_target_: Repeat, times: {times}, layers: [{layer}]}}"


def in_row(*items):
    return f"{{_target_: Sequential, layers: [{', '.join(items)}]}}"


# Each takes the place of the second layer, whose samples have 11 features.
ROW = "{_target_: Reshape, shape: [1, 11]}"
BAD_LAYERS = {
    "unknown node": (graph("wide: ReLU, b: {_target_: Tanh, inputs: wyde}"), "mean 'wide'?"),
    "later node": (graph("a: {_target_: Tanh, inputs: b}, b: ReLU"), "no node 'b' above"),
    "unread node": (graph("a: ReLU, b: {_target_: Tanh, inputs: input}"), "nothing reads 'a'"),
    "node's name": (graph("a.b: ReLU"), "hold a dot"),
    "no nodes": (graph(""), "`name: layer`"),
    "no inputs": (graph("a: {_target_: Add, inputs: []}"), "`inputs` is empty"),
    "join of one": ("Add", "two or more `inputs`"),
    "two inputs": (graph("a: {_target_: ReLU, inputs: [input, input]}"), "takes one input"),
    "broadcast": (
        graph(f"a: {linear(4)}, b: {{_target_: Add, inputs: [a, input]}}"),
        "shape [4] and [11]",
    ),
    "concatenation": (
        graph(f"a: {ROW}, b: {{_target_: Concatenate, inputs: [a, input]}}"),
        "only along `dim`",
    ),
    "shared shape": (
        graph(f"a: {linear(4)}, b: {{_target_: Linear, out_features: 4, shares: a}}"),
        "cannot share 1.a.",
    ),
    "shared nothing": (
        graph("a: ReLU, b: {_target_: Linear, out_features: 4, shares: a}"),
        "no weight in common with 'a'",
    ),
    "residual": (f"{{_target_: Residual, layers: [{linear(4)}]}}", "`shortcut`"),
    "empty repeat": (repeat(2, ""), "the list is empty"),
    "reshape": ("{_target_: Reshape, shape: [2, -1]}", "11 elements"),
    "reshape to nothing": ("{_target_: Reshape, shape: [0, -1]}", "11 elements"),
    "permute": ("{_target_: Permute, dims: [1, 0]}", "list 0 and then"),
    "slice": ("{_target_: Slice, dim: 1, start: 11}", "keeps nothing"),
    "mean of batch": ("{_target_: Mean, dim: 0}", "0 is the batch"),
    "mean of nothing": ("{_target_: Mean, dim: []}", "dim"),
    "softmax": ("{_target_: Softmax, dim: 2}", "no dimension of samples"),
    "norm's shape": ("{_target_: LayerNorm, normalized_shape: 12}", "shape [11]"),
    "norm of numbers": (in_row("{_target_: Mean, dim: 1}", "LayerNorm"), "[..., features]"),
    "parameter": ("{_target_: Parameter, shape: [3], std: 1, value: 1}", "keep one"),
    "embedding": ("{_target_: Embedding, num_embeddings: 5, embedding_dim: 3}", "token numbers"),
    "no sequence": ("{_target_: MultiheadAttention, num_heads: 1}", "[length, features]"),
    "heads": (in_row(ROW, "{_target_: TransformerEncoderLayer, nhead: 2}"), "does not divide 11"),
    "batch second": ("{_target_: MultiheadAttention, num_heads: 1, batch_first: false}", "leave"),
    "no image": (VIT, "[channels, height, width]"),
    "many ops": (repeat(10000, repeat(10000, "Tanh")), "past the limit"),
    "many weights": (repeat(10000, repeat(10000, linear(11))), "past the limit"),
    "many idle layers": (repeat(10000, repeat(10000, repeat(10000, "Identity"))), "past the limit"),
    "huge parameter": ("{_target_: Parameter, shape: [2e9, 2e9, 2e9]}", "too large"),
}


@pytest.mark.parametrize("fault", BAD_LAYERS)
def test_bad_layer_names_its_line(workspace, fault):
    layer, phrase = BAD_LAYERS[fault]
    line = workspace.edit("- ReLU", f"- {layer}")
    result = workspace.launch().failed(f"config.yaml:{line}:", phrase)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert not workspace.run_folders()


HUGE = 2**31 - 1
BAD_LANGUAGE_MODELS = {
    "vocabulary": (GPT, "vocab_size=18", "holds token 18"),
    "positions": (GPT, "n_positions=6", "sequences have 7 tokens"),
    "heads": (GPT, "n_head=3", "3 does not divide 16"),
    "key heads": (LLAMA, "num_key_value_heads=3", "3 does not divide 4"),
    "odd head": (LLAMA, "head_dim=3", "must be even"),
    "padding": (LLAMA, "pad_token_id=19", "below vocab_size"),
    "scaling": (LLAMA, "rope_scaling={rope_type: yarn, factor: 2}", "llama3"),
    "no embedding": ("{_target_: Sequential}", f"layers=[{linear(19)}]", "put an Embedding"),
    "huge vocabulary": (GPT, f"vocab_size={HUGE}", "too large"),
    "huge width": (GPT, f"n_embd={HUGE - 1}", "memory"),
    "huge hidden layer": (LLAMA, f"intermediate_size={HUGE}", "memory"),
    "huge table of positions": (GPT, f"n_positions={HUGE}", "memory"),
}


@pytest.mark.parametrize("fault", BAD_LANGUAGE_MODELS)
def test_bad_language_model(workspace, fault):
    model, change, phrase = BAD_LANGUAGE_MODELS[fault]
    workspace.launch(*ON_TOKENS, f"model={model}", f"model.{change}").failed("model", phrase)
    assert not workspace.run_folders()


def test_id_past_the_table_names_its_sample(workspace):
    ids = np.zeros((37, 6), np.int64)
    ids[29, 2] = 5
    save_split(workspace.path, "train", ids, np.zeros(37, np.int64))
    table = "{_target_: Embedding, num_embeddings: 5, embedding_dim: 3}"
    workspace.launch(layers(table, "Flatten")).failed("sample 29 of", "train_x.npy", "token 5")


def test_patches_must_tile_the_image(workspace):
    make_split(workspace.path, "train", 37, (2, 4, 5))
    workspace.launch(f"model={VIT}", "datamodule.val=null").failed("2 does not divide 5")


@pytest.mark.parametrize(
    "change, phrase",
    [
        ("lr_scheduler.milestones=[2, 4]", "2 schedulers need 1"),
        (
            "lr_scheduler.schedulers.1={_target_: LinearLR, interval: epoch}",
            "differs from the outer",
        ),
        ("lr_scheduler=LinearLR", "steps or epochs"),
        ("clip_grad={_target_: clip_grad_norm_, max_norm: 0}", "out of range"),
    ],
)
def test_bad_schedule_or_clipping(workspace, change, phrase):
    workspace.launch(SCHEDULE, change).failed(phrase)


def test_sequence_within_a_sequence_is_like_a_flat_one(workspace):
    flat = (
        "lr_scheduler.milestones=[2, 6]",
        "lr_scheduler.schedulers=[LinearLR, CosineAnnealingLR, CosineAnnealingLR]",
    )
    rates = workspace.train(SCHEDULE).column("train/lr")
    assert rates == workspace.train(SCHEDULE, *flat).column("train/lr")
    assert rates[2] == rates[6] == 0.1 > rates[5]


def test_saved_config_is_the_same_run(workspace):
    nodes = (
        f"z: {linear(6)}, no: Tanh, 1: {{_target_: Linear, out_features: 6, shares: z}}, "
        "gain: {_target_: Parameter, shape: [6], std: 1}, "
        "a: {_target_: Multiply, inputs: [gain, 1, no, input]}, "
        f"norm: {repeat(2, 'RMSNorm')}"
    )
    settings = (
        layers(graph(nodes)),
        SCHEDULE,
        "clip_grad={_target_: clip_grad_norm_, max_norm: 1}",
    )
    workspace.launch(*settings).succeeded()
    (folder,) = workspace.run_folders()
    saved = folder / "config.yaml"
    workspace.launch(config=saved).succeeded()
    assert workspace.run_folders() == [folder]
    again = workspace.train(config=saved)
    assert again.files()["model.safetensors"] == (folder / "model.safetensors").read_bytes()
    workspace.launch(*settings, "model.layers.0.nodes.a.inputs=[gain, 1, no, z]").succeeded()
    assert len(workspace.run_folders()) == 2


def test_gpt_with_dropout_is_the_same_however_it_is_split(training):
    plain = (*ON_TOKENS, f"model={GPT}", "model.initializer_range=0.2", SCHEDULE)
    settings = (*plain, *(f"model.{name}_pdrop=0.2" for name in ("resid", "embd", "attn")))
    alone = assert_same_at_ranks(training, *settings, ranks=(2, 3))
    for way, ranks in ("micro_batch_size=3", 1), ("micro_batch_size=3", 2), ("recompute=true", 1):
        run = training.train(*settings, f"trainer.{way}", ranks=ranks)
        assert distance(run.weights, alone.weights) < ROUNDING, (way, ranks)
    assert distance(training.train(*plain).weights, alone.weights) > 100 * ROUNDING

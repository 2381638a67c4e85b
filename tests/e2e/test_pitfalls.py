"""Mistakes that would otherwise train or predict without complaint, and give a wrong result."""

import numpy as np
from harness import ENDLESS, Run, wait_until
from samples import layers, save_split
from test_generate import MODELS, generate, prepare

IMAGES = np.random.default_rng(0).integers(256, size=(12, 2, 5, 5), dtype=np.uint8)
LABELS = np.arange(12) % 3
TABLE = "{_target_: Embedding, num_embeddings: 256, embedding_dim: 4}"
HEAD = "_target_: Linear, out_features: 256"


def test_bytes_and_floats_must_be_on_one_scale(workspace):
    save_split(workspace.path, "train", IMAGES.astype(np.float32), LABELS)
    save_split(workspace.path, "val", IMAGES, LABELS)
    workspace.launch(layers("Flatten")).failed("datamodule.val.dataset", "one type")
    save_split(workspace.path, "train", IMAGES / 255, LABELS)
    workspace.train(layers("Flatten"))
    run = workspace.train(layers("Flatten"), "datamodule.val=null")
    workspace.run("predict", run.folder, "val_x.npy").failed("val_x.npy is uint8")


def test_images_with_channels_last(workspace):
    save_split(workspace.path, "train", np.zeros((12, 8, 8, 3), np.uint8), LABELS)
    workspace.launch(layers("Flatten")).failed("train_x.npy", "transpose(0, 3, 1, 2)")


def test_data_rewritten_during_a_run_does_not_disturb_it(workspace):
    job = workspace.start_training("output_dir=run", *ENDLESS)
    run = Run(workspace.path / "run")
    run.wait_for_training()
    (workspace.path / "train_x.npy").write_bytes(b"")
    metrics = run.folder / "metrics.jsonl"
    enough = metrics.stat().st_size + 20000
    wait_until(lambda: job.process.poll() is not None or metrics.stat().st_size > enough)
    assert job.process.poll() is None


def test_headerless_tokens_of_32_bits(workspace):
    prepare(workspace)
    np.arange(200, dtype="<u4").tofile(workspace.path / "wide.bin")
    dataset = (
        "datamodule.train.dataset={_target_: TokenDataset, path: wide.bin, sequence_length: 8}"
    )
    workspace.launch(dataset, f"model={MODELS['GPT2']}").failed("wide.bin", "16 bits")


def test_language_model_may_not_look_ahead(workspace):
    prepare(workspace)
    encoder = "{_target_: TransformerEncoderLayer, nhead: 2}"
    model = f"model={{_target_: Sequential, layers: [{TABLE}, {encoder}, {{{HEAD}}}]}}"
    workspace.launch(model).failed("model.layers.1", "is_causal: true")
    workspace.train(model, "model.layers.1.is_causal=true")


def test_shared_node_may_not_add_weights(workspace):
    prepare(workspace)
    model = f"model={{_target_: Graph, nodes: {{table: {TABLE}, head: {{{HEAD}, shares: table}}}}}}"
    workspace.launch(model).failed("model.nodes.head", "bias: false")
    assert set(workspace.train(model, "model.nodes.head.bias=false").weights) == {"table.weight"}


def test_generation_stays_within_the_positions_that_were_trained(workspace):
    prepare(workspace)
    run = workspace.train(f"model={MODELS['GPT2']}", "model.n_positions=32")
    texts = [
        generate(workspace, run, "the", 20, "--temperature", 0, *context)
        for context in ([], ["--context", 8], ["--context", 32])
    ]
    assert texts[0] == texts[1] != texts[2]

"""Archives of arrays, named inputs, CIFAR, and arrays that do not fit into memory."""

import json
import resource

import numpy as np
import pytest
from harness import distance
from samples import layers, linear, make_split, save_split
from tables import DATA, NO_VAL, lines_of

FLAT = (layers("Flatten"), NO_VAL)


def save_safetensors(path, **arrays):
    header, offset = {}, 0
    for name, array in arrays.items():
        dtype = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        places = [offset, offset := offset + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": places}
    text = json.dumps(header).encode()
    content = b"".join(array.tobytes() for array in arrays.values())
    path.write_bytes(len(text).to_bytes(8, "little") + text + content)


def test_archives_give_the_result_of_plain_files(workspace):
    inputs, labels = make_split(workspace.path, "train", 20, (2, 3, 4))
    expected = workspace.train(*FLAT).weights
    np.savez(workspace.path / "a.npz", y=labels, x=np.asfortranarray(inputs.astype(">f8")))
    np.savez_compressed(workspace.path / "b.npz", inputs=inputs, targets=labels)
    save_safetensors(workspace.path / "c.safetensors", y=labels.astype("u1"), x=inputs.astype("f2"))
    for x, y in ("a.npz:x", "a.npz:y"), ("b.npz",) * 2, ("c.safetensors:x", "c.safetensors:y"):
        run = workspace.train(*FLAT, f"{DATA}.inputs={x}", f"{DATA}.targets={y}")
        assert distance(run.weights, expected) == 0, x
    workspace.launch(f"{DATA}.inputs=a.npz").failed("a.npz has no array 'inputs', only [y, x]")
    content = bytearray((workspace.path / "a.npz").read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in content, content[:-40]:
        (workspace.path / "a.npz").write_bytes(damaged)
        workspace.launch(f"{DATA}.inputs=a.npz:x").failed("a.npz", "damaged")


def test_channels_are_standardised_for_training_and_prediction(training):
    random = np.random.default_rng(0)
    scale = np.reshape([1, 50, 0.1], (3, 1, 1))
    inputs, targets = random.normal(4, size=(2, 30, 3, 4, 5)) * scale
    mean, std = targets[:20].mean((0, 2, 3)), targets[:20].std((0, 2, 3))
    mean, std = mean[:, None, None], std[:, None, None]
    x = inputs - inputs[:20].mean((0, 2, 3), keepdims=True)
    x, y = x / x[:20].std((0, 2, 3), keepdims=True), (targets - mean) / std
    model = "task=Regression", "model={_target_: Conv2d, out_channels: 3, kernel_size: 1}"
    save_split(training.path, "train", x[:20], y[:20])
    expected = training.train(*model, NO_VAL).weights
    save_split(training.path, "train", inputs[:20], targets[:20])
    save_split(training.path, "val", inputs[20:], targets[20:])
    run = training.train(*model, f"{DATA}.standardize=[inputs, targets]")
    assert distance(run.weights, expected) < 1e-5
    outputs = np.einsum("oi,nihw->nohw", expected["weight"][..., 0, 0], x[20:])
    outputs = (outputs + expected["bias"][:, None, None]) * std + mean
    assert run.rows[-1]["val/mae"] == pytest.approx(np.abs(outputs - targets[20:]).mean(), rel=1e-4)
    training.run("predict", run.folder, "val_x.npy", "--output", "out.npy").succeeded()
    np.testing.assert_allclose(np.load(training.path / "out.npy"), outputs, rtol=1e-4, atol=1e-3)
    training.launch(*model, "datamodule.val.dataset.standardize=inputs").failed("set it there")


TOWERS = (
    "model={_target_: Graph, nodes: {"
    "table: {_target_: Embedding, num_embeddings: 7, embedding_dim: 2, inputs: user}, "
    "flat: Flatten, both: {_target_: Concatenate, dim: 1, inputs: [flat, item]}, "
    f"head: {linear(3)}}}}}"
)


def test_a_graph_reads_inputs_by_name(training):
    items, _ = make_split(training.path, "train", 37)
    users = np.arange(37) % 7
    np.savez(training.path / "all.npz", user=users, item=items)
    named = TOWERS, NO_VAL, f"{DATA}.inputs={{item: train_x.npy, user: all.npz}}"
    run = training.train(*named)
    for change in {"ranks": 2}, {}:
        streamed = training.train(*named, "datamodule.train.stream=true", **change)
        assert distance(streamed.weights, run.weights) < 1e-5
    weights = run.weights
    features = np.hstack([weights["table.weight"][users], items])
    training.run("predict", run.folder, "all.npz", "--output", "out.npy").succeeded()
    expected = features @ weights["head.weight"].T + weights["head.bias"]
    np.testing.assert_allclose(np.load(training.path / "out.npy"), expected, atol=1e-5)

    training.run("predict", run.folder, "train_x.npy").failed("several inputs")
    training.launch(*named[1:]).failed("never reads the data's input 'user'")
    training.launch(*named, "model.nodes.table.inputs=usr").failed("did you mean 'user'")
    training.launch(*named[::2]).failed("has the inputs [input]", "[item, user]")
    np.savez(training.path / "all.npz", user=users[::-1])
    training.launch(*named, f"output_dir={run.folder}").failed("train data")


@pytest.mark.parametrize("name, classes", [("CIFAR10", 10), ("CIFAR100", 100)])
def test_cifar_is_read_from_its_binary_version(workspace, name, classes):
    random = np.random.default_rng(0)
    images, labels = random.integers(256, size=(15, 3, 32, 32), dtype="u1"), np.arange(15) % 10
    coarse = [np.full(15, 19)] * (classes == 100)
    records = np.column_stack([*coarse, labels, images.reshape(15, -1)]).astype("u1")
    if classes == 10:
        folder, names, test = "cifar-10-batches-bin", "batches.meta.txt", "test_batch.bin"
        files = {f"data_batch_{i + 1}.bin": records[3 * i : 3 * i + 3] for i in range(5)}
    else:
        folder, names, test = "cifar-100-binary", "fine_label_names.txt", "test.bin"
        files = {"train.bin": records}
    dataset = f"{{_target_: {name}, root: .}}"
    cifar = f"{DATA}={dataset}", f"datamodule.val.dataset={dataset[:-1]}, train: false}}"
    workspace.launch(*cifar).failed("binary.tar.gz")
    folder = workspace.path / folder
    folder.mkdir()
    (folder / names).write_text("".join(f"kind {-i}\n" for i in range(classes)) + "\n")
    for file, part in {**files, test: records[:4]}.items():
        part.tofile(folder / file)
    save_split(workspace.path, "train", images, labels)
    save_split(workspace.path, "val", images[:4], labels[:4])
    model = f"model.layers=[Flatten, {linear(classes)}]", "optimizer.lr=1e-3"
    run, expected = workspace.train(*model, *cifar), workspace.train(*model)
    assert distance(run.weights, expected.weights) == 0
    assert run.column("val/loss") == expected.column("val/loss")
    line = lines_of(workspace.run("predict", run.folder, "val_x.npy"))[0]
    assert line["name"] == f"kind {-line['class']}"
    (folder / test).write_bytes(records.tobytes()[:-1])
    workspace.launch(*model, *cifar).failed(test, "cut short")


@pytest.mark.unsanitized("the address space cannot be limited")
def test_an_array_too_large_to_convert_is_read_sample_by_sample(workspace):
    """As fp32 the file, which is mostly a hole, would take 4 GiB."""
    shape = (1 << 14, 1 << 16)
    inputs = np.lib.format.open_memmap(workspace.path / "large.npy", "w+", "u1", shape)
    inputs[:16] = np.random.default_rng(0).integers(2, size=(16, shape[1]))
    inputs.flush()
    labels = np.arange(shape[0]) % 3
    save_split(workspace.path, "train", inputs[:16], labels[:16])
    np.save(workspace.path / "labels.npy", labels)
    settings = NO_VAL, "datamodule.train.shuffle=false", "trainer.max_steps=2", "optimizer.lr=1e-4"
    run = workspace.train(
        *settings,
        f"{DATA}.inputs=large.npy",
        f"{DATA}.targets=labels.npy",
        env={"OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert distance(run.weights, workspace.train(*settings).weights) < 1e-5

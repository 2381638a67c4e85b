"""Input past a limit gets one error, before it has taken much memory or processor time."""

import resource
import struct

import oversized as big
import pytest
from oversized import GIB, MIB, Sparse, listed, numbered
from samples import CONFIG, layers, linear

pytestmark = pytest.mark.unsanitized("memory cannot be limited")

MEMORY = GIB
PROCESSOR_SECONDS = 10
MOST = 2**31 - 1

LOADER = "datamodule.train"
DATA = f"{LOADER}.dataset"
NO_VAL = "datamodule.val=null"
ARRAYS = "{_target_: TensorDataset, inputs: train_x.npy, targets: train_y.npy}"
PICTURES = "FakeData, size: 8, image_size: [3, 8, 8], num_classes: 3"
TRAIN = ["config.yaml", "trainer.accelerator=cpu"]


class Case:
    """`files` maps a name to its content, or to a function that gives that."""

    def __init__(self, *arguments, says, files=None, command=TRAIN):
        self.arguments = [*command, *arguments]
        self.phrases = says
        self.files = files or {}


def config(text, *says, **others):
    files = {"config.yaml": text} | {f"{name}.yaml": each for name, each in others.items()}
    return Case(files=files, says=says)


def setting(*overrides, says):
    return Case(NO_VAL, *overrides, says=says)


def dataset(options, *overrides, says, files=None):
    return Case(f"{DATA}={{_target_: {options}}}", NO_VAL, *overrides, says=says, files=files)


def inputs(name, content, *says):
    return Case(f"{DATA}.inputs={name}", files={name: content}, says=[name, *says])


def table(content, *says, name="t.csv", options=""):
    source = f"CSVDataset, path: {name}, target: y, {options}"
    return dataset(source, files={name: content}, says=[name, *says])


def digits(name, content, *says):
    name = f"train-images-idx3-{name}"
    return dataset("MNIST, root: .", files={name: content}, says=[name, *says])


def image(name, content, *says):
    return dataset("ImageFolder, root: images", FLAT, files={f"images/{name}": content}, says=says)


def shard(content, *says):
    return dataset("WebDataset, urls: 0.tar", FLAT, files={"0.tar": content}, says=["0.tar", *says])


def transforms(items, *says):
    return dataset(f"{PICTURES}, transform: {items}", FLAT, says=["transform", *says])


def text(*overrides, says, files=None):
    source = "TextDataset, path: t.txt, sequence_length: 8"
    files = {"t.txt": "a" * 99} | (files or {})
    return dataset(source, *LANGUAGE, *overrides, says=says, files=files)


def tokenizer(content, *says):
    return text(f"{DATA}.tokenizer=t.json", files={"t.json": content}, says=["t.json", *says])


def sweep(*overrides, says):
    return Case("sweep={}", *overrides, command=["sweep", *TRAIN], says=says)


def nested(opening, innermost, closing, depth):
    return opening * depth + innermost + closing * depth


FLAT = layers("Flatten")
LANGUAGE = [
    "task=LanguageModeling",
    "model={_target_: GPT2, vocab_size: 256, n_positions: 8, n_embd: 4, n_layer: 1, n_head: 1}",
]
VALUES = "200000 values"
LONG = "x" * MIB
ALIASES = f"&a {listed('0', 400)}, {listed('*a', 400)}"
REPEATED = f"{{_target_: RandomSampler, num_samples: {10**15}}}"

CASES = {
    # Configs
    "config of a terabyte": config(Sparse(1024 * GIB), "config.yaml", "4.0 MiB"),
    "endless config": Case(command=["/dev/zero"], says=["/dev/zero", "4.0 MiB"]),
    "levels": config("a: " + "[" * MIB, "config.yaml:1:", "64 levels"),
    "values": config(f"a: {listed('0', 200_000)}", "config.yaml:1:", VALUES),
    "keys": config(numbered("a#: 0", 10_001), "config.yaml:10001:", "10000 keys"),
    "many full mappings": config(
        lambda: numbered("a#: {" + numbered("key#: 0", 10_000, ", ") + "}", 11),
        "config.yaml:10:",
        VALUES,
    ),
    "aliases": config(
        big.doubling("a0: &a0 [0]", "THIS: &THIS [*PREVIOUS, *PREVIOUS]"), "config.yaml:", VALUES
    ),
    "aliases of the first anchor": config(
        f"a: [{numbered('&a# 0', 9999, ', ')}]\nb: {listed('*a0', 100_000)}",
        "config.yaml:2:",
        VALUES,
    ),
    "merges": config(
        big.doubling("a0: &a0 {a: 0}", "THIS: &THIS {<<: *PREVIOUS, THIS: *PREVIOUS}"),
        "config.yaml:",
        VALUES,
    ),
    "aliases of a long text": config(
        f"name: &a {LONG}\nfreeze: {listed('*a', 50_000)}", "config.yaml:2:", VALUES
    ),
    "many values under a long key": config(
        f"? {LONG}\n: {listed('0', 100_000)}", "config.yaml:2:", VALUES
    ),
    "references": config(
        big.doubling("a0: [0]", "THIS: ['${PREVIOUS}', '${PREVIOUS}']"), "config.yaml:", VALUES
    ),
    "references within text": config(
        big.doubling("a0: x", "THIS: ${PREVIOUS}${PREVIOUS}"), "config.yaml:18: a17:", "65536 bytes"
    ),
    "references to a long text": config(
        f"name: {LONG}\nfreeze: " + listed("'${name}'", 30_000), "config.yaml:2:", VALUES
    ),
    "references within references": config(
        "a: " + nested("${", "a", "}", 5000), "config.yaml:1: a:", "256 deep"
    ),
    "parts of a key": setting("a." * 65 + "a=1", says=["override", "64 parts"]),
    "file that includes itself": config("defaults: [config]", "config.yaml:1:", "32 levels"),
    "files": config(
        f"defaults: {listed('a', 40)}",
        "a.yaml:1:",
        "1000 files",
        a=f"defaults: {listed('b', 40)}",
        b="",
    ),
    "items of a defaults list": config(
        f"defaults: {listed('a', 5000)}", "config.yaml:1:", "1000 items"
    ),
    "values of all files": config(
        f"defaults: {listed('a', 900)}", "a.yaml:1:", VALUES, a=f"b: {listed('0', 50_000)}"
    ),
    "text of all files": config(
        f"defaults: {listed('a', 900)}", "a.yaml:1:", VALUES, a=f"b: {LONG * 3}"
    ),
    "values that look like searches": config(
        "a:\n" + "- range(\n" * 200_000, "config.yaml:", VALUES
    ),
    "problems that `check` lists": Case(
        files={"config.yaml": CONFIG + "init: " + listed("a", 90_000)},
        command=["check", *TRAIN],
        says=["1000 problems", "config.yaml:"],
    ),
    # Sweeps
    "open values": config(numbered("a#: choice(1, 2)", 257), "config.yaml:257: a256:", "256"),
    "aliases within choices": config(
        numbered(f"a#: choice({ALIASES})", 200), "config.yaml:2:", VALUES
    ),
    "grid": sweep(
        "seed=range(0, 1e6)", "optimizer.lr=range(1, 1e6)", says=["sweep", "limit of 10000"]
    ),
    "range": sweep("seed=range(0, 1e300)", says=["seed", "no end"]),
    "trials": sweep("seed=range(0, 1e6)", "sweep.trials=10001", says=["sweep.trials", "10000]"]),
    # Arrays and weights
    "endless array": Case(f"{DATA}.inputs=/dev/zero", says=["/dev/zero", "not a regular file"]),
    "npy that claims terabytes": inputs("x.npy", big.npy_header((10**6, 10**6)), "cut short"),
    "npy whose size overflows": inputs("x.npy", big.npy_header((2**62, 2**62, 4)), "cut short"),
    "npy header": inputs("x.npy", Sparse(4 * GIB, b"\x93NUMPY\2\0\0\0\0\xf0"), "65536 bytes"),
    "dimensions": inputs("x.npy", big.sparse_npy((1,) * 7), "6 dimensions"),
    "sample": Case(
        files={"train_x.npy": big.sparse_npy((37, 2**31), "|u1")}, says=["config.yaml:4:", "2^31"]
    ),
    "targets of no size": Case(
        "task=Regression",
        f"{DATA}.standardize=targets",
        NO_VAL,
        files={"train_y.npy": big.npy_header((37, 0, 2**40))},
        says=["train_y.npy"],
    ),
    "zip bomb": inputs("x.npz", big.npz_that_claims(3 * GIB), "3.0 GiB of memory"),
    "arrays of an npz": inputs("x.npz", lambda: big.npz(10_001), "10000 arrays"),
    "safetensors that claims terabytes": inputs(
        "x.safetensors", big.safetensors_header("x", [10**6, 10**6]), "x takes", "cut short"
    ),
    "safetensors header": inputs(
        "x.safetensors", Sparse(4 * GIB, struct.pack("<Q", 2 * GIB) + b"{"), "100000000 bytes"
    ),
    "weights that claim terabytes": Case(
        "weights=w.safetensors",
        files={"w.safetensors": big.safetensors_header("0.weight", [10**6, 10**6])},
        says=["w.safetensors", "0.weight takes"],
    ),
    "checkpoint that claims terabytes": Case(
        "resume=step-1.safetensors",
        files={"step-1.safetensors": big.safetensors_header("0.weight", [10**6, 10**6])},
        says=["step-1.safetensors", "0.weight takes"],
    ),
    "endless weights": Case("weights=/dev/zero", says=["/dev/zero", "not a regular file"]),
    "IDX that claims terabytes": digits("ubyte", b"\0\0\x08\x03" + b"\xff" * 12, "cut short"),
    "gzip bomb": digits("ubyte.gz", lambda: big.gzip_bomb(4000, 4000 * MIB), "3.9 GiB of memory"),
    "gzip bomb that claims a byte": digits("ubyte.gz", lambda: big.gzip_bomb(4000, 1), "memory"),
    # Tables
    "endless table": dataset("CSVDataset, path: /dev/zero, target: y", says=["not a regular file"]),
    "table of zeros": table(Sparse(1024 * GIB), "zero bytes"),
    "cell": table(lambda: f"x,y\n1,0\n{'9' * 17 * MIB},1\n", "line 3", "16 MiB"),
    "open quote": table(lambda: 'x,y\n"1,0\n' + ("1" * 999 + ",0\n") * 17_000, "line 2", "16 MiB"),
    "columns": table(lambda: "y" + ",x" * 10**6, "line 1", "100000"),
    "columns between semicolons": table(lambda: "y" + ";x" * 10**6, "line 1", "100000"),
    "categories": table(lambda: "x,y\n" + numbered("c#,0", 10**5), "line 10002", "(x)", "10000"),
    "classes": table(
        lambda: "x,y\n" + numbered("0,c#", 1_000_001), "line 1000002", "(y)", "1000000"
    ),
    "features of all categories": table(
        lambda: "a,b,c,d,y\n" + numbered("c#,c#,c#,c#,0", 10_000),
        "40,000 features",
        "1.5 GiB of memory",
        options="standardize: inputs, categorical: [a, b, c, d]",
    ),
    # Images
    "pixels of a PNG": image("a/x.png", big.png(60_000), "a/x.png", "60000 x 60000", "2^28"),
    "pixels of a JPEG": image("a/x.jpg", big.jpeg(60_000), "a/x.jpg", "60000 x 60000", "2^28"),
    "bytes of an image": image("a/x.png", Sparse(100 * GIB), "a/x.png", "1 GiB"),
    "scans": image("a/x.jpg", big.jpeg(more_scans=500), "a/x.jpg", "500 scans"),
    "metadata": image("a/x.png", lambda: big.png_with_comment(80 * MIB), "a/x.png", "64 MiB"),
    "chunks of metadata": image(
        "a/x.png", big.png(1, big.png_chunk(b"tEXt", b"a\0b") * 1001), "a/x.png", "1,000 chunks"
    ),
    "folders": image("a/" * 34 + "x.png", big.png(1), "images/a/a", "32 folders"),
    "member of a shard": shard(big.shard_with_image_of(100 * GIB), "1 GiB"),
    "member that claims terabytes": shard(big.shard_with_image_of(4096 * GIB).head, "cut off"),
    "shards": dataset("WebDataset, urls: '{0..999999999}.tar'", says=["urls", "a million"]),
    "fake image": dataset("FakeData, size: 1, image_size: [3, 60000, 60000]", says=[DATA, "2^31"]),
    "resized image": transforms("{_target_: Resize, size: 60000}", "2^31"),
    "padded image": transforms("{_target_: Pad, padding: 30000}", "2^31"),
    "crops and flips": transforms(listed("RandomVerticalFlip", 9), "at most 8"),
    "containers": transforms(
        nested("{_target_: Compose, transforms: ", "RGB", "}", 9), "at most 8"
    ),
    # Text
    "tokenizer": tokenizer(Sparse(257 * MIB), "256.0 MiB"),
    "nesting in a tokenizer": tokenizer("[" * MIB, "line 1", "depth"),
    "token's id": tokenizer(
        big.tokenizer(model={"vocab": {"a": 10**12}, "merges": []}), "id of 'a'"
    ),
    "word": text(
        f"{DATA}.tokenizer=t.json",
        files={"t.json": big.tokenizer(), "t.txt": Sparse(65 * MIB)},
        says=["t.txt", "64.0 MiB"],
    ),
    "sequence": text(f"{DATA}.sequence_length={MOST}", says=["sequence_length", "only 99"]),
    "windows": text(files={"t.txt": Sparse(20 * GIB)}, says=["sequence_length", "2^31"]),
    "tokens that a header claims": dataset(
        "TokenDataset, path: t.bin, sequence_length: 8",
        *LANGUAGE,
        files={"t.bin": struct.pack("<3i", 20240520, 1, MOST)},
        says=["t.bin", "promises"],
    ),
    "new tokens": Case(
        "--max-new-tokens",
        10**12,
        command=["generate", "config.yaml", "--prompt", "a"],
        says=["--max-new-tokens", "10000000]"],
    ),
    # Loaders
    "fake samples": dataset(f"FakeData, size: {MOST}", says=[f"{DATA}.size", "of memory"]),
    "fake tokens": dataset(
        f"FakeTokens, size: {MOST}, sequence_length: {MOST}", says=[f"{DATA}.size", "of memory"]
    ),
    "indices": dataset(
        f"Subset, dataset: {ARRAYS}, indices: {{stop: {10**9}}}", says=["indices", "0 to 36"]
    ),
    "batch": setting(f"{LOADER}.batch_size={2**31}", says=["batch_size", f"{MOST}]"]),
    "batch of repeats": setting(
        f"{LOADER}.sampler={REPEATED}", f"{LOADER}.batch_size={MOST}", says=["of memory"]
    ),
    "micro-batches": setting(
        f"{LOADER}.sampler={REPEATED}",
        f"{LOADER}.batch_size={MOST}",
        "trainer.micro_batch_size=1",
        says=["of memory"],
    ),
    "streamed batch": setting(
        f"{LOADER}.sampler={REPEATED}",
        f"{LOADER}.batch_size={MOST}",
        f"{LOADER}.stream=true",
        says=["of memory"],
    ),
    "batches read ahead": dataset(
        "FakeData, size: 64, num_classes: 3",
        FLAT,
        f"{LOADER}.stream=true",
        f"{LOADER}.prefetch_factor=1024",
        says=["of memory"],
    ),
    "workers": setting(f"{LOADER}.num_workers=1025", says=["num_workers", "1024]"]),
    "padded length": setting(
        f"{LOADER}.collate_fn={{_target_: pad_sequence, max_length: {2**24}}}", says=["of memory"]
    ),
    # Models and the trainer
    "width": setting(layers(linear(MOST), linear(MOST)), says=["model", "of memory"]),
    "repeats": setting(
        layers("{_target_: Repeat, times: 10001, layers: ReLU}"), says=["times", "10000]"]
    ),
    "repeats of repeats": setting(
        layers(nested("{_target_: Repeat, times: 10000, layers: ", "Identity", "}", 4)),
        says=["model.layers.0", "20000 ops"],
    ),
    "classes of a model": setting(f"model={linear(MOST)}", says=["task.loss", "16777216"]),
    "upsampled image": dataset(
        PICTURES,
        layers("{_target_: Upsample, size: 60000}", "Flatten"),
        says=["model.layers.0", "2^31"],
    ),
    "dilation": dataset(
        PICTURES,
        layers(
            f"{{_target_: Conv2d, out_channels: 1, kernel_size: 3, padding: same,"
            f" dilation: {MOST}}}",
            "Flatten",
        ),
        says=["model.layers.0", "2^31"],
    ),
    "history of LBFGS": setting(
        layers(linear(20_000)),
        "optimizer={_target_: LBFGS, history_size: 10000}",
        says=["model", "of memory"],
    ),
    "parameter groups": setting(
        f"optimizer.params={listed('{params: a}', 2000)}", says=["optimizer.params", "more than"]
    ),
    "blocks": text("model.n_layer=1001", says=["model.n_layer", "1000]"]),
    "vocabulary": text(
        f"model.vocab_size={MOST}", f"{DATA}.tokenizer=bytes", says=["model", "2^31"]
    ),
    "positions": text(f"model.n_positions={MOST}", says=["model", "of memory"]),
    "devices": setting("trainer.devices=1025", says=["trainer.devices", "1024]"]),
    "steps": setting(f"trainer.max_steps={2**32}", says=["trainer.max_steps", "4294967295]"]),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content() if callable(content) else content
    with path.open("wb") as file:
        if isinstance(content, Sparse):
            file.write(content.head)
            file.truncate(content.size)
        else:
            file.write(content.encode() if isinstance(content, str) else content)


def set_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))


def run_within_limits(workspace, case):
    for name, content in case.files.items():
        write(workspace.path / name, content)
    # Each thread's stack counts towards the limit.
    result = workspace.run(*case.arguments, env={"OMP_NUM_THREADS": "2"}, preexec_fn=set_limits)
    for name in case.files:
        (workspace.path / name).unlink()
    return result


@pytest.mark.parametrize("name", CASES)
def test_refused_within_the_limits(workspace, name):
    run_within_limits(workspace, CASES[name]).failed(*CASES[name].phrases)


def test_cache_of_a_long_generation_is_refused(workspace):
    llama = (
        "model={_target_: Llama, vocab_size: 256, hidden_size: 64, intermediate_size: 4,"
        f" num_hidden_layers: 1, num_attention_heads: 1, max_position_embeddings: {MOST}}}"
    )
    run_within_limits(
        workspace, text(llama, "trainer.max_steps=0", "output_dir=out", says=[])
    ).succeeded()
    request = ["generate", "out", "--prompt", "a", "--context", MOST, "--max-new-tokens", 10**7]
    run_within_limits(workspace, Case(command=request, says=[])).failed("of memory")


def test_memory_that_ends_within_a_transform_is_an_error(workspace):
    case = transforms(
        "[{_target_: Pad, padding: 13000}, RandomInvert, {_target_: Resize, size: 8}]"
    )
    run_within_limits(workspace, case).failed("no memory is left", status=1)


def test_image_that_exceeds_the_memory_is_not_skipped_as_damaged(workspace):
    files = {"images/a/x.png": big.png(1), "images/a/y.jpg": big.jpeg(16_000)}
    case = dataset("ImageFolder, root: images, skip_damaged: true", FLAT, files=files, says=[])
    run_within_limits(workspace, case).failed("y.jpg", "more memory", status=1)

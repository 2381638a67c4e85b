"""ImageFolder on folders and pictures as people really have them."""

import json
import os
import shutil
import struct
import zlib

import numpy as np
import pytest
from pictures import (
    CONFIG,
    DATASET,
    LOADER,
    as_arrays,
    assert_same,
    make_folder,
    noise,
    picture,
    save,
)
from PIL import Image, ImageOps
from watching import watch_opens

VAL = "datamodule.val={dataset: {_target_: ImageFolder, root: val}, batch_size: 4}"


@pytest.fixture
def folder(workspace):
    workspace.config.write_text(CONFIG)
    workspace.images = make_folder(workspace.path / "train")
    return workspace


def show(workspace, paths, shape=(3, 12, 16)):
    """The pixels that a model gets from each file, through one that only passes them on."""
    np.save(workspace.path / "blank.npy", np.zeros((2, *shape), np.uint8))
    run = workspace.train(
        "task=Regression",
        f"{DATASET}={{_target_: TensorDataset, inputs: blank.npy, targets: blank.npy}}",
        f"model={{_target_: Conv2d, out_channels: {shape[0]}, kernel_size: 1, bias: false}}",
        "init=[{params: weight, _target_: dirac_}]",
        "trainer.max_steps=0",
    )
    workspace.run("predict", run.folder, *paths, "--output", "seen.npy").succeeded()
    return np.rint(np.load(workspace.path / "seen.npy") * 255).transpose(0, 2, 3, 1)


def png_chunk(kind, content):
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)


def rgb_png(width, height, depth, lines):
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(lines)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def test_each_kind_of_picture_comes_out_as_a_viewer_shows_it(folder):
    pixels = picture(0)
    image = Image.fromarray(pixels)
    grey = np.asarray(image.convert("L").convert("RGB"))
    palette = image.quantize(200)
    half_clear = image.copy()
    half_clear.putalpha(Image.linear_gradient("L").resize(image.size))
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), half_clear)
    keyed = np.where(np.asarray(palette)[..., None] == 0, 255, palette.convert("RGB"))
    best = {"quality": 100, "subsampling": 0}
    cases = {  # the image, how it is saved, what shows, and what its coding may lose
        "rgb.jpg": (image, best, pixels, 4),
        "cmyk.jpg": (image.convert("CMYK"), best, pixels, 4),
        "grey.jpg": (image.convert("L"), best, grey, 2),
        "progressive.jpg": (image, best | {"progressive": True}, pixels, 4),
        "png.jpg": (image, {"format": "PNG"}, pixels, 0),
        "grey.png": (image.convert("L"), {}, grey, 0),
        "grey-alpha.png": (image.convert("LA"), {}, grey, 0),
        "rgba.png": (image.convert("RGBA"), {}, pixels, 0),
        "clear.png": (half_clear, {}, on_white.convert("RGB"), 1),
        "palette.png": (palette, {}, palette.convert("RGB"), 0),
        "keyed.png": (palette, {"transparency": 0}, keyed, 0),
        "bits.png": (image.convert("1"), {}, image.convert("1").convert("RGB"), 0),
        "grey16.png": (Image.fromarray(grey[..., 0].astype(np.uint16) * 257), {}, grey, 0),
    }
    for name, (source, options, _, _) in cases.items():
        source.save(folder.path / name, **options)
    lines = b"".join(b"\0" + (line.astype(int) * 257).astype(">u2").tobytes() for line in pixels)
    (folder.path / "rgb16.png").write_bytes(rgb_png(16, 12, 16, lines))
    cases["rgb16.png"] = (None, None, pixels, 0)
    for (name, (_, _, expected, lost)), seen in zip(
        cases.items(), show(folder, cases), strict=True
    ):
        assert np.abs(seen - np.asarray(expected)).max() <= lost, name


def test_pictures_are_turned_upright(folder):
    paths = [folder.path / f"{turn}.{suffix}" for turn in range(1, 9) for suffix in ("jpg", "png")]
    for path in paths:
        exif = Image.Exif()
        exif[0x0112] = int(path.stem)
        save(path, noise(0, *((12, 16) if int(path.stem) < 5 else (16, 12))), exif=exif)
    expected = [ImageOps.exif_transpose(Image.open(path)) for path in paths]
    np.testing.assert_array_equal(show(folder, paths), np.stack(expected))


def test_a_model_of_grey_images_gets_a_picture_in_grey(folder):
    seen = show(folder, folder.images[:1], (1, 12, 16))
    np.testing.assert_array_equal(seen[0, ..., 0], Image.open(folder.images[0]).convert("L"))


def test_a_folder_trains_as_its_arrays_do(training):
    training.config.write_text(CONFIG)
    arrays = as_arrays(make_folder(training.path / "train", suffix="jpg"), training.path)
    moves = f"{DATASET}.transform=[{{_target_: RandomCrop, size: 9}}, RandomHorizontalFlip]"
    run = training.train(moves)
    assert_same(run.weights, training.train(f"{DATASET}={arrays}", moves).weights)
    assert all(0 <= share <= 1 for share in run.column("perf/data_wait"))
    assert len(run.column("perf/data_wait")) == 8


def test_clutter_is_ignored_and_the_case_of_extensions(folder):
    clean = folder.train()
    root = folder.path / "train"
    for clutter in (".DS_Store", "a/.DS_Store", "a/._000.jpg", "a/Thumbs.db", "notes.txt"):
        (root / clutter).write_bytes(b"\0\5\x16\7")
    for hidden in (".ipynb_checkpoints", "b/.ipynb_checkpoints"):
        save(root / hidden / "000-checkpoint.png", picture(1))
    (root / "a/000.png").rename(root / "a/000.JPG")
    (root / "c/deeper").mkdir()
    (root / "c/003.png").rename(root / "c/z.Png")  # a folder's own files come first
    (root / "c/004.png").rename(root / "c/deeper/0.png")
    assert_same(folder.train().weights, clean.weights)


def jpeg_with_a_hole(content):
    return content[: len(content) // 2] + b"\xff\xd9"


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("bad.jpg", lambda content: content[:-40], "cut off"),
        ("bad.jpg", jpeg_with_a_hole, "damaged"),
        ("bad.png", lambda content: content[:-40], "cut off"),
        ("bad.jpg", lambda content: b"", "is empty"),
        ("bad.jpg", lambda content: b"<html>404</html>", "neither a JPEG nor a PNG"),
        ("bad.bmp", lambda content: content, "neither a JPEG nor a PNG"),
        ("bad.png", lambda content: rgb_png(20000, 20000, 8, b""), "past the limit"),
    ],
)
def test_a_bad_image_is_named_or_skipped(folder, name, spoil, cause):
    crop = f"{DATASET}.transform=[{{_target_: CenterCrop, size: 12}}]"
    clean = folder.train(crop)
    path = folder.path / "train/b" / name
    save(path, noise(0, 24, 32))
    path.write_bytes(spoil(path.read_bytes()))
    folder.launch(crop).failed(str(path), cause, "skip_damaged")
    folder.run("check", "config.yaml", crop).failed(str(path), cause)
    for _ in range(2):  # the second start has it from the first one's note
        skipping = folder.train(crop, f"{DATASET}.skip_damaged=true")
        log = (skipping.folder / "train.log").read_text()
        assert str(path) in log
        assert "skipped 1 damaged" in log
        assert_same(skipping.weights, clean.weights)


def test_a_bad_image_on_one_rank_ends_the_job(folder):
    folder.images[7].write_bytes(folder.images[7].read_bytes()[:-40])
    folder.launch(ranks=2).failed(str(folder.images[7]), "cut off")


def test_folders_that_cannot_be_used_are_explained(folder):
    root = folder.path / "train"
    folder.launch(f"{DATASET}.root=train/a").failed("has no folders", "ROOT/cat/1.jpg")
    folder.launch(f"{DATASET}.root=nowhere").failed("nowhere", "No such file")
    save(root / "b/large.png", picture(0, 20, 20))
    folder.launch().failed("b/large.png", "20")
    (root / "b/large.png").unlink()
    (root / "a/loop").symlink_to(root / "a")
    folder.launch().failed("leads back up")
    (root / "a/loop").unlink()
    for path in (root / "b").iterdir():
        path.unlink()
    folder.launch().failed("train/b has no .jpg", "allow_empty")
    folder.train(f"{DATASET}.allow_empty=true")
    save(root / "d/0.png", picture(0))
    folder.launch(f"{DATASET}.allow_empty=true").failed("d/0.png has label 3", "0 to 2")


def test_validation_follows_the_class_map_of_training(folder):
    paths = make_folder(folder.path / "val", "bc")
    run = folder.train(VAL)
    arrays = folder.train(VAL, f"datamodule.val.dataset={as_arrays(paths, folder.path)}")
    assert run.column("val/loss") == arrays.column("val/loss")

    shutil.rmtree(folder.path / "train")
    metrics = json.loads(folder.run("eval", run.folder, ranks=2).succeeded().stdout)
    assert metrics["val/loss"] == pytest.approx(run.column("val/loss")[-1], rel=1e-5)
    shutil.copy(run.folder / "model.safetensors", folder.path / "alone.safetensors")
    alone = folder.run("eval", "config.yaml", VAL, "--checkpoint", "alone.safetensors").succeeded()
    assert json.loads(alone.stdout)["val/loss"] == pytest.approx(metrics["val/loss"], rel=1e-5)
    lines = folder.run("predict", run.folder, *paths).succeeded().stdout.splitlines()
    answers = [json.loads(line) for line in lines]
    assert [answer["file"] for answer in answers] == [str(path) for path in paths]
    right = [
        answer["name"] == path.parent.name for answer, path in zip(answers, paths, strict=True)
    ]
    assert np.mean(right) == pytest.approx(metrics["val/accuracy"])

    (folder.path / "val/c").rename(folder.path / "val/d")
    folder.run("eval", run.folder).failed("class `d`")
    make_folder(folder.path / "train")
    folder.launch(VAL).failed("datamodule.val", "class `d`")


def test_predict_brings_pictures_of_any_size_to_the_models(folder):
    run = folder.train(f"{DATASET}.transform=[{{_target_: RandomResizedCrop, size: 8}}, MixUp]")
    save(folder.path / "wide.jpg", picture(0, 30, 90))
    files = ["wide.jpg", folder.images[0], "wide.jpg"]
    lines = folder.run("predict", run.folder, *files).succeeded().stdout.splitlines()
    assert lines[0] == lines[2] != lines[1]
    np.save(folder.path / "one.npy", np.zeros((3, 8, 8), np.uint8))
    folder.run("predict", run.folder, "wide.jpg", "one.npy").failed("one.npy", "neither a JPEG")
    folder.run("predict", folder.train().folder, "wide.jpg").failed("wide.jpg", "[3, 12, 16]")


def test_the_content_identifies_the_run_and_not_the_place(folder):
    for index, path in enumerate(folder.images):  # all of one size
        save(path, noise(index, 12, 16), compress_level=0)
    folder.launch().succeeded()
    shutil.copytree(folder.path / "train", folder.path / "moved", copy_function=shutil.copy)
    assert "already finished" in folder.launch(f"{DATASET}.root=moved").succeeded().stdout
    before = folder.images[8].stat()
    save(folder.images[8], noise(99, 12, 16), compress_level=0)
    os.utime(folder.images[8], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert folder.images[8].stat().st_size == before.st_size
    folder.launch().succeeded()
    assert len(folder.run_folders()) == 2


def test_the_tree_is_listed_once_for_all_ranks(folder):
    with watch_opens(folder.path / "train") as opened:
        folder.train("trainer.max_steps=1", ranks=4)
    assert [opened.count(folder.path / "train" / name) for name in "abc"] == [1, 1, 1]


def test_a_resume_opens_no_file_that_was_consumed(folder):
    paths = make_folder(folder.path / "train", each=10)
    settings = [f"{LOADER}.batch_size=3", f"{LOADER}.shuffle=false", "trainer.max_epochs=1"]
    unbroken = folder.train(*settings)
    folder.launch(*settings, "output_dir=parts", "trainer.max_steps=9").succeeded()
    with watch_opens(folder.path / "train") as opened:
        folder.launch(*settings, "output_dir=parts", "trainer.max_steps=10").succeeded()
    assert sorted(path for path in opened if path.is_file()) == paths[27:]
    assert_same(type(unbroken)(folder.path / "parts").weights, unbroken.weights)

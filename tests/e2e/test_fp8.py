"""`precision: fp8`: which layers take it, and that its scales keep every promise."""

import numpy as np
import pytest
from harness import ROOT, distance, read_safetensors
from resuming import KEEP_ALL, assert_same_run, checkpoint, killed_after
from samples import layers, linear, make_split, save_split

FP8 = "trainer.precision=fp8"
BF16 = "trainer.precision=bf16"
# The first and the last layer are too narrow, and the GELU is applied by the next layer's cast.
MODEL = layers(linear(256), "ReLU", linear(272), "GELU", linear(256), "ReLU")
GPT2 = "{_target_: GPT2, vocab_size: 1003, n_positions: 7, n_layer: 1, n_head: 4, n_embd: 256}"
LLAMA = (
    "{_target_: Llama, vocab_size: 1003, hidden_size: 256, intermediate_size: 272,"
    " num_hidden_layers: 1, num_attention_heads: 4}"
)


@pytest.fixture
def training(training, device):
    if device == "cuda":
        result = training.launch(MODEL, FP8, "output_dir=probe", "trainer.max_steps=1")
        if result.status:
            result.failed("needs compute capability 8.9", "trainer.precision=bf16")
            pytest.skip("this GPU has no fp8")
    return training


def language_model(model):
    tokens = "{_target_: FakeTokens, size: 11, sequence_length: 7, vocab_size: 1003}"
    data = (f"datamodule.train.dataset={tokens}", "datamodule.val=null")
    return ("task=LanguageModeling", f"model={model}", *data)


def update_error(actual, expected, start):
    """The relative L2 error of what training changed, over all tensors."""
    errors = [np.square(actual[name] - expected[name]).sum() for name in start]
    changes = [np.square(expected[name] - start[name]).sum() for name in start]
    return float(np.sqrt(sum(errors) / sum(changes)))


@pytest.mark.parametrize(
    ("settings", "counts"),
    [((MODEL,), "2 of 4"), (language_model(GPT2), "5 of 5"), (language_model(LLAMA), "8 of 8")],
    ids=["layers", "GPT2", "Llama"],
)
def test_training_follows_bf16(training, settings, counts):
    start = training.train(*settings, "trainer.max_steps=0").weights
    settings = (*settings, "optimizer.lr=0.02")
    run = training.train(*settings, FP8)
    expected = training.train(*settings, BF16)
    assert counts in (run.folder / "train.log").read_text().partition(" linear layers")[0][-10:]
    assert run.column("train/loss") == pytest.approx(expected.column("train/loss"), rel=0.01)
    # An E5M2 value is off by up to 12%, and by 5% on average.
    assert 0.02 < update_error(run.weights, expected.weights, start) < 0.2


def test_narrow_and_odd_layers_stay_in_bf16(workspace):
    model = layers(linear(240), linear(256), linear(264), linear(256))
    run = workspace.train(model, FP8)
    assert "0 of 5 linear layers train in fp8" in (run.folder / "train.log").read_text()
    assert distance(run.weights, workspace.train(model, BF16).weights) == 0


@pytest.mark.parametrize("size", [2.0**-20, 2.0**14])
def test_scales_find_values_far_outside_the_range_of_fp8(training, size):
    inputs, labels = make_split(training.path, "train", 37, (256,))
    save_split(training.path, "train", inputs * np.float32(size), labels)
    model = layers(
        "{_target_: Linear, out_features: 256, bias: false}", "{_target_: LayerNorm, eps: 1e-30}"
    )
    settings = (model, "datamodule.val=null", "optimizer.lr=0", "trainer.max_steps=4")
    run, expected = training.train(*settings, FP8), training.train(*settings, BF16)
    for metric in ("train/loss", "train/grad_norm"):  # the first step has no scales yet
        assert run.column(metric)[1:] == pytest.approx(expected.column(metric)[1:], rel=0.03)


def test_a_resume_is_exact(training):
    settings = (MODEL, FP8, *KEEP_ALL)
    unbroken = training.train(*settings, ranks=2)
    assert read_safetensors(checkpoint(unbroken, 3))["fp8/input_levels"].all()
    resumed = killed_after(unbroken, 3, training)
    training.launch(*settings, f"output_dir={resumed.folder}", ranks=2).succeeded()
    assert_same_run(resumed, unbroken)


def test_a_run_may_branch_to_and_from_fp8(workspace):
    run = workspace.train(MODEL, BF16)
    for epochs, precision in ((3, FP8), (4, BF16)):
        run = workspace.train(
            MODEL, precision, f"resume={run.folder}", f"trainer.max_epochs={epochs}"
        )
        assert run.column("train/loss", "step")[-1] == 5 * epochs


def test_ranks_and_micro_batches_change_neither_the_scales_nor_much_else(training):
    start = training.train(MODEL, "trainer.max_steps=0").weights
    settings = (MODEL, FP8, "trainer.max_steps=5", *KEEP_ALL)
    one = training.train(*settings)
    for other in (
        training.train(*settings, ranks=3),
        training.train(*settings, "trainer.micro_batch_size=3"),
    ):
        saved, expected = (read_safetensors(checkpoint(run, 1)) for run in (other, one))
        for name in ("fp8/input_levels", "fp8/gradient_levels"):
            assert np.array_equal(saved[name], expected[name])
        assert update_error(other.weights, one.weights, start) < 0.05


def test_any_ranks_has_the_same_bits(training):
    settings = (MODEL, FP8, "trainer.reproducible=any_ranks", "trainer.micro_batch_size=3")
    assert_same_run(training.train(*settings, ranks=2), training.train(*settings))


def test_recomputation_has_the_same_bits(training):
    settings = (*language_model(GPT2), FP8, "freeze=['*c_fc.weight']")
    assert_same_run(training.train(*settings, "trainer.recompute=true"), training.train(*settings))


def test_saturation_hides_no_overflow(training):
    inputs, labels = make_split(training.path, "train", 37, (256,))
    inputs[:, 0] = 3.4e38  # which bf16 rounds to infinity
    save_split(training.path, "train", inputs, labels)
    result = training.launch(layers(linear(256)), FP8, "datamodule.val=null")
    result.failed("not finite", status=1)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_the_loss_curve_of_gpt_10m_stays_within_1_percent_of_bf16(training):
    sources = sorted(ROOT.glob("worker/**/*.[ch]"))
    (training.path / "text").write_bytes(b"".join(path.read_bytes() for path in sources))
    settings = ("datamodule.train.dataset.path=text", "trainer.log_every_n_steps=50")
    runs = [
        training.train(*settings, precision, config=ROOT / "configs/gpt-10m.yaml")
        for precision in (FP8, BF16)
    ]
    assert runs[0].column("train/loss") == pytest.approx(runs[1].column("train/loss"), rel=0.01)

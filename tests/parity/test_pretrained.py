"""Published weights and saved transformers folders: in, through a few steps, and out again."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
import yaml
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy

from .program import ProgramError, explaunch, option_defaults, train

STEPS = 2
RATE = 1e-3
UPDATE_BOUND = 1e-2
TEXT = "The best way to learn a language is to speak it with friends every day."
GPT2 = "openai-community/gpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download(name):
    files = ["config.json", "model.safetensors", "tokenizer.json"]
    return Path(snapshot_download(name, allow_patterns=files))


def fine_tuning(task, dataset, model, weights):
    """Each step takes the whole dataset, which has at most two samples."""
    return {
        "task": task,
        "datamodule": {"train": {"dataset": dataset, "batch_size": 2}},
        "model": model,
        "weights": str(weights),
        "optimizer": {"_target_": "SGD", "lr": RATE},
        "trainer": {"max_steps": STEPS, "devices": 1},
    }


def language_config(folder, work, tokenizer, length):
    """Takes the model's options from the folder's config.json, but for dropout."""
    source = json.loads((folder / "config.json").read_text())
    source |= source.get("rope_parameters", {})
    target = {"gpt2": "GPT2", "llama": "Llama"}[source["model_type"]]
    options = {k: source[k] for k in option_defaults(target) if k in source and "drop" not in k}
    (work / "text.txt").write_text(TEXT)
    dataset = {"_target_": "TextDataset", "path": str(work / "text.txt")}
    dataset |= {"sequence_length": length, "tokenizer": str(tokenizer)}
    return fine_tuning("LanguageModeling", dataset, {"_target_": target, **options}, folder)


def saved(config, work):
    (work / "config.yaml").write_text(yaml.safe_dump({**config, "output_dir": str(work / "none")}))
    return work / "config.yaml"


def assert_predicts(run, inputs, expected, work, device):
    np.save(work / "inputs.npy", inputs)
    explaunch("predict", run, work / "inputs.npy", "--output", work / "outputs.npy", *device)
    error = np.abs(np.load(work / "outputs.npy") - expected.detach().numpy()).max()
    print(f"largest error of an output: {error:.1e}", file=sys.stderr)
    assert error < 1e-3


def fine_tuning_error(config, model, loss, work, device):
    """Compares the change of the weights, then loads ours into `model`."""
    ours = train(config, work / "run", *device).weights
    start = {name: value.detach().clone() for name, value in model.named_parameters()}
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    theirs = model.state_dict()
    error = sum(float((ours[name] - theirs[name]).square().sum()) for name in start)
    change = sum(float((theirs[name] - start[name]).square().sum()) for name in start)
    print(f"relative error of the update: {(error / change) ** 0.5:.1e}", file=sys.stderr)
    model.load_state_dict(ours, strict=True)
    return (error / change) ** 0.5


@pytest.mark.downloads
@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_published_language_model(name, tmp_path, device):
    folder = download(name)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    ids = torch.tensor([tokenizer.encode(TEXT)])
    config = language_config(folder, tmp_path, folder / "tokenizer.json", ids.shape[1] - 1)
    path = saved(config, tmp_path)
    assert_predicts(path, ids, model(ids).logits, tmp_path, device)

    greedy = tokenizer.decode(model.generate(ids[:, :5], max_new_tokens=16, do_sample=False)[0])
    flags = ["--prompt", tokenizer.decode(ids[0, :5]), "--max-new-tokens=16", "--temperature=0"]
    assert explaunch("generate", path, *flags, *device) == greedy + "\n"

    assert (
        fine_tuning_error(config, model, lambda: model(ids, labels=ids).loss, tmp_path, device)
        < UPDATE_BOUND
    )
    assert_predicts(tmp_path / "run", ids, model(ids).logits, tmp_path, device)


@pytest.mark.downloads
def test_published_resnet(tmp_path, device):
    """Where rounding flips one ReLU, even PyTorch's update is 2e-2 from fp64's: so a median."""
    errors = [resnet_error(tmp_path / str(seed), seed, device) for seed in range(3)]
    assert np.median(errors) < UPDATE_BOUND


def resnet_error(tmp_path, seed, device):
    tmp_path.mkdir()
    folder = download("timm/resnet18.a1_in1k")
    model = timm.create_model("resnet18", checkpoint_path=folder / "model.safetensors").eval()
    images = torch.randn(2, 3, 96, 96, generator=torch.Generator().manual_seed(seed))
    labels = torch.tensor([3, 999])
    dataset = {"_target_": "TensorDataset"}
    for role, values in ("inputs", images), ("targets", labels):
        dataset[role] = str(tmp_path / f"train_{role}.npy")
        np.save(dataset[role], values)
    network = {"_target_": "ResNet", "depth": 18, "num_classes": 1000}
    config = fine_tuning("Classification", dataset, network, folder)
    assert_predicts(saved(config, tmp_path), images, model(images), tmp_path, device)
    model.train()
    error = fine_tuning_error(
        config, model, lambda: cross_entropy(model(images), labels), tmp_path, device
    )
    assert_predicts(tmp_path / "run", images, model.eval()(images), tmp_path, device)
    return error


def tiny_llama(**options):
    torch.manual_seed(0)
    sizes = {"vocab_size": 256, "hidden_size": 24, "intermediate_size": 9, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 3, "num_key_value_heads": 1, "initializer_range": 0.3}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, **options)).eval()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sharded_folder_with_scaled_rotations(dtype, tmp_path, device):
    scaling = {"rope_type": "linear", "factor": 2.0}
    model = tiny_llama(rope_parameters={**scaling, "rope_theta": 50.0}, tie_word_embeddings=True)
    for parameter in model.parameters():
        parameter.data = parameter.data.to(dtype)
    model.save_pretrained(tmp_path / "model", max_shard_size=4000)
    assert len(list(tmp_path.glob("model/*.safetensors"))) > 2
    config = language_config(tmp_path / "model", tmp_path, "bytes", 8)
    config["model"]["rope_scaling"] = scaling
    ids = torch.arange(22).reshape(2, 11)
    assert_predicts(saved(config, tmp_path), ids, model.float()(ids).logits, tmp_path, device)


def test_settings_that_shapes_do_not_show_must_agree(tmp_path):
    scaling = {"rope_type": "linear", "factor": 2.0, "rope_theta": 50.0}
    tiny_llama(rope_parameters=scaling).save_pretrained(tmp_path / "model")
    config = language_config(tmp_path / "model", tmp_path, "bytes", 8)
    changes = {"rope_theta": 1e4, "rms_norm_eps": 1e-3, "hidden_act": "relu", "rope_scaling": None}
    config["model"] |= changes
    with pytest.raises(ProgramError) as refusal:
        train(config, tmp_path / "run")
    assert str(refusal.value).count("\n  model.") == len(changes)
    assert "model.rope_theta is 10000, but the weights were made with 50" in str(refusal.value)
    with pytest.raises(ProgramError, match="describes another model"):
        train(config, tmp_path / "run", f"weights={tmp_path}/model/model.safetensors")
    train(config, tmp_path / "run", "weights.strict=false")
    assert "Warning" in (tmp_path / "run/train.log").read_text()


def test_a_tied_tensor_may_have_either_name_but_one_value(tmp_path):
    model = tiny_llama(tie_word_embeddings=True)
    model.save_pretrained(tmp_path / "model")
    config = language_config(tmp_path / "model", tmp_path, "bytes", 8)
    path = tmp_path / "model/model.safetensors"
    tensors = {name: value.clone() for name, value in load_file(path).items()}
    table = tensors["lm_head.weight"] = tensors.pop("model.embed_tokens.weight")
    save_file(tensors, path)
    exported = train(config, tmp_path / "run", "trainer.max_steps=0").weights
    assert exported["model.embed_tokens.weight"].equal(table)
    assert exported["lm_head.weight"].equal(table)
    save_file(tensors | {"model.embed_tokens.weight": table + 1}, path)
    with pytest.raises(ProgramError, match="but the model ties them"):
        train(config, tmp_path / "other")

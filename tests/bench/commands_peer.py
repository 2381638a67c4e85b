"""What explaunch's commands do to a run, in PyTorch: commands_peer.py COMMAND RUN PROMPT TOKENS.

The last line gives the seconds that came after the imports.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import yaml
from safetensors.torch import load_file

from .peer_models import image_model, language_model
from .torch_peer import tune_host

COMMAND, RUN, PROMPT, NEW_TOKENS = sys.argv[1], Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])
CONFIG = yaml.safe_load((RUN / "config.yaml").read_text())
LOADER = CONFIG["datamodule"]["train"]
LENGTH = LOADER["dataset"].get("sequence_length")


def read(name: str) -> torch.Tensor:
    return torch.from_numpy(np.load(LOADER["dataset"][name]))


def predict() -> torch.Tensor:
    inputs = read("inputs")
    model = image_model(CONFIG["model"], inputs.shape[1:])
    model.load_state_dict(load_file(RUN / "model.safetensors"), assign=True)
    model.to(memory_format=torch.channels_last)
    batches = inputs.split(LOADER["batch_size"])
    return torch.cat([model(x.contiguous(memory_format=torch.channels_last)) for x in batches])


def evaluate() -> None:
    logits, labels = predict(), read("targets")
    print(F.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean())


def generate() -> None:
    with torch.device("meta"):
        blank = language_model(CONFIG["model"])
    model = type(blank).from_pretrained(
        RUN, config=blank.config, generation_config=blank.generation_config
    )
    prompt = torch.tensor([list(PROMPT.encode())])
    print(model.generate(prompt, max_new_tokens=NEW_TOKENS, do_sample=False).tolist())


def check() -> None:
    if LENGTH:
        with torch.device("meta"):
            model = language_model(CONFIG["model"])
            print(model(torch.zeros(LOADER["batch_size"], LENGTH, dtype=torch.long)).logits.shape)
        return
    inputs, labels = read("inputs"), read("targets")
    print(inputs.isfinite().all(), labels.min(), labels.max())
    with torch.device("meta"):
        model = image_model(CONFIG["model"], inputs.shape[1:])
    print(model(inputs[: LOADER["batch_size"]].to("meta")).shape)


COMMANDS: dict[str, Callable[[], Any]] = {
    "eval": evaluate,
    "predict": lambda: np.save(RUN / "theirs.npy", predict().numpy()),
    "generate": generate,
    "check": check,
}

name = CONFIG["model"]["_target_"].lower()
importlib.import_module(f"transformers.models.{name}.modeling_{name}" if LENGTH else "parity.model")
tune_host()
started = time.perf_counter()
with torch.no_grad():
    COMMANDS[COMMAND]()
print("\n" + json.dumps({"seconds": time.perf_counter() - started}))

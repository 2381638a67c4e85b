"""mlp.yaml as a Hydra app that trains with Lightning, for `--multirun lr=A,B,...`.

The images are normalised once and held in tensors, and nothing is logged or saved, which favours
the peer.
"""

import gzip
from dataclasses import dataclass
from pathlib import Path

import hydra
import lightning
import torch
import torch.nn.functional as F
from hydra.core.config_store import ConfigStore
from torch.utils.data import DataLoader, TensorDataset
from torch_peer import mlp

DATA = Path("/usr/share/datasets/fashion-mnist")


@dataclass
class Settings:
    lr: float = 1e-3
    steps: int = 1


def read_bytes(name: str, header: int) -> torch.Tensor:
    content = bytearray(gzip.decompress((DATA / name).read_bytes()))
    return torch.frombuffer(content, dtype=torch.uint8, offset=header)


def read_split(prefix: str) -> TensorDataset:
    images = read_bytes(f"{prefix}-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)
    labels = read_bytes(f"{prefix}-labels-idx1-ubyte.gz", 8).long()
    return TensorDataset(images.div(255).sub_(0.286).div_(0.353), labels)


class Task(lightning.LightningModule):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.model = mlp()

    def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
        return F.cross_entropy(self.model(batch[0]), batch[1])

    def validation_step(self, batch: list[torch.Tensor], _index: int) -> None:
        self.log("val/accuracy", (self.model(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self) -> dict[str, object]:
        optimizer = torch.optim.AdamW(self.parameters(), self.settings.lr)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.settings.steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


@hydra.main(config_name="settings", version_base="1.3")
def main(settings: Settings) -> None:
    torch.manual_seed(0)
    train = DataLoader(read_split("train"), 128, shuffle=True)
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_steps=settings.steps,
        val_check_interval=min(settings.steps, len(train)),
        num_sanity_val_steps=0,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Task(settings), train, DataLoader(read_split("t10k"), 1000))
    print(f"accuracy {trainer.callback_metrics['val/accuracy']:.4f}", flush=True)


if __name__ == "__main__":
    ConfigStore.instance().store("settings", Settings)
    main()

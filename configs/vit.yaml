# A small vision transformer on Fashion-MNIST. The number of classes comes from the labels.
task: {_target_: Classification, loss: {_target_: CrossEntropyLoss, label_smoothing: 0.1}}

datamodule:
  train:
    dataset: &fashion
      _target_: FashionMNIST
      root: /usr/share/datasets/fashion-mnist
      transform: [RandomHorizontalFlip, &normalize {_target_: Normalize, mean: 0.286, std: 0.353}]
    batch_size: 128
  val:
    dataset: {<<: *fashion, train: false, transform: *normalize}
    batch_size: 500

model: {_target_: ViT, patch_size: 7, num_layers: 4, num_heads: 4, hidden_dim: 64, mlp_dim: 256}
optimizer: {_target_: AdamW, lr: 2e-3, weight_decay: 0.05}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 5}

# Squeezes Fashion-MNIST through 32 numbers. From this folder, with explaunch installed in PREFIX:
#
#     cc -shared -fPIC -I PREFIX/include autoencoder.c -o autoencoder.so -lm
#     explaunch autoencoder.yaml
plugins: [autoencoder.so]

task:
  _target_: Autoencoder
  noise: 0.1
  loss: {_target_: CharbonnierLoss, eps: 0.1}

datamodule:
  train:
    dataset: &fashion
      _target_: FashionMNIST
      root: /usr/share/datasets/fashion-mnist
      train: true
    batch_size: 128
  val:
    dataset: {<<: *fashion, train: false}
    batch_size: 1000

model:
  _target_: Sequential
  layers:
    - Flatten
    - {_target_: Linear, out_features: 256}
    - GELU
    - {_target_: Linear, out_features: 32}
    - {_target_: Linear, out_features: 256}
    - GELU
    - {_target_: Linear, out_features: 784}
    - Sigmoid
    - {_target_: Reshape, shape: [1, 28, 28]}

optimizer: {_target_: AdamW, lr: 2e-3}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 5}

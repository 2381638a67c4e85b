# Debian's dataset-fashion-mnist, or the same files under $FASHION_MNIST.
train:
  dataset: &fashion
    _target_: FashionMNIST
    root: ${oc.env:FASHION_MNIST,/usr/share/datasets/fashion-mnist}
    train: true
    transform:
      - {_target_: Normalize, mean: [0.286], std: [0.353]}
  batch_size: 128
val:
  dataset: {<<: *fashion, train: false}
  batch_size: 1000

# Each dataset and transform, and the types of input.
byte_images:
  data: {dtype: uint8}

byte_rows:
  data: {dtype: uint8, shape: [13]}
  datamodule.train.dataset.transform: &centre [{_target_: Normalize, mean: [128], std: [50]}]
  datamodule.val.dataset.transform: *centre

doubles:
  data: {dtype: float64, shape: [13]}

normalize_bytes: &normalize
  ranks: [1, 2]
  data: {dtype: uint8}
  datamodule.train.dataset.transform:
    - {_target_: Normalize, mean: [0.4, 0.5, 0.6], std: [0.2, 0.3, 0.4]}
    - {_target_: Normalize, mean: [0.1], std: [1.5], inplace: true}
  datamodule.val.dataset.transform:
    - {_target_: Normalize, mean: [0.5], std: [0.3, 0.4, 0.5]}

normalize_signals:
  <<: *normalize
  ranks: [1]
  data: {shape: [3, 13]}

fake_data:
  ranks: [2]
  datamodule.train.dataset: &fake
    _target_: FakeData
    size: 45
    image_size: [3, 7, 5]
    num_classes: 5
    transform: &normalise [{_target_: Normalize, mean: [0.3], std: [0.4]}]
  datamodule.val.dataset: {<<: *fake, size: 23, random_offset: 1000}

mnist_in_torchvision_layout:
  data: {dtype: uint8, shape: [28, 28], idx_folder: MNIST/raw}
  datamodule.train.dataset: &mnist {_target_: MNIST, root: ., transform: *normalise}
  datamodule.val.dataset: {<<: *mnist, train: false, download: true}

fashion_mnist:
  datamodule.train.dataset: &fashion
    _target_: FashionMNIST
    root: /usr/share/datasets/fashion-mnist
    transform: *normalise
  datamodule.train.batch_size: 33
  datamodule.val.dataset: {<<: *fashion, train: false, download: true}
  datamodule.val.batch_size: 999
  model.layers.3.out_features: 10

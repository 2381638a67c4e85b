# Training through transforms that run on the host. test_transforms.py compares each one's pixels.

augmented_bytes:
  ranks: [1, 2]
  seed: 3
  data: {dtype: uint8, shape: [3, 11, 9]}
  datamodule.train.dataset.transform:
    - {_target_: RandomResizedCrop, size: 8}
    - RandomHorizontalFlip
    - RandAugment
    - {_target_: RandomCrop, size: 8, padding: 1}
    - &normalize {_target_: Normalize, mean: [0.4, 0.5, 0.6], std: [0.2, 0.3, 0.4]}
  datamodule.val.dataset.transform:
    [{_target_: Resize, size: 10}, {_target_: CenterCrop, size: 8}, *normalize]
  model.layers: [Flatten, {_target_: Linear, out_features: 5}]

mixed_batches:
  ranks: [1, 2]
  trainer.micro_batch_size: 3
  data: {dtype: uint8, shape: [3, 11, 9]}
  datamodule.train.dataset.transform:
    - RandomHorizontalFlip
    - _target_: RandomChoice
      transforms: [{_target_: MixUp, num_classes: 5}, {_target_: CutMix, num_classes: 5}]
    - RandomVerticalFlip
  model.layers: [Flatten, {_target_: Linear, out_features: 5}]

warped_labels:
  ranks: [1, 2]
  data: {targets: labels, target_shape: [11, 9]}
  datamodule.train.dataset.transform:
    - {_target_: RandomAffine, degrees: 30, interpolation: bilinear}
    - {_target_: RandomResizedCrop, size: [11, 9]}
    - RandomHorizontalFlip
  model: {_target_: Conv2d, out_channels: 5, kernel_size: 3, padding: 1}
  optimizer.lr: 0.1

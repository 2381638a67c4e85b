# Spatial layers. A layer under test follows one with weights, so its input gradient counts.
conv1d:
  ranks: [1, 2]
  data: {shape: [3, 23]}
  model.layers:
    - {_target_: Conv1d, in_channels: 3, out_channels: 6, kernel_size: 3, stride: 2, padding: 2}
    - ReLU
    - {_target_: Conv1d, out_channels: 9, kernel_size: 2, dilation: 3, groups: 3, padding: same}
    - {_target_: Conv1d, out_channels: 4, kernel_size: 5, padding: 3, padding_mode: circular,
       bias: false}
    - Flatten
    - &head {_target_: Linear, out_features: 5}

conv3d:
  ranks: [1, 2]
  data: {shape: [3, 5, 7, 6]}
  model.layers:
    - {_target_: Conv3d, in_channels: 3, out_channels: 6, kernel_size: [2, 3, 1], stride: [1, 2, 1],
       padding: [1, 0, 2]}
    - ReLU
    - {_target_: Conv3d, out_channels: 4, kernel_size: 2, dilation: [1, 2, 3], groups: 2,
       padding: same, padding_mode: replicate, bias: false}
    - Flatten
    - *head

padding_modes:
  ranks: [1, 2]
  model.layers:
    - {_target_: Conv2d, out_channels: 5, kernel_size: 3, padding: [2, 8], padding_mode: reflect}
    - {_target_: Conv2d, out_channels: 4, kernel_size: [4, 2], padding: same, padding_mode: reflect}
    - {_target_: Conv2d, out_channels: 19, kernel_size: 3, stride: 3, padding: [1, 4],
       padding_mode: replicate}
    - {_target_: Conv2d, out_channels: 3, kernel_size: 3, padding: [5, 1], padding_mode: circular}
    - Flatten
    - *head

winograd:
  ranks: [1, 2]
  data: {shape: [3, 7, 10]}
  model.layers:
    - {_target_: Conv2d, out_channels: 17, kernel_size: 1}
    - {_target_: Conv2d, out_channels: 67, kernel_size: 3, padding: [0, 1]}
    - ReLU
    - {_target_: Conv2d, out_channels: 16, kernel_size: 3, padding: [3, 0], bias: false}
    - {_target_: ConvTranspose2d, out_channels: 18, kernel_size: 3, padding: 1}
    - Flatten
    - *head

wide_depthwise:
  ranks: [1, 2]
  data: {shape: [3, 13, 19]}
  model.layers:
    - {_target_: Conv2d, out_channels: 19, kernel_size: 1}
    - {_target_: Conv2d, out_channels: 19, kernel_size: [3, 11], groups: 19, padding: [1, 5]}
    - {_target_: Conv2d, out_channels: 19, kernel_size: 3, groups: 19, padding: [2, 1],
       stride: [2, 3], dilation: [3, 2]}
    - Flatten
    - *head

conv_transpose:
  ranks: [1, 2]
  data: {shape: [3, 5, 4]}
  model.layers:
    - &stem {_target_: Conv2d, out_channels: 6, kernel_size: 1}
    - {_target_: ConvTranspose2d, in_channels: 6, out_channels: 9, kernel_size: [3, 2], stride: 2,
       padding: [1, 0], output_padding: [1, 0], groups: 3}
    - ReLU
    - {_target_: ConvTranspose2d, out_channels: 2, kernel_size: 3, stride: [1, 2], dilation: [3, 4],
       padding: 2, output_padding: [2, 3], bias: false, padding_mode: zeros}
    - {_target_: ConvTranspose2d, out_channels: 3, kernel_size: 1, stride: [2, 1]}
    - Flatten
    - *head

average_pool:
  ranks: [1, 2]
  data: {shape: [3, 23, 18]}
  optimizer.lr: 0.1
  model.layers:
    - *stem
    - {_target_: AvgPool2d, kernel_size: 3, stride: [2, 1], padding: 1, count_include_pad: false}
    - {_target_: AvgPool2d, kernel_size: [3, 4], stride: [2, 3], padding: 1, ceil_mode: true}
    - {_target_: AvgPool2d, kernel_size: 2, stride: 1, divisor_override: 3}
    - {_target_: AvgPool2d, kernel_size: [2, 4], ceil_mode: true, count_include_pad: false}
    - Flatten
    - *head

adaptive_pool:
  ranks: [1, 2]
  model.layers:
    - *stem
    - {_target_: AdaptiveAvgPool2d, output_size: [4, 13]}
    - Flatten
    - *head

global_pool:
  data: {shape: [3, 23, 18]}
  optimizer.lr: 0.1
  model.layers: [*stem, ReLU, {_target_: AdaptiveAvgPool2d, output_size: 1}, Flatten, *head]

upsample_nearest:
  ranks: [1, 2]
  data: {shape: [3, 6, 5]}
  optimizer.lr: 0.005
  model.layers:
    - *stem
    - {_target_: Upsample, scale_factor: [1.7, 2]}
    - {_target_: Upsample, size: [13, 7], mode: nearest-exact}
    - {_target_: Upsample, scale_factor: [0.9, 1.3], recompute_scale_factor: true}
    - Flatten
    - *head

upsample_smooth:
  ranks: [1, 2]
  data: {shape: [3, 4, 5]}
  optimizer.lr: 0.005
  model.layers:
    - *stem
    - {_target_: Upsample, scale_factor: [1.7, 2], mode: bilinear}
    - {_target_: Upsample, size: [9, 7], mode: bilinear, align_corners: true}
    - {_target_: Upsample, scale_factor: [1.5, 0.8], mode: bicubic}
    - {_target_: Upsample, size: 11, mode: bicubic, align_corners: true}
    - Flatten
    - *head

upsample_sequences:
  data: {shape: [3, 7]}
  model.layers:
    - {_target_: Conv1d, out_channels: 5, kernel_size: 1}
    - {_target_: Upsample, scale_factor: 2.5, mode: linear}
    - Flatten
    - *head

upsample_volumes:
  data: {shape: [3, 2, 3, 4]}
  model.layers:
    - {_target_: Conv3d, out_channels: 2, kernel_size: 1}
    - {_target_: Upsample, size: [5, 4, 1], mode: trilinear, align_corners: true}
    - {_target_: Upsample, scale_factor: 2}
    - Flatten
    - *head

group_norm:
  ranks: [1, 2]
  data: {shape: [3, 19, 17]}
  optimizer.lr: 0.005
  model.layers:
    - {_target_: Conv2d, out_channels: 57, kernel_size: 1}
    - {_target_: GroupNorm, num_groups: 3, num_channels: 57}
    - ReLU
    - {_target_: Conv2d, out_channels: 6, kernel_size: 3, stride: 3}
    - {_target_: GroupNorm, num_groups: 6, eps: 0.1, bias: false}
    - Flatten
    - {_target_: GroupNorm, num_groups: 1, affine: false}
    - *head

group_norm_far_from_zero:
  data: {shape: [3, 19, 17]}
  optimizer.lr: 0.005
  datamodule.train.dataset.transform: &shift [{_target_: Normalize, mean: [-1000], std: [1]}]
  datamodule.val.dataset.transform: *shift
  model.layers: [{_target_: GroupNorm, num_groups: 1}, Flatten, *head]

crop_then_normalize: &crop
  ranks: [1, 2]
  seed: 5
  data: {dtype: uint8, shape: [3, 11, 20]}
  datamodule.train.dataset.transform:
    - {_target_: RandomCrop, size: [8, 17], padding: 2, fill: [0.1, 0.5, 1]}
    - RandomHorizontalFlip
    - &normalize {_target_: Normalize, mean: [0.4, 0.5, 0.6], std: [0.2, 0.3, 0.4]}
  datamodule.val.dataset.transform: [{_target_: CenterCrop, size: [8, 17]}, *normalize]
  model.layers: [*stem, Flatten, *head]

normalize_then_crop:
  <<: *crop
  trainer.micro_batch_size: 3
  datamodule.train.dataset.transform:
    - {_target_: RandomHorizontalFlip, p: 0.3}
    - {_target_: RandomCrop, size: [12, 19], padding: [1, 2, 0, 3], fill: 0.7}
    - *normalize
    - {_target_: RandomVerticalFlip, p: 0.6}
    - {_target_: RandomCrop, size: [14, 23], padding: [1, 0], pad_if_needed: true, fill: -2}
  datamodule.val.dataset.transform: [*normalize, {_target_: CenterCrop, size: [14, 23]}]
  model.layers: [Flatten, *head]

crop_edges:
  data: {shape: [5, 11, 9]}
  datamodule.train.dataset.transform:
    - {_target_: RandomCrop, size: 10, padding: [8, 3], padding_mode: reflect}
    - {_target_: RandomCrop, size: 12, pad_if_needed: true, padding_mode: edge}
    - {_target_: RandomCrop, size: [11, 9], padding: 4, padding_mode: symmetric}
  model.layers: [*stem, Flatten, *head]

crop_volumes:
  data: {shape: [2, 3, 6, 5]}
  datamodule.train.dataset.transform:
    - {_target_: RandomCrop, size: [6, 5], padding: 1}
    - RandomHorizontalFlip
  model.layers: [{_target_: Conv3d, out_channels: 3, kernel_size: 2}, Flatten, *head]

moved_labels: &moved
  ranks: [1, 2]
  data: {targets: labels, target_shape: [11, 9]}
  datamodule.train.dataset.transform:
    - {_target_: RandomCrop, size: [8, 7], padding: 2}
    - RandomHorizontalFlip
  datamodule.val.dataset.transform: [{_target_: CenterCrop, size: [8, 7]}]
  model: {_target_: Conv2d, out_channels: 5, kernel_size: 3, padding: 1}
  optimizer.lr: 0.1

moved_fields:
  <<: *moved
  data: {targets: numbers, target_shape: [5, 11, 9]}
  task: Regression

moved_probabilities:
  <<: *moved
  ranks: [1]
  data: {targets: probabilities, target_shape: [5, 11, 9]}
  datamodule.train.dataset.transform:
    - {_target_: RandomCrop, size: [8, 7], padding: 2, padding_mode: reflect}

resnet18: &resnet
  ranks: [1, 2]
  data: {shape: [3, 37, 33], val: 5}
  model: {_target_: ResNet, depth: 18, num_classes: 5}
  optimizer.lr: 0.003
  trainer.max_steps: 3

resnext50:
  <<: *resnet
  data: {shape: [2, 11, 9], val: 5}
  model: {_target_: ResNet, depth: 50, stem: cifar, num_classes: 5, groups: 3, width_per_group: 2,
          zero_init_residual: true}
  optimizer.lr: 0.01

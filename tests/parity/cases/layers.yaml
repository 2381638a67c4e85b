# Each layer's options. A layer under test follows one with weights, so its input gradient counts.
linear:
  data: {shape: [17]}
  model.layers:
    - {_target_: Linear, in_features: 17, out_features: 33, bias: false}
    - {_target_: ReLU, inplace: true}
    - {_target_: Linear, out_features: 1}
    - &head {_target_: Linear, out_features: 5}

linear_on_images:
  ranks: [1, 2]
  model.layers:
    - {_target_: Linear, out_features: 6}
    - &stem {_target_: Conv2d, out_channels: 6, kernel_size: 1}
    - {_target_: Linear, out_features: 7}
    - ReLU
    - Flatten
    - *head

bare_layer:
  data: {shape: [17]}
  model: *head

nested_sequential:
  model.layers:
    - ReLU
    - {_target_: Sequential, layers: [*stem, {_target_: Sequential, layers: [ReLU, Flatten]}]}
    - *head

conv_strides:
  ranks: [1, 2]
  data: {shape: [3, 17, 14]}
  model.layers:
    - {_target_: Conv2d, in_channels: 3, out_channels: 5, kernel_size: [3, 2], stride: [2, 1]}
    - ReLU
    - {_target_: Conv2d, out_channels: 17, kernel_size: 3, stride: [2, 3], padding: [2, 1]}
    - {_target_: Conv2d, out_channels: 3, kernel_size: 1, stride: 2, padding: 1, bias: false}
    - Flatten
    - *head

conv_padding_words:
  model.layers:
    - {_target_: Conv2d, out_channels: 5, kernel_size: [4, 3], padding: same, padding_mode: zeros}
    - {_target_: Conv2d, out_channels: 7, kernel_size: 2, padding: same, dilation: [3, 2]}
    - {_target_: Conv2d, out_channels: 3, kernel_size: 3, padding: valid, dilation: [2, 1]}
    - Flatten
    - *head

conv_groups:
  model.layers:
    - {_target_: Conv2d, out_channels: 6, kernel_size: 3, groups: 3}
    - {_target_: Conv2d, out_channels: 10, kernel_size: 3, padding: 1, groups: 2}
    - ReLU
    - {_target_: Conv2d, out_channels: 10, kernel_size: 3, stride: 2, groups: 10}
    - Flatten
    - *head

max_pool_overlapping:
  model.layers:
    - *stem
    - {_target_: MaxPool2d, kernel_size: 3, stride: 2, padding: 1}
    - {_target_: MaxPool2d, kernel_size: 2, stride: 1, dilation: [2, 3]}
    - Flatten
    - *head

max_pool_ceil_mode:
  model.layers:
    - *stem
    - {_target_: MaxPool2d, kernel_size: [3, 2], padding: [0, 1], ceil_mode: true}
    - ReLU
    - {_target_: MaxPool2d, kernel_size: 2, stride: [3, 2], ceil_mode: true}
    - Flatten
    - *head

flatten_pixels:
  model.layers:
    - *stem
    - {_target_: Flatten, start_dim: 2}
    - BatchNorm1d
    - {_target_: Linear, out_features: 7}
    - Flatten
    - *head

flatten_rows:
  model.layers:
    - *stem
    - {_target_: Flatten, start_dim: -3, end_dim: 2}
    - BatchNorm1d
    - Flatten
    - *head

batch_norm_options:
  ranks: [1, 2]
  data: {train: 47}
  model.layers:
    - *stem
    - {_target_: BatchNorm2d, num_features: 6, eps: 0.1, momentum: 0.4}
    - ReLU
    - {_target_: BatchNorm2d, affine: false, momentum: null}
    - Flatten
    - {_target_: Linear, out_features: 21}
    - {_target_: BatchNorm1d, num_features: 21, eps: 0.1, momentum: null}
    - ReLU
    - {_target_: BatchNorm1d, affine: false, momentum: 0.4}
    - *head

batch_norm_untracked:
  ranks: [1, 3]
  model.layers:
    - *stem
    - {_target_: BatchNorm2d, track_running_stats: false}
    - Flatten
    - {_target_: Linear, out_features: 21}
    - {_target_: BatchNorm1d, track_running_stats: false}
    - *head

batch_norm_unsynchronised:
  ranks: [2]
  datamodule.train.batch_size: 17
  model.layers:
    - *stem
    - {_target_: BatchNorm2d, sync: false}
    - Flatten
    - {_target_: Linear, out_features: 21}
    - {_target_: BatchNorm1d, sync: false}
    - *head

dropout: &dropout
  ranks: [1, 3]
  seed: 12345678901
  model.layers:
    - *stem
    - {_target_: Dropout, p: 0.25}
    - Flatten
    - {_target_: Dropout, p: 0}
    - {_target_: Linear, out_features: 37}
    - ReLU
    - {_target_: Dropout, inplace: true}
    - *head

dropout_in_micro_batches:
  <<: *dropout
  ranks: [2]
  trainer.micro_batch_size: 2

dropout_of_everything:
  model.layers: [Flatten, {_target_: Linear, out_features: 7}, {_target_: Dropout, p: 1}, *head]

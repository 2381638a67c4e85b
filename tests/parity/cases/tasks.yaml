# Each task with each kind of target, and the losses other than cross-entropy on labels.
top_five_and_names:
  ranks: [1, 2]
  data: {classes: 7, ignored: [2]}
  task: {_target_: Classification, classes: [a, b, c, d, e, f, no]}
  model.layers.3.out_features: 7

soft_targets:
  ranks: [1, 2]
  data: {targets: probabilities, target_shape: [5]}

soft_targets_of_pixels:
  ranks: [1, 2]
  data: {targets: probabilities, target_shape: [5, 11, 9]}
  model: &five_maps {_target_: Conv2d, out_channels: 5, kernel_size: 3, padding: 1}
  optimizer.lr: 0.1
  task:
    _target_: Classification
    loss: {_target_: CrossEntropyLoss, weight: [0.2, 3, 1, 0.7, 1.5], label_smoothing: 0.1}

labels_of_pixels:
  ranks: [1, 2]
  data: {targets: labels, target_shape: [1, 11, 9]}
  model: *five_maps
  optimizer.lr: 0.1
  task: {_target_: Classification, loss: {_target_: CrossEntropyLoss, ignore_index: 3}}
  trainer.micro_batch_size: 2

multi_label:
  ranks: [1, 2]
  data: {targets: flags, target_shape: [5]}
  task: {_target_: Classification, loss: {_target_: BCEWithLogitsLoss, reduction: mean}}

multi_label_pixels:
  ranks: [1, 2]
  data: {targets: probabilities, target_shape: [5, 11, 9]}
  model: *five_maps
  optimizer.lr: 0.1
  task:
    _target_: Classification
    loss:
      _target_: BCEWithLogitsLoss
      weight: [0.2, 3, 1, 0, 1.5]
      pos_weight: [2, 1, 0.3, 4, 7]

binary:
  ranks: [1, 2]
  data: {targets: flags, target_shape: []}
  model.layers.3.out_features: 1
  task: {_target_: Classification, loss: {_target_: BCEWithLogitsLoss, pos_weight: 2}}

one_number:
  ranks: [1, 2]
  data: {targets: numbers, target_shape: []}
  model.layers.3.out_features: 1
  optimizer.lr: 0.002
  task: {_target_: Regression, loss: {_target_: MSELoss, reduction: mean}}

vectors:
  ranks: [1, 2]
  data: {targets: numbers, target_shape: [5]}
  task: {_target_: Regression, loss: {_target_: L1Loss, reduction: mean}}
  trainer.micro_batch_size: 3

fields:
  ranks: [1, 2]
  data: {targets: numbers, target_shape: [5, 11, 9]}
  model: *five_maps
  task: {_target_: Regression, loss: {_target_: HuberLoss, delta: 0.7, reduction: mean}}

next_tokens:
  ranks: [1, 2]
  data: {shape: [7, 6], classes: 37, targets: labels, target_shape: [7]}
  model: {_target_: Linear, out_features: 37}
  optimizer.lr: 0.1
  task:
    _target_: LanguageModeling
    loss: {_target_: CrossEntropyLoss, ignore_index: 4, label_smoothing: 0.1}

# From 1,000 outputs on, a Linear layer pads its rows, which the loss and the metrics read in place.
padded_classes:
  ranks: [1, 2]
  data: {classes: 1003}
  model.layers.3.out_features: 1003

padded_soft_targets:
  data: {targets: probabilities, target_shape: [1003]}
  model.layers.3.out_features: 1003
  optimizer.lr: 0.5

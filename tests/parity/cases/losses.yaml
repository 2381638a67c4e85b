# Each loss's options.
class_weights:
  ranks: [1, 2]
  task: {_target_: Classification, loss: {_target_: CrossEntropyLoss, weight: [0.2, 3, 1, 0, 1.5]}}

label_smoothing:
  task:
    _target_: Classification
    loss: {_target_: CrossEntropyLoss, label_smoothing: 0.2, reduction: mean}

# The first step's micro-batches count 1, 0 and 1 targets, and the second step counts none.
ignored_labels:
  ranks: [1, 2]
  data: {ignored: [0, 1, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 20]}
  trainer.micro_batch_size: 3

cross_entropy_all_options:
  ranks: [3]
  task:
    _target_: Classification
    loss:
      _target_: CrossEntropyLoss
      weight: [0.2, 3, 1, 0.7, 1.5]
      ignore_index: 2
      label_smoothing: 0.1

many_classes:
  data: {classes: 131}
  model.layers.3.out_features: 131

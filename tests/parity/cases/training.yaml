# Ranks, micro-batches, short batches and precision.
batch_norm: &batch_norm
  ranks: [1, 2, 3]
  lr_scheduler: CosineAnnealingLR
  model.layers:
    - {_target_: Conv2d, out_channels: 7, kernel_size: 3, padding: 1, bias: false}
    - BatchNorm2d
    - ReLU
    - {_target_: MaxPool2d, kernel_size: 2}
    - {_target_: Conv2d, out_channels: 19, kernel_size: 3, padding: 1, bias: false}
    - BatchNorm2d
    - ReLU
    - Flatten
    - {_target_: Linear, out_features: 13, bias: false}
    - BatchNorm1d
    - ReLU
    - {_target_: Linear, out_features: 5}

batch_norm_adamw:
  <<: *batch_norm
  optimizer: {_target_: AdamW, lr: 0.003}

last_batch_of_one:
  <<: *batch_norm
  ranks: [1, 3]
  data: {train: 43, val: 2}

micro_batches:
  <<: *batch_norm
  data: {train: 55}
  datamodule.train.batch_size: 23
  trainer.micro_batch_size: 9

micro_batch_of_one:
  <<: *batch_norm
  ranks: [2]
  data: {train: 43}
  datamodule.train.batch_size: 17
  trainer.micro_batch_size: 8

batch_for_each_rank:
  ranks: [2]
  datamodule.train.batch_size_in_total: false
  datamodule.val.batch_size_in_total: false

drop_last:
  ranks: [2]
  datamodule.train.drop_last: true
  datamodule.val.drop_last: true

sparse_logging:
  trainer: {max_epochs: 3, log_every_n_steps: 4, val_every_n_steps: 5}

bf16_linear:
  ranks: [1, 2]
  data: {train: 450, val: 230}
  datamodule.train.batch_size: 61
  optimizer.lr: 0.03
  trainer.precision: bf16

# A model that learns quickly. With batch_norm's, or with many near ties among the logits, PyTorch's
# own autocast strays 2e-2 from its fp32 statistics and accuracies.
bf16_batch_norm:
  ranks: [1, 3]
  data: {train: 1000, val: 501}
  datamodule.train.batch_size: 151
  datamodule.val.batch_size: 100
  trainer.precision: bf16
  model.layers:
    - {_target_: Conv2d, out_channels: 7, kernel_size: 1}
    - {_target_: Conv2d, out_channels: 19, kernel_size: 3, padding: 1, bias: false}
    - BatchNorm2d
    - ReLU
    - {_target_: MaxPool2d, kernel_size: 2}
    - Flatten
    - {_target_: Dropout, p: 0.1}
    - {_target_: Linear, out_features: 5}
  optimizer.lr: 0.03

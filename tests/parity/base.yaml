# What every case starts from. 45 samples in batches of 7 leave a last batch of 3, and 20 steps end
# in the middle of the third epoch. catalogue.py writes the data.
task: Classification

datamodule:
  train:
    dataset: {_target_: TensorDataset, inputs: train-inputs.npy, targets: train-targets.npy}
    batch_size: 7
  val:
    dataset: {_target_: TensorDataset, inputs: val-inputs.npy, targets: val-targets.npy}
    batch_size: 10

model:
  _target_: Sequential
  layers:
    - Flatten
    - {_target_: Linear, out_features: 19}
    - ReLU
    - {_target_: Linear, out_features: 5}

optimizer: {_target_: SGD, lr: 0.02, momentum: 0.9}
trainer: {max_steps: 20, log_every_n_steps: 1}

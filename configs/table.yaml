# Regression from a CSV file with numbers, text and gaps. The rents are made up.
#   explaunch configs/table.yaml
#   explaunch predict runs/table/latest examples/rents/rents.csv --output predicted.csv
task: Regression

datamodule:
  train:
    dataset:
      _target_: CSVDataset
      path: ${here:../examples/rents/rents.csv}
      target: rent
      exclude: id
      fill_missing: median
      standardize: [inputs, targets]
    batch_size: 32
  split: {val: 0.15, test: 0.15}

model:
  _target_: Sequential
  layers:
    - {_target_: Linear, out_features: 64}
    - GELU
    - {_target_: Linear, out_features: 1}

optimizer: {_target_: AdamW, lr: 1e-2}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 40, val_every_n_steps: 70}

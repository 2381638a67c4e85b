# Regression of one number from a table of features, with residual blocks. Name two .npy files,
# [samples, features] and [samples]:
#   explaunch configs/regression.yaml datamodule.train.dataset.inputs=x.npy \
#       datamodule.train.dataset.targets=y.npy
task: {_target_: Regression, loss: HuberLoss}

datamodule:
  train:
    dataset: {_target_: TensorDataset, inputs: "???", targets: "???"}
    batch_size: 64

model:
  _target_: Sequential
  layers:
    - BatchNorm1d # puts features of any scale on an equal footing
    - {_target_: Linear, out_features: 64}
    - _target_: Repeat
      times: 2
      layers:
        - _target_: Residual
          layers:
            - LayerNorm
            - {_target_: Linear, out_features: 128}
            - GELU
            - {_target_: Linear, out_features: 64}
    - {_target_: Linear, out_features: 1}

optimizer: {_target_: AdamW, lr: 3e-3}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 20}

# A U-Net, written as a Graph, that gives each pixel one of 3 classes. Name two .npy files: images
# [samples, channels, height, width] with even sides, and labels [samples, height, width]:
#   explaunch configs/unet.yaml datamodule.train.dataset.inputs=images.npy \
#       datamodule.train.dataset.targets=masks.npy
task: Classification

datamodule:
  train:
    dataset: {_target_: TensorDataset, inputs: "???", targets: "???"}
    batch_size: 16

model:
  _target_: Graph
  nodes: # each reads the one before it, unless it has `inputs`
    encode: &narrow
      _target_: Sequential
      layers:
        - &conv {_target_: Conv2d, out_channels: 16, kernel_size: 3, padding: 1, bias: false}
        - BatchNorm2d
        - ReLU
    down: {_target_: MaxPool2d, kernel_size: 2}
    middle: {_target_: Sequential, layers: [{<<: *conv, out_channels: 32}, BatchNorm2d, ReLU]}
    up: {_target_: ConvTranspose2d, out_channels: 16, kernel_size: 2, stride: 2}
    skip: {_target_: Concatenate, inputs: [encode, up]}
    decode: *narrow # the same layers, with weights of its own
    logits: {_target_: Conv2d, out_channels: 3, kernel_size: 1}

optimizer: {_target_: AdamW, lr: 3e-3}
trainer: {max_epochs: 20}

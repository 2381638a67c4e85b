_target_: Sequential
layers:
  - {_target_: Conv2d, out_channels: 32, kernel_size: 3, padding: 1, bias: false}
  - BatchNorm2d
  - ReLU
  - {_target_: MaxPool2d, kernel_size: 2}
  - {_target_: Conv2d, out_channels: 64, kernel_size: 3, padding: 1, bias: false}
  - BatchNorm2d
  - ReLU
  - {_target_: MaxPool2d, kernel_size: 2}
  - Flatten
  - {_target_: Linear, out_features: 128}
  - ReLU
  - {_target_: Linear, out_features: 10}

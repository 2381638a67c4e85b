# Training goes on from any initialiser. test_initialisers.py checks the values.
every_initialiser:
  ranks: [2]
  model.layers:
    - {_target_: Conv2d, out_channels: 6, kernel_size: 3}
    - {_target_: Conv2d, out_channels: 6, kernel_size: 1}
    - BatchNorm2d
    - Flatten
    - &hidden {_target_: Linear, out_features: 12}
    - Tanh
    - *hidden
    - *hidden
    - *hidden
    - Tanh
    - *hidden
    - *hidden
    - {_target_: Linear, out_features: 5}
  optimizer: {_target_: SGD, lr: 0.01}
  init:
    - {_target_: zeros_, params: "*.bias", ndim: 1}
    - {_target_: dirac_, params: 0.weight, ndim: 4, groups: 2}
    - {_target_: kaiming_normal_, params: 1.*, ndim: 4, a: 0, mode: fan_out, nonlinearity: relu}
    - {_target_: uniform_, params: 2.weight, ndim: 1, a: 0.5, b: 1.5}
    - {_target_: constant_, params: 2.bias, ndim: 1, val: 0.1}
    - {_target_: orthogonal_, params: 4.*, ndim: 2, gain: 0.7}
    - {_target_: eye_, params: 6.*, ndim: 2}
    - {_target_: ones_, params: 6.*, ndim: 1}
    - {_target_: sparse_, params: 7.*, ndim: 2, sparsity: 0.3, std: 0.3}
    - {_target_: normal_, params: 7.*, ndim: 1, mean: 0.1, std: 0.2}
    - {_target_: xavier_uniform_, params: 8.*, ndim: 2, gain: tanh}
    - {_target_: trunc_normal_, params: 8.*, ndim: 1, mean: 0, std: 0.2, a: -0.1, b: 0.3}
    - {_target_: xavier_normal_, params: 10.*, ndim: 2, gain: 0.9}
    - {_target_: kaiming_uniform_, params: [11.*, 12.*], ndim: 2, a: 1, mode: fan_in, nonlinearity: leaky_relu}

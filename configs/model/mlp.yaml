_target_: Sequential
layers:
  - Flatten
  - {_target_: Linear, out_features: 512}
  - ReLU
  - {_target_: Linear, out_features: 256}
  - ReLU
  - {_target_: Linear, out_features: 10}

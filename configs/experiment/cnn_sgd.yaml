# @package _global_
# One file that changes several groups and values of fashion.yaml.
defaults:
  - override /model: cnn
  - override /optimizer: sgd

trainer: {max_epochs: 3}

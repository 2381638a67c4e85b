# @package _global_
# Successive halving over AdamW's options:
#   explaunch sweep configs/mlp.yaml +search=adamw
optimizer:
  lr: loguniform(1e-4, 1e-2)
  weight_decay: choice(0, 0.01, 0.1)

sweep: {method: halving, trials: 16, monitor: val/accuracy}

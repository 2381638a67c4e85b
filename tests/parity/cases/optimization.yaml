# The options of each optimizer and scheduler.
sgd_plain:
  optimizer: {_target_: SGD, lr: 0.05, dampening: 0.5}

sgd_dampening:
  optimizer: {_target_: SGD, lr: 0.05, momentum: 0.8, dampening: 0.3, weight_decay: 0.1}

sgd_nesterov:
  ranks: [2]
  optimizer: {_target_: SGD, lr: 0.02, momentum: 0.8, nesterov: true, weight_decay: 0.05}

sgd_maximize:
  optimizer:
    <<: &no_effect {foreach: true, fused: true, capturable: true, differentiable: true}
    _target_: SGD
    lr: 0.005
    momentum: 0.5
    weight_decay: 0.1
    maximize: true

adamw_defaults:
  optimizer: AdamW

adamw_options:
  ranks: [2]
  optimizer: {_target_: AdamW, lr: 0.004, betas: [0.7, 0.9], eps: 0.001, weight_decay: 0.5}

adamw_amsgrad:
  optimizer: {_target_: AdamW, lr: 0.004, betas: [0.9, 0.5], amsgrad: true}

adamw_maximize:
  optimizer: {<<: *no_effect, _target_: AdamW, maximize: true}

cosine_past_its_end:
  lr_scheduler: {_target_: CosineAnnealingLR, T_max: 8, eta_min: 0.003, interval: step}

cosine_by_epoch:
  lr_scheduler: {_target_: CosineAnnealingLR, T_max: 5, interval: epoch}

cosine_by_epoch_to_the_end:
  ranks: [2]
  lr_scheduler: {_target_: CosineAnnealingLR, interval: epoch}

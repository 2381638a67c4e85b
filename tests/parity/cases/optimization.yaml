# The options of each optimizer and scheduler.
sgd_plain:
  optimizer: {_target_: SGD, lr: 0.05, dampening: 0.5}

sgd_dampening:
  optimizer: {_target_: SGD, lr: 0.05, momentum: 0.8, dampening: 0.3, weight_decay: 0.1}

sgd_nesterov:
  ranks: [2]
  optimizer: {_target_: SGD, lr: 0.02, momentum: 0.8, nesterov: true, weight_decay: 0.05}

cosine_past_its_end:
  lr_scheduler: {_target_: CosineAnnealingLR, T_max: 8, eta_min: 0.003, interval: step}

cosine_by_epoch:
  lr_scheduler: {_target_: CosineAnnealingLR, T_max: 5, interval: epoch}

cosine_by_epoch_to_the_end:
  ranks: [2]
  lr_scheduler: {_target_: CosineAnnealingLR, interval: epoch}

linear_defaults:
  lr_scheduler: {_target_: LinearLR, interval: epoch}

warm_up_then_cosine:
  ranks: [2]
  trainer: {max_steps: 200, log_every_n_steps: 1, val_every_n_steps: 200}
  lr_scheduler:
    _target_: SequentialLR
    interval: step
    milestones: [30, 90, 120]
    schedulers:
      - {_target_: LinearLR, start_factor: 0.02, total_iters: 25}
      - {_target_: CosineAnnealingLR, eta_min: 0.004}
      - {_target_: LinearLR, start_factor: 0.9, end_factor: 0.1, total_iters: 40, interval: step}
      - CosineAnnealingLR

sequence_by_epoch:
  trainer: {max_steps: 200, log_every_n_steps: 1, val_every_n_steps: 200}
  lr_scheduler:
    _target_: SequentialLR
    interval: epoch
    milestones: [6, 17]
    schedulers:
      - LinearLR
      - CosineAnnealingLR
      - {_target_: LinearLR, start_factor: 1, end_factor: 0, total_iters: 15}

# The norm falls through the bound as the model learns.
clip_norm: &clip_norm
  ranks: [1, 2]
  clip_grad: {_target_: clip_grad_norm_, max_norm: 1.5, norm_type: 2, error_if_nonfinite: true, foreach: true}

clip_norm_of_micro_batches:
  <<: *clip_norm
  optimizer: {_target_: AdamW, lr: 0.004, eps: 0.01}
  trainer: {max_steps: 20, log_every_n_steps: 3, micro_batch_size: 3}

# 200 steps of each scheduler, with its defaults and with other options. An epoch has 7 steps. The
# momentum is not logged, but the weights depend on it.
constant_defaults: &long
  trainer: {max_steps: 200, log_every_n_steps: 1, val_every_n_steps: 200}
  lr_scheduler: {_target_: ConstantLR, <<: &by_epoch {interval: epoch, last_epoch: -1}}

constant_options:
  <<: *long
  lr_scheduler:
    {_target_: ConstantLR, factor: 0.2, total_iters: 70, <<: &by_step {interval: step, last_epoch: -1}}

cosine_defaults: {<<: *long, lr_scheduler: {_target_: CosineAnnealingLR, <<: *by_step}}
cosine_options:
  <<: *long
  lr_scheduler: {_target_: CosineAnnealingLR, T_max: 60, eta_min: 0.002, <<: *by_step}

restarts_defaults:
  <<: *long
  lr_scheduler: {_target_: CosineAnnealingWarmRestarts, T_0: 6, <<: *by_epoch}

restarts_options:
  <<: *long
  lr_scheduler: {_target_: CosineAnnealingWarmRestarts, T_0: 5, T_mult: 3, eta_min: 0.001, <<: *by_step}

cyclic_defaults: {<<: *long, lr_scheduler: {_target_: CyclicLR, base_lr: 0.004, max_lr: 0.1}}
cyclic_halving:
  <<: *long
  optimizer: {_target_: AdamW, eps: 0.001}
  lr_scheduler:
    _target_: CyclicLR
    <<: *by_step
    base_lr: 0.0003
    max_lr: 0.004
    step_size_up: 11
    step_size_down: 30
    mode: triangular2
    base_momentum: 0.3
    max_momentum: 0.85

cyclic_exponential:
  <<: *long
  lr_scheduler:
    {_target_: CyclicLR, base_lr: 0.001, max_lr: 0.03, step_size_up: 17, mode: exp_range, gamma: 0.99,
     cycle_momentum: false}

cyclic_function_of_cycles:
  <<: *long
  lr_scheduler: &scaled_cycle
    {_target_: CyclicLR, base_lr: 0.001, max_lr: 0.03, step_size_up: 9,
     scale_fn: {_target_: Piecewise, points: [1, 8, 150], values: [1, 0.5, 0.1]}}

cyclic_function_of_steps: {<<: *long, lr_scheduler: {<<: *scaled_cycle, scale_mode: iterations}}

exponential_defaults: {<<: *long, lr_scheduler: {_target_: ExponentialLR, gamma: 0.98, <<: *by_step}}

lambda_defaults:
  <<: *long
  lr_scheduler:
    _target_: LambdaLR
    <<: *by_step
    lr_lambda: &table {_target_: Piecewise, points: [3, 40, 170], values: [0.1, 1, 0.05]}

lambda_along_cosines:
  <<: *long
  lr_scheduler: {_target_: LambdaLR, lr_lambda: {<<: *table, between: cos}, <<: *by_step}

linear_defaults: {<<: *long, lr_scheduler: {_target_: LinearLR, <<: *by_epoch}}
linear_options:
  <<: *long
  lr_scheduler: {_target_: LinearLR, start_factor: 0.9, end_factor: 0.1, total_iters: 150, <<: *by_step}

multi_step_defaults: {<<: *long, lr_scheduler: {_target_: MultiStepLR, milestones: [9, 20], <<: *by_epoch}}
multi_step_options:
  <<: *long
  lr_scheduler: &falls {_target_: MultiStepLR, milestones: [90, 0, 30, 30], gamma: 0.7, <<: *by_step}

multiplicative_defaults:
  <<: *long
  lr_scheduler: &shrinks
    _target_: MultiplicativeLR
    <<: *by_step
    lr_lambda: {_target_: Piecewise, points: [0, 20, 90], values: [0.9, 1.02, 0.98], between: constant}

one_cycle_defaults:
  <<: *long
  ranks: [2]
  optimizer: SGD # whose momentum is 0 until the cycle sets it
  lr_scheduler: {_target_: OneCycleLR, max_lr: 0.02}

one_cycle_options:
  <<: *long
  optimizer: {_target_: AdamW, eps: 0.001}
  lr_scheduler:
    _target_: OneCycleLR
    <<: *by_step
    max_lr: 0.004
    total_steps: 205
    pct_start: 0.41
    anneal_strategy: linear
    base_momentum: 0.4
    max_momentum: 0.9
    div_factor: 8
    final_div_factor: 30
    three_phase: true

one_cycle_in_epochs:
  <<: *long
  lr_scheduler: {_target_: OneCycleLR, max_lr: 0.02, epochs: 29, cycle_momentum: false}

one_cycle_in_given_epochs:
  <<: *long
  lr_scheduler: {_target_: OneCycleLR, max_lr: 0.02, epochs: 20, steps_per_epoch: 11, pct_start: 0}

polynomial_defaults: {<<: *long, lr_scheduler: {_target_: PolynomialLR, <<: *by_epoch}}
polynomial_options:
  <<: *long
  lr_scheduler: &decays {_target_: PolynomialLR, total_iters: 180, power: 0.9, <<: *by_step}

step_defaults: {<<: *long, lr_scheduler: {_target_: StepLR, step_size: 10, <<: *by_epoch}}
step_options: {<<: *long, lr_scheduler: &halves {_target_: StepLR, step_size: 45, gamma: 0.5, <<: *by_step}}

averaging_defaults: {<<: *long, lr_scheduler: {_target_: SWALR, swa_lr: 0.004, <<: *by_epoch}}
averaging_options:
  <<: *long
  lr_scheduler: &settles {_target_: SWALR, swa_lr: 0.03, anneal_epochs: 25, anneal_strategy: linear, <<: *by_step}

plateau_defaults:
  trainer: &validated {max_steps: 200, log_every_n_steps: 1, val_every_n_steps: 3}
  optimizer: {_target_: SGD, lr: 0.05, momentum: 0.9, weight_decay: 0.05}
  lr_scheduler: ReduceLROnPlateau

plateau_options:
  ranks: [1, 2]
  trainer: *validated
  lr_scheduler:
    {_target_: ReduceLROnPlateau, <<: *by_epoch, mode: min, factor: 0.6, patience: 2, threshold: 0.01,
     threshold_mode: abs, cooldown: 3, min_lr: 0.001, eps: 0.0004}

plateau_of_accuracy:
  trainer: {max_steps: 200, log_every_n_steps: 1}
  lr_scheduler: {_target_: ReduceLROnPlateau, monitor: val/accuracy, factor: 0.5, patience: 4, threshold: 0.02}

chain_defaults:
  <<: *long
  lr_scheduler:
    _target_: ChainedScheduler
    <<: *by_step
    schedulers:
      - ConstantLR
      - {_target_: LinearLR, start_factor: 0.1, end_factor: 0.8, total_iters: 33}
      - {_target_: ExponentialLR, gamma: 0.998}
      - {_target_: ChainedScheduler, schedulers: [*falls, *shrinks, *decays]}
      - *halves

# In a chain, a rate with a floor has no closed form.
chain_with_floors:
  <<: *long
  lr_scheduler:
    _target_: ChainedScheduler
    interval: step
    schedulers:
      - {_target_: ExponentialLR, gamma: 0.99}
      - {_target_: CosineAnnealingLR, T_max: 70, eta_min: 0.003}
      - {<<: *settles, swa_lr: 0.01, anneal_epochs: 400, anneal_strategy: cos}

# At a milestone the sequence starts anew, and what the rest of the chain did is lost.
chain_with_a_sequence:
  <<: *long
  lr_scheduler:
    _target_: ChainedScheduler
    interval: step
    schedulers:
      - ConstantLR
      - _target_: SequentialLR
        milestones: [40, 120]
        schedulers: [LinearLR, CosineAnnealingLR, {_target_: CosineAnnealingWarmRestarts, T_0: 30}]
      - {_target_: ExponentialLR, gamma: 0.99}

# The first is skipped. MultiplicativeLR and SWALR go on from the rate that they find.
sequence_defaults:
  <<: *long
  lr_scheduler:
    _target_: SequentialLR
    <<: *by_step
    milestones: [0, 35, 70, 100, 130, 160]
    schedulers: [ConstantLR, *falls, *shrinks, *decays, *settles, {_target_: LambdaLR, lr_lambda: *table}, *halves]

# A cycle sets the base rate and the momentum for the others too.
sequence_with_cycles:
  <<: *long
  lr_scheduler:
    _target_: SequentialLR
    interval: step
    milestones: [20, 90, 120, 165]
    schedulers:
      - {_target_: LinearLR, total_iters: 20}
      - {_target_: OneCycleLR, max_lr: 0.03, div_factor: 5, base_momentum: 0.5, max_momentum: 0.7}
      - CosineAnnealingLR
      - {_target_: CyclicLR, base_lr: 0.002, max_lr: 0.02, step_size_up: 15, base_momentum: 0.5,
         max_momentum: 0.7}
      - *halves

# A list has the optimizer's own group first.
groups_in_a_sequence:
  <<: *long
  optimizer: &groups
    _target_: SGD
    lr: 0.02
    momentum: 0.5
    params: [{params: "3.*", lr: 0.005}, {name: bias, ndim: 1, lr: 0.04, momentum: 0}]
  lr_scheduler:
    _target_: SequentialLR
    interval: step
    milestones: [30, 60, 90, 130, 170]
    schedulers:
      - {_target_: LambdaLR, lr_lambda: &tables [*table, &slow {_target_: Piecewise, points: 0, values: 0.97}, *table]}
      - {_target_: CosineAnnealingLR, eta_min: 0.003}
      - {_target_: MultiplicativeLR, lr_lambda: [*slow, *slow, *table]}
      - {_target_: SWALR, swa_lr: [0.01, 0.02, 0.03]}
      - {_target_: CyclicLR, base_lr: [0.001, 0.002, 0.003], max_lr: [0.03, 0.02, 0.01], step_size_up: 7,
         base_momentum: [0.1, 0.5, 0.3], max_momentum: [0.6, 0.7, 0.8]}
      - *halves

groups_in_one_cycle:
  <<: *long
  ranks: [2]
  optimizer: *groups
  lr_scheduler:
    {_target_: OneCycleLR, max_lr: [0.01, 0.03, 0.002], base_momentum: [0.1, 0.8, 0.4], max_momentum: [0.6, 0.9, 0.95]}

groups_on_a_plateau:
  trainer: *validated
  optimizer: *groups
  lr_scheduler: {_target_: ReduceLROnPlateau, patience: 3, factor: 0.5, threshold: 0.02, min_lr: [0.004, 0, 0.03]}

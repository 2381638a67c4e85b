# Every optimizer with its defaults and with other options, then groups and clippers. The weights of
# these cases have the tighter OPTIMIZER_BOUND.
adadelta_defaults: {optimizer: Adadelta}
adadelta_options:
  optimizer:
    <<: &common
      {maximize: true, foreach: true, fused: true, capturable: true, differentiable: true,
       params: [{ndim: 1, lr: 0.003, maximize: false}]}
    _target_: Adadelta
    lr: 0.1
    rho: 0.7
    eps: 0.0001
    weight_decay: 0.1

adafactor_defaults: {optimizer: Adafactor}
adafactor_options:
  ranks: [2]
  optimizer: {<<: *common, _target_: Adafactor, lr: 0.02, beta2_decay: -0.5, eps: [0.01, 0.1], d: 1.1, weight_decay: 0.1}
# Channels-last kernels of each rank, a head that reads them flattened, and a rate past its cap.
adafactor_images:
  data: {shape: [3, 4, 5, 6]}
  optimizer: {_target_: Adafactor, lr: 0.01, params: [{params: 0.bias, lr: 0.4}]}
  model.layers:
    - {_target_: Conv3d, out_channels: 5, kernel_size: [3, 2, 4]}
    - Tanh
    - {_target_: Reshape, shape: [5, 8, 3]}
    - {_target_: Conv2d, out_channels: 17, kernel_size: [3, 2]}
    - {_target_: Reshape, shape: [17, 12]}
    - {_target_: Conv1d, out_channels: 4, kernel_size: 3}
    - Tanh
    - Flatten
    - {_target_: Linear, out_features: 5}
adafactor_padded_rows:
  optimizer: Adafactor
  model.layers: &padded
    - Flatten
    - {_target_: Linear, out_features: 1003}
    - Tanh
    - {_target_: Linear, out_features: 5}

adagrad_defaults: {optimizer: Adagrad}
adagrad_options:
  optimizer: {<<: *common, _target_: Adagrad, lr: 0.02, lr_decay: 0.1, weight_decay: 0.1, initial_accumulator_value: 0.3, eps: 0.01}
adagrad_padding_without_eps:
  optimizer: {_target_: Adagrad, lr: 0.001, eps: 0, weight_decay: 5}
  model.layers: *padded

adam_defaults: {optimizer: Adam}
adam_options:
  optimizer:
    <<: [*common, &moments {lr: 0.004, betas: [0.7, 0.6], eps: 0.001, weight_decay: 0.3}]
    _target_: Adam
    amsgrad: true
    decoupled_weight_decay: false
    params: &decoupled [{params: "3.*", decoupled_weight_decay: true, maximize: false}]

adamax_defaults: {optimizer: Adamax}
adamax_options:
  optimizer: {<<: [*common, *moments], _target_: Adamax}

adamw_defaults: {optimizer: AdamW}
adamw_options:
  ranks: [2]
  optimizer: {<<: [*common, *moments], _target_: AdamW, amsgrad: true}

asgd_defaults: {optimizer: ASGD}
asgd_options:
  optimizer: {<<: *common, _target_: ASGD, lr: 0.005, lambd: 3, alpha: 0.5, t0: 5, weight_decay: 0.1}
  lr_scheduler: &falling {_target_: ExponentialLR, gamma: 0.9, interval: step}

lamb_defaults: {optimizer: LAMB}
lamb_options:
  ranks: [2]
  optimizer:
    <<: [*common, *moments]
    _target_: LAMB
    bias_correction: false
    trust_clip: false
    always_adapt: false
    params:
      - {params: 1.bias, weight_decay: 0}
      - {params: 3.bias, weight_decay: 0, always_adapt: true}
      - {params: 3.weight, eps: 3, weight_decay: 0.01, trust_clip: true}
lamb_long_tensor:
  optimizer: {_target_: LAMB, lr: 0.01, eps: 0.001}
  model.layers: *padded

lars_defaults:
  optimizer: LARS
  clip_grad: {_target_: clip_grad_norm_, max_norm: 0.1}
lars_options:
  optimizer:
    <<: *common
    _target_: LARS
    lr: 0.2
    momentum: 0.8
    dampening: 0
    weight_decay: 0.1
    nesterov: true
    trust_coeff: 0.02
    eps: 0.1
    trust_clip: false
    always_adapt: false
    params:
      - {params: 1.bias, weight_decay: 0, lr: 0.01}
      - {params: 3.bias, weight_decay: 0, always_adapt: true, nesterov: false, dampening: 0.3}
      - {params: 3.weight, trust_clip: true, maximize: false}

# LBFGS magnifies rounding unless the problem is smooth and the batch stays the same.
lbfgs_defaults: &smooth
  data: {shape: [6], train: 200}
  datamodule.train.batch_size: 200
  model.layers: [{_target_: Linear, out_features: 5}]
  optimizer: LBFGS
lbfgs_options:
  <<: *smooth
  ranks: [2]
  trainer.micro_batch_size: 64
  optimizer: {_target_: LBFGS, lr: 0.5, max_iter: 5, max_eval: 3, history_size: 4, tolerance_grad: 0.002, tolerance_change: 0.00001, maximize: false}
  lr_scheduler: *falling
lbfgs_wolfe_widens:
  <<: *smooth
  trainer.max_steps: 3
  optimizer: {_target_: LBFGS, lr: 0.4, max_iter: 2, max_eval: 5, history_size: 3, line_search_fn: strong_wolfe}
lbfgs_wolfe_narrows:
  <<: *smooth
  trainer.max_steps: 5
  model.layers: [BatchNorm1d, Tanh, {_target_: Linear, out_features: 5}]
  optimizer: {_target_: LBFGS, lr: 30, max_iter: 2, max_eval: 7, line_search_fn: strong_wolfe}
lbfgs_maximize_clipped:
  <<: *smooth
  trainer.max_steps: 3
  optimizer: {_target_: LBFGS, lr: 0.3, max_iter: 2, maximize: true}
  clip_grad: {_target_: clip_grad_value_, clip_value: 0.2}

# So does Muon, unless the batch is large enough to give each gradient its full rank.
muon_defaults:
  <<: &large_batches {data: {shape: [24], train: 600, val: 500}, datamodule.train.batch_size: 300}
  init: [{params: "*", _target_: normal_, std: 0.01}]
  model.layers: &matrices
    - Flatten
    - {_target_: Linear, out_features: 3, bias: false}
    - Tanh
    - {_target_: Linear, out_features: 5, bias: false}
  optimizer: Muon
muon_options:
  <<: *large_batches
  ranks: [2]
  model.layers: *matrices
  optimizer:
    _target_: Muon
    lr: 0.03
    weight_decay: 0.5
    momentum: 0.7
    nesterov: false
    ns_coefficients: [2, -1.5, 0.5]
    eps: 0.001
    ns_steps: 4
    adjust_lr_fn: match_rms_adamw
    params: [{params: 3.weight, adjust_lr_fn: spectral_unclamped, ns_steps: 1}]
muon_with_adamw:
  <<: *large_batches
  data: {shape: [4], train: 600, val: 500}
  model.layers: *padded
  optimizer: {_target_: AdamW, lr: 0.0001, params: [{name: hidden, params: "1.*", ndim: 2, _target_: Muon, lr: 0.03}]}

nadam_defaults: {optimizer: NAdam}
nadam_options:
  optimizer: {<<: [*common, *moments], _target_: NAdam, momentum_decay: 0.5, decoupled_weight_decay: false, params: *decoupled}
nadam_cycled_momentum:
  optimizer: NAdam
  lr_scheduler: &cycle {_target_: OneCycleLR, max_lr: 0.01, base_momentum: 0.5}

radam_defaults: {optimizer: RAdam}
radam_options:
  optimizer: {<<: [*common, *moments], _target_: RAdam, betas: [0.7, 0.9], decoupled_weight_decay: false, params: *decoupled}

rmsprop_defaults:
  optimizer: RMSprop
  model.layers.2: Tanh
rmsprop_options:
  optimizer: {<<: *common, _target_: RMSprop, lr: 0.0003, alpha: 0.8, eps: 0.001, weight_decay: 0.1, momentum: 0.6, centered: true}

rprop_defaults: {<<: *smooth, optimizer: Rprop}
rprop_options:
  optimizer: {<<: *common, _target_: Rprop, lr: 0.001, etas: [0.3, 1.5], step_sizes: [0.0002, 0.002]}

sgd_defaults: {optimizer: SGD}
sgd_options:
  optimizer: {<<: *common, _target_: SGD, lr: 0.005, momentum: 0.5, dampening: 0.3, weight_decay: 0.1}
sgd_momentum_from_the_scheduler:
  optimizer: {_target_: SGD, dampening: 0.2}
  lr_scheduler: *cycle

# Each batch looks up some of the rows, and dropout leaves some of those without a gradient.
sparseadam_defaults: &lookups
  task: LanguageModeling
  datamodule.train.dataset: &tokens {_target_: FakeTokens, size: 45, sequence_length: 4, vocab_size: 41}
  datamodule.val.dataset: {<<: *tokens, size: 23, random_offset: 45}
  init: [{params: "*.weight", _target_: normal_, std: 0.3}]
  model.layers:
    - {_target_: Embedding, num_embeddings: 41, embedding_dim: 7, padding_idx: 3, sparse: true}
    - {_target_: Dropout, p: 0.7}
    - {_target_: Linear, out_features: 41}
  optimizer: {_target_: SGD, lr: 0.1, params: [{layer_type: Embedding, _target_: SparseAdam}]}
sparseadam_options:
  <<: *lookups
  ranks: [2]
  trainer.micro_batch_size: 2
  optimizer:
    <<: *common
    _target_: SparseAdam
    lr: 0.02
    betas: [0.7, 0.6]
    eps: 0.001
    params: [{layer_type: torch.nn.Linear, _target_: Adagrad}]

groups_of_a_transformer:
  <<: *lookups
  init: null
  freeze: ["1.norm1.*"]
  model.layers:
    - {_target_: Embedding, num_embeddings: 41, embedding_dim: 6}
    - {_target_: TransformerEncoderLayer, nhead: 2, dim_feedforward: 9, dropout: 0, is_causal: true}
    - RMSNorm
    - {_target_: Linear, out_features: 41}
  lr_scheduler: {_target_: CosineAnnealingLR, eta_min: 0.001}
  optimizer:
    _target_: AdamW
    lr: 0.01
    eps: 0.001
    weight_decay: 0.3
    params:
      - {name: norms, layer_type: "*Norm", lr: 0.03, weight_decay: 0}
      - {layer_type: MultiheadAttention, _target_: SGD, lr: 0.2, momentum: 0.5}
      - {layer_type: Linear, ndim: [1], weight_decay: 0, amsgrad: true}
      - {params: ["0.*", "3.*"], _target_: AdamW, betas: [0.5, 0.9]}

clip_largest: &clipped
  ranks: [2]
  model.layers: *padded
  clip_grad: {_target_: clip_grad_norm_, max_norm: 0.1, norm_type: .inf}
clip_sum:
  clip_grad: {_target_: clip_grad_norm_, max_norm: 30, norm_type: 1}
clip_other_norm:
  <<: *clipped
  ranks: [1]
  clip_grad: {_target_: clip_grad_norm_, max_norm: 0.3, norm_type: 3.5}
clip_values:
  ranks: [2]
  clip_grad: &values {_target_: clip_grad_value_, clip_value: 0.02, foreach: true}
clip_values_of_adafactor:
  optimizer: Adafactor
  clip_grad: *values

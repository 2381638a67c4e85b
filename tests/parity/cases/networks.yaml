# Activations, norms, embeddings, attention and containers.
activations: &briefly
  ranks: [1, 2]
  trainer.max_steps: 3
  optimizer.lr: 0.2
  model.layers:
    - Flatten
    - {_target_: LeakyReLU, negative_slope: 0.3, inplace: false}
    - &hidden {_target_: Linear, out_features: 19}
    - {_target_: Residual, layers: [GELU, {_target_: GELU, approximate: tanh}]}
    - *hidden
    - {_target_: Residual, layers: [{_target_: SiLU, inplace: false}], shortcut: Tanh}
    - *hidden
    - {_target_: Residual, layers: [LeakyReLU, Identity], shortcut: Sigmoid}
    - &head {_target_: Linear, out_features: 5}

# Inputs reach about 100, where an exponential would overflow or a series drift.
activations_far_from_zero:
  <<: *briefly
  optimizer.lr: 0.001
  datamodule.train.dataset.transform: [{_target_: Normalize, mean: [0], std: [0.02]}]
  model:
    _target_: Graph
    nodes:
      x: {_target_: Conv2d, out_channels: 3, kernel_size: 1}
      a: GELU
      b: {_target_: GELU, approximate: tanh, inputs: x}
      c: {_target_: SiLU, inputs: x}
      d: {_target_: Tanh, inputs: x}
      e: {_target_: Sigmoid, inputs: x}
      f: {_target_: Softmax, dim: 1, inputs: x}
      sum: {_target_: Add, inputs: [a, b, c, d, e, f]}
      head: {_target_: Sequential, layers: [Flatten, LayerNorm, *head]}

norms_and_softmax:
  <<: *briefly
  model.layers:
    - &stem {_target_: Conv2d, out_channels: 7, kernel_size: 3}
    - {_target_: Residual, layers: [{_target_: Softmax, dim: 1}, {_target_: LayerNorm, eps: 0.1}]}
    - {_target_: Residual, layers: [{_target_: Softmax, dim: -2}, {_target_: RMSNorm, eps: 0.1}]}
    - {_target_: LayerNorm, normalized_shape: [9, 7], bias: false}
    - {_target_: RMSNorm, normalized_shape: 7, elementwise_affine: false}
    - {_target_: LayerNorm, elementwise_affine: false}
    - Flatten
    - RMSNorm
    - *head

shapes:
  <<: *briefly
  model.layers:
    - *stem
    - {_target_: Slice, dim: 1, start: -6, stop: 100}
    - {_target_: Permute, dims: [0, 2, -1, 1]}
    - *hidden
    - {_target_: Slice, dim: 2, start: 1, stop: -1, step: 2}
    - {_target_: Permute, dims: [0, 3, 1, 2]}
    - BatchNorm2d
    - {_target_: Reshape, shape: [3, -1, 3, 3]}
    - {_target_: Permute, dims: [0, 3, 2, 1, 4]}
    - {_target_: Mean, dim: [1, -1]}
    - {_target_: Mean, dim: 2, keepdim: true}
    - Flatten
    - *head

padded_widths:
  <<: *briefly
  data: {classes: 1003}
  optimizer.lr: 0.5
  model.layers:
    - Flatten
    - {_target_: Linear, out_features: 1001}
    - GELU
    - {_target_: Linear, out_features: 1003}

residual_blocks: &residual_blocks
  <<: *briefly
  optimizer.lr: 0.05
  model.layers:
    - *stem
    - _target_: Repeat
      times: 2
      layers:
        - _target_: Residual
          layers: [&same {_target_: Conv2d, out_channels: 7, kernel_size: 3, padding: 1}, BatchNorm2d]
        - ReLU
    - {_target_: Repeat, times: 3, shared: true, layers: [*same, BatchNorm2d, {_target_: Dropout, p: 0.1}]}
    - _target_: Residual
      layers: [{_target_: Conv2d, out_channels: 4, kernel_size: 3, padding: 1}, BatchNorm2d]
      shortcut: {_target_: Conv2d, out_channels: 4, kernel_size: 1}
    - Flatten
    - *head

residual_blocks_recomputed:
  <<: *residual_blocks
  trainer.recompute: true

u_net: &u_net
  <<: *briefly
  data: {shape: [3, 10, 6], targets: labels, target_shape: [1, 10, 6]}
  model:
    _target_: Graph
    nodes:
      down: {_target_: Sequential, layers: [*same, BatchNorm2d, SiLU]}
      pool: {_target_: MaxPool2d, kernel_size: 2}
      bottom: {_target_: Conv2d, out_channels: 9, kernel_size: 3, padding: 1}
      up: {_target_: ConvTranspose2d, out_channels: 3, kernel_size: 2, stride: 2}
      joined: {_target_: Concatenate, inputs: [up, down, input], dim: 1}
      out: {_target_: Conv2d, out_channels: 5, kernel_size: 1}

gated_block:
  <<: *briefly
  model:
    _target_: Graph
    nodes:
      x: *stem
      squeezed: {_target_: Mean, dim: [2, 3], keepdim: true}
      excited: {_target_: Sequential, layers: [{_target_: Conv2d, out_channels: 7, kernel_size: 1}, Sigmoid]}
      gain: {_target_: Parameter, shape: [7], value: 1.5}
      gated: {_target_: Multiply, inputs: [excited, x, gain]}
      places: {_target_: Parameter, shape: [9, 1], std: 0.3}
      sum: {_target_: Add, inputs: [places, gated]}
      first: {_target_: Linear, out_features: 7}
      second: {_target_: Linear, out_features: 7, shares: first}
      both: {_target_: Concatenate, inputs: [first, second], dim: -1}
      head: {_target_: Sequential, layers: [Flatten, *head]}

attention: &sequences
  <<: *briefly
  data: {shape: [11, 15]}
  model:
    _target_: Graph
    nodes:
      x: {_target_: MultiheadAttention, embed_dim: 15, num_heads: 3, is_causal: true, batch_first: true}
      query: {_target_: Slice, inputs: input, dim: 1, stop: 7}
      cross: {_target_: MultiheadAttention, inputs: [query, x], num_heads: 5, bias: false}
      three: {_target_: MultiheadAttention, inputs: [query, input, x], num_heads: 1, dropout: 0.2}
      sum: {_target_: Add, inputs: [cross, three]}
      head: {_target_: Sequential, layers: [Flatten, *head]}

encoder_layers:
  <<: *sequences
  optimizer.lr: 0.1
  model:
    _target_: Sequential
    layers:
      - {_target_: TransformerEncoderLayer, nhead: 3, dim_feedforward: 23}
      - _target_: TransformerEncoderLayer
        d_model: 15
        nhead: 5
        dim_feedforward: 7
        dropout: 0
        activation: gelu
        layer_norm_eps: 0.1
        norm_first: true
        bias: false
        batch_first: true
        is_causal: true
      - Flatten
      - *head

tied_embedding:
  <<: *briefly
  task: LanguageModeling
  datamodule.train.dataset: &tokens {_target_: FakeTokens, size: 45, sequence_length: 9, vocab_size: 13}
  datamodule.val.dataset: {<<: *tokens, size: 23, random_offset: 45}
  model:
    _target_: Graph
    nodes:
      table: {_target_: Embedding, num_embeddings: 13, embedding_dim: 7, padding_idx: -2}
      mix: {_target_: MultiheadAttention, num_heads: 1, is_causal: true}
      head: {_target_: Linear, out_features: 13, bias: false, shares: table}

bf16:
  ranks: [2]
  data: {train: 1000, val: 501, shape: [3, 7, 8]}
  datamodule.train.batch_size: 151
  datamodule.val.batch_size: 100
  trainer.precision: bf16
  optimizer: {_target_: AdamW, lr: 0.016, eps: 0.001}
  model:
    _target_: Graph
    nodes:
      x: {_target_: Sequential, layers: [*same, GELU]}
      gain: {_target_: Parameter, shape: [7, 1, 1], value: 1}
      gated: {_target_: Multiply, inputs: [x, gain]}
      joined: {_target_: Concatenate, inputs: [gated, input]}
      rows: {_target_: Reshape, shape: [10, -1]}
      encoder: {_target_: TransformerEncoderLayer, nhead: 7, dim_feedforward: 19}
      head: {_target_: Sequential, layers: [Flatten, RMSNorm, *head]}

# Gradients pass through the frozen layers, and weight decay leaves them alone.
frozen_in_the_middle:
  <<: *residual_blocks
  freeze: ["1.0.*", "1.1.0.1.bias", "3.1.weight", "3.shortcut.*"]
  optimizer: {_target_: SGD, lr: 0.05, weight_decay: 0.1}
  clip_grad: {_target_: clip_grad_norm_, max_norm: 1}

frozen_encoder:
  <<: *u_net
  freeze: ["down.*", "bottom.weight"]

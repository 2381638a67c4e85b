# The cases of `ci/bench wide`. `batch` is each rank's. A case with a `length` reads tokens; the
# others read samples of a `shape`, with one label each, or with `dense` one for each pixel.
training:
  odd-mlp:
    shape: [3, 17, 19]
    classes: 7
    batch: 37
    model:
      - Flatten
      - {_target_: Linear, out_features: 333}
      - GELU
      - {_target_: Linear, out_features: 777}
      - LayerNorm
      - Tanh
      - {_target_: Linear, out_features: 7}
  mlp-batch-2: &mlp
    shape: [1, 28, 28]
    classes: 10
    batch: 2
    model:
      - Flatten
      - {_target_: Linear, out_features: 512}
      - ReLU
      - {_target_: Linear, out_features: 256}
      - ReLU
      - {_target_: Linear, out_features: 10}
  mlp-batch-4096: {<<: *mlp, batch: 4096}
  odd-cnn: &odd-cnn
    shape: [3, 45, 37]
    classes: 11
    batch: 21
    model:
      - {_target_: Conv2d, out_channels: 13, kernel_size: 5, padding: 2}
      - BatchNorm2d
      - ReLU
      - {_target_: MaxPool2d, kernel_size: 3, stride: 2}
      - {_target_: Conv2d, out_channels: 27, kernel_size: 3}
      - {_target_: GroupNorm, num_groups: 3}
      - SiLU
      - {_target_: Conv2d, out_channels: 51, kernel_size: 3, stride: 2}
      - ReLU
      - Flatten
      - {_target_: Linear, out_features: 11}
  depthwise-3x3: # as in MobileNet
    shape: [3, 64, 64]
    classes: 10
    batch: 16
    model:
      - {_target_: Conv2d, out_channels: 24, kernel_size: 3, stride: 2, padding: 1, bias: false}
      - BatchNorm2d
      - &expand {_target_: Conv2d, out_channels: 144, kernel_size: 1, bias: false}
      - BatchNorm2d
      - ReLU
      - {<<: *expand, kernel_size: 3, stride: 2, padding: 1, groups: 144}
      - BatchNorm2d
      - ReLU
      - {<<: *expand, out_channels: 24}
      - *expand
      - {<<: *expand, kernel_size: 3, padding: 1, groups: 144}
      - BatchNorm2d
      - ReLU
      - &pool {_target_: AdaptiveAvgPool2d, output_size: 1}
      - Flatten
      - &head {_target_: Linear, out_features: 10}
  depthwise-7x7: # as in ConvNeXt
    shape: [3, 96, 96]
    classes: 10
    batch: 8
    model:
      - {_target_: Conv2d, out_channels: 96, kernel_size: 4, stride: 4}
      - _target_: Residual
        layers:
          - {_target_: Conv2d, out_channels: 96, kernel_size: 7, padding: 3, groups: 96}
          - {_target_: Permute, dims: [0, 2, 3, 1]}
          - LayerNorm
          - {_target_: Linear, out_features: 384}
          - GELU
          - {_target_: Linear, out_features: 96}
          - {_target_: Permute, dims: [0, 3, 1, 2]}
      - *pool
      - Flatten
      - *head
  conv1d:
    shape: [6, 1000]
    classes: 10
    batch: 16
    model:
      - {_target_: Conv1d, out_channels: 40, kernel_size: 9, stride: 2}
      - BatchNorm1d
      - ReLU
      - {_target_: Conv1d, out_channels: 80, kernel_size: 5, dilation: 3, groups: 4}
      - ReLU
      - {_target_: Mean, dim: [2]}
      - *head
  unet:
    shape: [3, 96, 96]
    classes: 3
    dense: true
    batch: 4
    model:
      _target_: Graph
      nodes:
        encode: &narrow
          _target_: Sequential
          layers:
            - &conv {_target_: Conv2d, out_channels: 16, kernel_size: 3, padding: 1, bias: false}
            - BatchNorm2d
            - ReLU
        down: {_target_: MaxPool2d, kernel_size: 2}
        middle: {_target_: Sequential, layers: [{<<: *conv, out_channels: 32}, BatchNorm2d, ReLU]}
        up: {_target_: ConvTranspose2d, out_channels: 16, kernel_size: 2, stride: 2}
        skip: {_target_: Concatenate, inputs: [encode, up]}
        decode: *narrow
        logits: {_target_: Conv2d, out_channels: 3, kernel_size: 1}
  resnet18:
    shape: [3, 64, 64]
    classes: 10
    batch: 8
    model: &resnet {_target_: ResNet, depth: 18, num_classes: 10}
  vit:
    shape: [3, 64, 64]
    classes: 10
    batch: 16
    model:
      {_target_: ViT, patch_size: 8, num_layers: 2, num_heads: 3, hidden_dim: 192, mlp_dim: 768,
       num_classes: 10}
  llama: &llama
    length: 256
    batch: 4
    model:
      {_target_: Llama, vocab_size: 256, hidden_size: 256, intermediate_size: 688,
       num_hidden_layers: 2, num_attention_heads: 4, num_key_value_heads: 2}
  odd-gpt:
    length: 77
    batch: 7
    model: {_target_: GPT2, vocab_size: 5003, n_positions: 77, n_layer: 2, n_head: 3, n_embd: 150}
  long-gpt:
    length: 4096
    batch: 1
    model: {_target_: GPT2, vocab_size: 256, n_positions: 4096, n_layer: 1, n_head: 2, n_embd: 128}

# `samples` are evaluated and predicted, and `new_tokens` generated.
commands:
  odd-cnn: {<<: *odd-cnn, batch: 100, samples: 1000}
  resnet18: {shape: [3, 224, 224], classes: 10, batch: 32, samples: 256, model: *resnet}
  llama: {<<: *llama, new_tokens: 200}
  gpt2: {length: 1024, batch: 1, new_tokens: 64, model: {_target_: GPT2, vocab_size: 50257}}

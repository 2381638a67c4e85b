# Against transformers and torchvision. Large initial weights make attention far from uniform, so
# that positions and rotations count.
gpt2: &language
  ranks: [1, 2]
  task: LanguageModeling
  datamodule.train.dataset: &tokens {_target_: FakeTokens, size: 17, sequence_length: 13, vocab_size: 37}
  datamodule.val.dataset: {<<: *tokens, size: 11, random_offset: 17}
  trainer.max_steps: 3
  optimizer.lr: 0.3
  model: &gpt2 {_target_: GPT2, vocab_size: 1003, n_positions: 17, n_embd: 21, n_layer: 2, n_head: 3}

gpt2_options:
  <<: *language
  trainer.recompute: true
  trainer.micro_batch_size: 3
  model:
    <<: *gpt2
    vocab_size: 37
    n_inner: 11
    activation_function: gelu
    resid_pdrop: 0.1
    embd_pdrop: 0.2
    attn_pdrop: 0.3
    layer_norm_epsilon: 0.01
    initializer_range: 0.3
    tie_word_embeddings: false

gpt2_partly_frozen:
  <<: *language
  freeze: ["transformer.wte.*", "*.h.0.*", "*.ln_2.weight"]
  optimizer: {_target_: AdamW, lr: 0.01, eps: 0.001, weight_decay: 0.3}

llama:
  <<: *language
  model: &llama
    _target_: Llama
    vocab_size: 37
    hidden_size: 18
    intermediate_size: 23
    num_hidden_layers: 2
    num_attention_heads: 3
    initializer_range: 0.3

llama_grouped_and_tied:
  <<: *language
  model:
    <<: *llama
    vocab_size: 1003
    num_attention_heads: 6
    num_key_value_heads: 2
    head_dim: 10
    tie_word_embeddings: true
    max_position_embeddings: 64
    rope_theta: 50
    rope_scaling:
      rope_type: llama3
      factor: 4
      low_freq_factor: 0.7
      high_freq_factor: 3
      original_max_position_embeddings: 32

llama_with_biases:
  <<: *language
  trainer.recompute: true
  model:
    <<: *llama
    num_key_value_heads: 1
    attention_bias: true
    mlp_bias: true
    attention_dropout: 0.2
    hidden_act: gelu_pytorch_tanh
    rms_norm_eps: 0.01
    pad_token_id: 3
    rope_scaling: {rope_type: linear, factor: 2.5}

# The head starts as zeros, so nothing below it learns in the first step: these take more.
vit: &images
  ranks: [1, 2]
  data: {shape: [3, 9, 9]}
  trainer.max_steps: 5
  optimizer.lr: 0.2
  model: &vit
    _target_: ViT
    patch_size: 3
    num_layers: 2
    num_heads: 3
    hidden_dim: 15
    mlp_dim: 11
    num_classes: 5

vit_options:
  <<: *images
  trainer.recompute: true
  model: {<<: *vit, image_size: 9, dropout: 0.1, attention_dropout: 0.2, representation_size: 7}

gpt2_bf16: &bf16
  ranks: [2]
  data: {vocabulary: 37}
  task: LanguageModeling
  datamodule.train.dataset: &text {_target_: TokenDataset, path: headerless-0.bin, sequence_length: 13}
  datamodule.train.batch_size: 31
  datamodule.val: null
  trainer.precision: bf16
  optimizer.lr: 0.05
  model: {<<: *gpt2, vocab_size: 37, n_embd: 24}

llama_bf16:
  <<: *bf16
  model: {<<: *llama, hidden_size: 24, num_key_value_heads: 1, initializer_range: 0.02}

# Large patches make the classes easy to tell apart. A slower start magnifies rounding.
vit_bf16:
  ranks: [2]
  data: {shape: [3, 14, 14], train: 1000, val: 501}
  datamodule.train.batch_size: 151
  datamodule.val.batch_size: 100
  trainer.precision: bf16
  trainer.max_steps: 30
  optimizer: {_target_: AdamW, lr: 0.008, eps: 0.0001}
  model: {<<: *vit, patch_size: 7, hidden_dim: 24, num_layers: 1}

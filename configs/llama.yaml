# A small Llama with grouped-query attention that learns a text file byte by byte:
#   explaunch configs/llama.yaml datamodule.train.dataset.path=book.txt
task: LanguageModeling

datamodule:
  train:
    dataset: &text {_target_: TextDataset, path: "???", sequence_length: 128, range: [0, 0.9]}
    batch_size: 32
  val:
    dataset: {<<: *text, path: "${datamodule.train.dataset.path}", range: [0.9, 1]}
    batch_size: 32

model:
  _target_: Llama
  vocab_size: 256
  hidden_size: 128
  intermediate_size: 352
  num_hidden_layers: 4
  num_attention_heads: 4
  num_key_value_heads: 2
  max_position_embeddings: ${datamodule.train.dataset.sequence_length}

optimizer: {_target_: AdamW, lr: 2e-3, betas: [0.9, 0.95], weight_decay: 0.1}
lr_scheduler: CosineAnnealingLR
clip_grad: {_target_: clip_grad_norm_, max_norm: 1.0}
trainer: {max_steps: 1000}

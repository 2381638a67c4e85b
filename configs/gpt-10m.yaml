# A GPT of 10M parameters that learns a text file byte by byte, sized for a GPU:
#   explaunch configs/gpt-10m.yaml datamodule.train.dataset.path=book.txt
#   explaunch generate runs/gpt-10m/latest --prompt "Once"
name: gpt-10m
seed: 0
task: LanguageModeling

datamodule:
  train:
    dataset: &text
      _target_: TextDataset
      path: ???
      sequence_length: 256
      range: [0, 0.9]
    batch_size: 64
    shuffle: true
  val:
    dataset: {<<: *text, path: "${datamodule.train.dataset.path}", range: [0.9, 1]}
    batch_size: 64

model:
  _target_: GPT2
  vocab_size: 256
  n_positions: ${datamodule.train.dataset.sequence_length}
  n_layer: 6
  n_head: 6
  n_embd: 384

optimizer: {_target_: AdamW, lr: 1e-3, betas: [0.9, 0.99], weight_decay: 0.1}
lr_scheduler:
  _target_: SequentialLR
  interval: step
  milestones: [50]
  schedulers:
    - {_target_: LinearLR, start_factor: 0.02, total_iters: 50}
    - {_target_: CosineAnnealingLR, eta_min: 1e-4}
clip_grad: {_target_: clip_grad_norm_, max_norm: 1.0}
trainer: {max_steps: 1000, precision: bf16}

# Fine-tunes GPT-2 on a text file. Name a download of openai-community/gpt2 from Hugging Face:
#   explaunch configs/finetune-gpt2.yaml weights=gpt2 datamodule.train.dataset.path=book.txt
task: LanguageModeling

datamodule:
  train:
    dataset:
      _target_: TextDataset
      path: ???
      tokenizer: ${weights}/tokenizer.json
      sequence_length: 256
    batch_size: 16

model: GPT2
weights: ???
optimizer: {_target_: AdamW, lr: 5e-5}
clip_grad: {_target_: clip_grad_norm_, max_norm: 1.0}
trainer: {max_steps: 200, micro_batch_size: 4, precision: bf16}

# Each token dataset and file format. tokens.py writes the files.
text_bytes: &language_model
  ranks: [1, 2]
  data: {vocabulary: 53}
  task: LanguageModeling
  model: &bigrams
    _target_: Sequential
    layers:
      - {_target_: Embedding, num_embeddings: 256, embedding_dim: 11}
      - {_target_: Linear, out_features: 256}
  optimizer.lr: 0.2
  datamodule.train.dataset: &text
    {_target_: TextDataset, path: text.txt, sequence_length: 13, range: [0, 0.7]}
  datamodule.val.dataset: {<<: *text, range: [0.7, 1], tokenizer: bytes}

# The ranges end inside characters.
text_bpe:
  <<: *language_model
  datamodule.train.dataset: &bpe
    {<<: *text, tokenizer: tokenizer.json, sequence_length: 5, range: [0.15, 0.64]}
  datamodule.val.dataset: {<<: *bpe, range: [0.64, 1]}

headerless_shards:
  <<: *language_model
  datamodule.train.dataset: &shards
    {_target_: TokenDataset, path: headerless-*.bin, sequence_length: 7, range: [0.89, 0.98]}
  datamodule.val.dataset: {<<: *shards, path: headerless-3.bin, range: [0, 1]}

llm_c_shards:
  <<: *language_model
  datamodule.train.dataset: {<<: *shards, path: version7-*.bin, tokenizer: tokenizer.json}
  datamodule.val.dataset: {<<: *shards, path: "version1-[1-3].bin", range: [0, 1]}

fake_tokens:
  <<: *language_model
  trainer.micro_batch_size: 2
  datamodule.train.dataset: &fake
    {_target_: FakeTokens, size: 31, sequence_length: 9, vocab_size: 201}
  datamodule.val.dataset: {<<: *fake, size: 12, random_offset: 1000}

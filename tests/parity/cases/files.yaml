# Datasets that stream from files. files.py writes them.
image_folder:
  ranks: [1, 2]
  data: &pictures {dtype: uint8, files: true}
  datamodule.train.dataset: &folder
    _target_: ImageFolder
    root: train
    transform:
      - {_target_: RandomCrop, size: 8}
      - {_target_: Normalize, mean: [0.5], std: [0.3]}
  datamodule.val.dataset: {<<: *folder, root: val, allow_empty: true, skip_damaged: true}

web_dataset:
  data: *pictures
  datamodule.train.dataset: {_target_: WebDataset, urls: train.tar, transform: RandomVerticalFlip}
  datamodule.val.dataset: {_target_: WebDataset, urls: val.tar, skip_damaged: true}

padded_sequences:
  ranks: [1, 2]
  data: *pictures
  task: LanguageModeling
  model.layers:
    - {_target_: Embedding, num_embeddings: 11, embedding_dim: 7}
    - {_target_: Linear, out_features: 5}
  datamodule.train.dataset: &tagged {_target_: WebDataset, urls: train.tar, input: ids.npy, target: tags.npy}
  datamodule.val.dataset: {<<: *tagged, urls: val.tar}
  datamodule.train.collate_fn: {_target_: pad_sequence, max_length: 9}
  datamodule.val.collate_fn:
    {_target_: pad_sequence, max_length: 9, padding_value: 3, pad_targets: true, batch_first: true}

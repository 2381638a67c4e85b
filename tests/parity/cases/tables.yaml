# Tables, datasets made of others, splits and samplers.
csv_classes:
  ranks: [2]
  data: &table {shape: [4], table: true}
  datamodule.train.dataset:
    _target_: CSVDataset
    path: train.csv
    target: kind
    exclude: [id, price]
    categorical: zone
    classes: [e, d, a, b, c]
    standardize: inputs
    fill_missing: median
    handle_unknown: ignore
    transform: &normalise [{_target_: Normalize, mean: [0.3], std: [0.8]}]
  datamodule.val.dataset: {_target_: CSVDataset, path: val.csv, target: kind, categorical: zone}

csv_regression_with_a_split:
  data: *table
  task: Regression
  datamodule.train.dataset:
    _target_: CSVDataset
    path: train-german.csv
    header: false
    delimiter: ";"
    decimal: ","
    thousands: "."
    encoding: windows-1252
    features: ["2", "3", "4", "6"]
    target: ["8", "5"]
    standardize: [inputs, targets]
    fill_missing: mean
  datamodule.val.dataset: null
  datamodule.split: {val: 0.3, seed: 4}
  model.layers.3.out_features: 2

stratified_split_of_standardised_images:
  datamodule.train.dataset: &train
    {_target_: TensorDataset, inputs: train-inputs.npy, targets: train-targets.npy, standardize: inputs}
  datamodule.val: {batch_size: 10, transform: *normalise}
  datamodule.split: {val: 15, stratify: true}

joined_subsets:
  datamodule.train.dataset:
    _target_: ConcatDataset
    transform: *normalise
    datasets:
      - {_target_: Subset, dataset: *train, indices: {start: 3, stop: 45, step: 2}, transform: null}
      - {_target_: ChainDataset, datasets: [*train], transform: null}

stacked_table_and_images:
  data: *table
  datamodule.train.dataset:
    _target_: StackDataset
    targets: row
    transform: null
    datasets:
      signal: *train
      row: {_target_: CSVDataset, path: train.csv, target: kind, features: [town, zone]}
  datamodule.val.dataset: null
  datamodule.split: {val: 0.2, shuffle: false}
  model:
    _target_: Graph
    nodes:
      hidden: {_target_: Linear, out_features: 7, inputs: signal}
      both: {_target_: Concatenate, dim: 1, inputs: [hidden, row]}
      head: {_target_: Linear, out_features: 5}

cifar10:
  data: &cifar {shape: [3, 32, 32], dtype: uint8, cifar: true}
  datamodule.train.dataset: &ten {_target_: CIFAR10, root: ., transform: *normalise}
  datamodule.val.dataset: {<<: *ten, train: false, download: true}
  optimizer.lr: 0.002

cifar100:
  data: *cifar
  datamodule.train.dataset: &hundred {_target_: CIFAR100, root: ., transform: *normalise}
  datamodule.val.dataset: {<<: *hundred, train: false, download: true}
  optimizer.lr: 0.002

random_samplers:
  datamodule.train.sampler: {_target_: RandomSampler, num_samples: 60}
  datamodule.val.sampler: {_target_: RandomSampler, replacement: true}

subset_and_sequential_samplers:
  datamodule.train.batch_size: 1
  datamodule.train.batch_sampler:
    sampler: {_target_: SubsetRandomSampler, indices: [3, 1, 4, 1, 5, 9, 26, 35, 8, 7, 32]}
    batch_size: 4
    drop_last: true
  datamodule.val.sampler: SequentialSampler

weighted_samplers:
  ranks: [2]
  datamodule.train.sampler: {_target_: WeightedRandomSampler, weights: balanced}
  datamodule.val.sampler:
    {_target_: WeightedRandomSampler, weights: {stop: 23}, replacement: false, num_samples: 9}

distributed_samplers:
  datamodule.train.sampler: {_target_: DistributedSampler, seed: 3, num_replicas: 1, rank: 0}
  datamodule.val.sampler: {_target_: DistributedSampler, shuffle: false, drop_last: true}

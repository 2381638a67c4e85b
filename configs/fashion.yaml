# Fashion-MNIST, composed from the folders beside this file. As it stands it trains as mlp.yaml does.
#   explaunch configs/fashion.yaml model=cnn optimizer=sgd optimizer.lr=0.01
#   explaunch configs/fashion.yaml experiment=cnn_sgd
defaults:
  - datamodule: fashion_mnist
  - model: mlp
  - optimizer: adamw
  - _self_
  - experiment: null

task: Classification
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 5}

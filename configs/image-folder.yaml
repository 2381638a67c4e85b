# Trains a ResNet-18 from scratch on photos in a folder for each class, ROOT/train/CLASS/*.jpg and
# ROOT/val/CLASS/*.jpg, as ImageNet and Imagenette are laid out:
#   explaunch configs/image-folder.yaml \
#       datamodule.train.dataset.root=ROOT/train datamodule.val.dataset.root=ROOT/val
task: Classification

datamodule:
  train:
    dataset:
      _target_: ImageFolder
      root: ???
      transform:
        - {_target_: RandomResizedCrop, size: 224}
        - RandomHorizontalFlip
        - &normalize {_target_: Normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    batch_size: 256
  val:
    dataset:
      _target_: ImageFolder
      root: ???
      transform: [{_target_: Resize, size: 256}, {_target_: CenterCrop, size: 224}, *normalize]
    batch_size: 256

model: {_target_: ResNet, depth: 18} # as many classes as there are folders
optimizer: {_target_: SGD, lr: 0.1, momentum: 0.9, weight_decay: 1e-4}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 90}

# Tunes a pretrained ResNet-18 to photos in a folder for each class, PHOTOS/CLASS/*.jpg, and holds a
# fifth of them back for validation. The weights are those of timm/resnet18.a1_in1k on Hugging Face:
#   explaunch configs/finetune-photos.yaml weights.path=model.safetensors \
#       datamodule.train.dataset.root=PHOTOS
#   explaunch predict runs/finetune-photos/latest NEW_PHOTOS --output answers.csv
task: Classification

datamodule:
  train:
    dataset:
      _target_: ImageFolder
      root: ???
      transform:
        - {_target_: RandomResizedCrop, size: 224, scale: [0.5, 1]}
        - RandomHorizontalFlip
        - &normalize {_target_: Normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    batch_size: 32
  val:
    transform: [{_target_: Resize, size: 256}, {_target_: CenterCrop, size: 224}, *normalize]
    batch_size: 32
  split: {val: 0.2, stratify: true}

model: {_target_: ResNet, depth: 18} # as many classes as there are folders
weights: {path: "???", skip: ["fc.*"]}
freeze: ["conv1.*", "bn1.*", "layer[123].*"]
optimizer: {_target_: AdamW, lr: 1e-3}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 5}

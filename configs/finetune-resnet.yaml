# Trains a new head and the last stage of a pretrained ResNet-18, such as the model.safetensors of
# timm/resnet18.a1_in1k on Hugging Face. Name uint8 images [samples, 3, height, width] and labels:
#   explaunch configs/finetune-resnet.yaml weights.path=resnet18.safetensors \
#       datamodule.train.dataset.inputs=images.npy datamodule.train.dataset.targets=labels.npy
task: Classification

datamodule:
  train:
    dataset:
      _target_: TensorDataset
      inputs: ???
      targets: ???
      transform:
        - RandomHorizontalFlip
        - {_target_: Normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    batch_size: 32

model: {_target_: ResNet, depth: 18} # as many classes as the labels have
weights: {path: "???", skip: ["fc.*"]}
freeze: ["conv1.*", "bn1.*", "layer[123].*"]
optimizer: {_target_: AdamW, lr: 3e-4}
lr_scheduler: CosineAnnealingLR
trainer: {max_epochs: 5}

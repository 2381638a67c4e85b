# Lists for test_transforms.py, which runs each on bytes and on floats. Values of pixels are in
# 0..255 here, and divided for floats. A list whose size is random gets a crop at its end.

geometry:
  - {_target_: Resize, size: [17, 23]}
  - {_target_: Resize, size: 20, max_size: 22}
  - {_target_: Resize, max_size: 31}
  - {_target_: Resize, size: 61}
  - {_target_: Resize, size: [38, 5]}
  - {_target_: Resize, size: [1, 47]}
  - {_target_: Resize, size: [15, 70], antialias: false}
  - {_target_: Resize, size: [15, 70], interpolation: bicubic}
  - {_target_: Resize, size: [50, 19], interpolation: bicubic, antialias: false}
  - {_target_: Resize, size: [21, 60], interpolation: lanczos}
  - {_target_: Resize, size: [25, 71], interpolation: nearest}
  - {_target_: Resize, size: [57, 20], interpolation: nearest-exact}
  - [{_target_: Resize, size: 24}, {_target_: CenterCrop, size: [13, 16]}]
  - [{_target_: Resize, size: 55, interpolation: bicubic}, {_target_: RandomCrop, size: 20}]
  - [{_target_: Resize, size: 12}, {_target_: CenterCrop, size: 16}]
  - [{_target_: CenterCrop, size: 21}, {_target_: Resize, size: 30}]
  - {_target_: RandomResizedCrop, size: 24}
  - {_target_: RandomResizedCrop, size: [9, 40], scale: [0.5, 1], ratio: [0.5, 3],
     interpolation: bicubic, antialias: false}
  - {_target_: RandomResizedCrop, size: 16, scale: [0.9, 1], ratio: [2, 3]}
  - {_target_: RandomResizedCrop, size: 16, scale: [1.5, 2], ratio: [0.4, 0.5]}
  - [{_target_: RandomResize, min_size: 20, max_size: 50, interpolation: nearest, antialias: true},
     &crop {_target_: CenterCrop, size: [50, 64]}]
  - [{_target_: RandomShortestSize, min_size: [20, 33, 45], max_size: 50, interpolation: bicubic,
      antialias: true}, *crop]
  - [{_target_: RandomShortestSize, min_size: 25}, *crop]
  - [{_target_: ScaleJitter, target_size: [30, 40]}, *crop]
  - [{_target_: ScaleJitter, target_size: [60, 20], scale_range: [0.8, 1.2], interpolation: bilinear,
      antialias: false}, *crop]
  - {_target_: FiveCrop, size: [21, 20]}
  - {_target_: TenCrop, size: [21, 20]}
  - {_target_: TenCrop, size: 19, vertical_flip: true}
  - {_target_: Pad, padding: 3}
  - {_target_: Pad, padding: [1, 2, 3, 4], fill: [255, 128, 3]}
  - {_target_: Pad, padding: [-2, 5], padding_mode: reflect}
  - {_target_: Pad, padding: [4, 2], padding_mode: edge}
  - {_target_: Pad, padding: 7, padding_mode: symmetric}
  - [{_target_: RandomZoomOut}, *crop]
  - [{_target_: RandomZoomOut, fill: [10, 20, 30], side_range: [1.1, 1.5], p: 0.9}, *crop]
  - [{_target_: RandomCrop, size: [38, 50], padding: [0, 1], pad_if_needed: true, fill: 77},
     {_target_: RandomHorizontalFlip}, {_target_: RandomVerticalFlip, p: 0.7},
     {_target_: Resize, size: 20}, {_target_: RandomCrop, size: 16}, {_target_: RandomHorizontalFlip}]
  - {_target_: RandomRotation, degrees: 180}
  - {_target_: RandomRotation, degrees: [10, 50], interpolation: bilinear, center: [5, 30],
     fill: [255, 0, 100]}
  - {_target_: RandomRotation, degrees: [90, 90], expand: true}
  - {_target_: RandomRotation, degrees: [-90, -90]}
  - {_target_: RandomRotation, degrees: [180, 180], interpolation: bilinear}
  - {_target_: RandomRotation, degrees: [45, 45], expand: true, fill: 9}
  - [{_target_: RandomRotation, degrees: 60, expand: true, interpolation: bilinear}, *crop]
  - {_target_: RandomAffine, degrees: 30, shear: 10}
  - {_target_: RandomAffine, degrees: 0, translate: [0.2, 0.3], shear: [5, 20], fill: 200}
  - {_target_: RandomAffine, degrees: [-10, 40], translate: [0.1, 0], scale: [0.5, 2],
     shear: [-5, 5, 10, 30], interpolation: bilinear, fill: [1, 2, 250], center: [10, 12]}
  - {_target_: RandomPerspective}
  - {_target_: RandomPerspective, distortion_scale: 0.9, p: 1, interpolation: nearest, fill: 255}
  - {_target_: ElasticTransform}
  - {_target_: ElasticTransform, alpha: [30, 90], sigma: [2, 3.5], interpolation: nearest, fill: 50}
  - {_target_: ElasticTransform, alpha: 4, sigma: 0}

colour:
  - {_target_: Grayscale}
  - {_target_: Grayscale, num_output_channels: 3}
  - {_target_: RandomGrayscale, p: 0.6}
  - [{_target_: Grayscale}, {_target_: RGB}]
  - {_target_: RandomChannelPermutation}
  - {_target_: ColorJitter}
  - {_target_: ColorJitter, brightness: 1.5}
  - {_target_: ColorJitter, contrast: [0.2, 3]}
  - {_target_: ColorJitter, saturation: 0.9, brightness: 0, contrast: [1, 1]}
  - {_target_: ColorJitter, hue: 0.5}
  - {_target_: ColorJitter, brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: [-0.1, 0.2]}
  - {_target_: RandomPhotometricDistort}
  - {_target_: RandomPhotometricDistort, brightness: [0.5, 1], contrast: [1, 2], saturation: [0, 1],
     hue: [0.1, 0.3], p: 0.8}
  - {_target_: RandomEqualize, p: 0.9}
  - {_target_: RandomInvert, p: 0.7}
  - {_target_: RandomAutocontrast, p: 0.9}
  - {_target_: RandomPosterize, bits: 3, p: 0.8}
  - {_target_: RandomPosterize, bits: 0}
  - {_target_: RandomPosterize, bits: 8}
  - {_target_: RandomSolarize, threshold: 150.5, p: 0.8}
  - {_target_: RandomAdjustSharpness, sharpness_factor: 2.5, p: 0.9}
  - {_target_: RandomAdjustSharpness, sharpness_factor: 0}
  - {_target_: GaussianBlur, kernel_size: 5}
  - {_target_: GaussianBlur, kernel_size: [3, 23], sigma: 4}
  - {_target_: GaussianNoise}
  - {_target_: GaussianNoise, mean: -0.1, sigma: 0.3, clip: false}
  - {_target_: RandomErasing}
  - {_target_: RandomErasing, p: 1, scale: [0.3, 0.9], ratio: [0.2, 1], value: [255, 0, 7],
     inplace: false}
  - {_target_: RandomErasing, p: 0.8, value: random}
  - [{_target_: Resize, size: [5, 7]},
     {_target_: LinearTransformation, transformation_matrix: matrix.npy, mean_vector: mean.npy}]
  - [{_target_: Normalize, mean: [0.4, 0.5, 0.6], std: [0.9, 1, 2]}, {_target_: Resize, size: 20}]

augmentation:
  - {_target_: AutoAugment}
  - {_target_: AutoAugment, policy: cifar10, fill: 128}
  - {_target_: AutoAugment, policy: svhn, interpolation: bilinear}
  - {_target_: RandAugment}
  - {_target_: RandAugment, num_ops: 3, magnitude: 7, num_magnitude_bins: 10,
     interpolation: bilinear, fill: [124, 116, 104]}
  - {_target_: TrivialAugmentWide}
  - {_target_: TrivialAugmentWide, num_magnitude_bins: 4, interpolation: bilinear, fill: 255}
  - {_target_: AugMix}
  - {_target_: AugMix, severity: 10, mixture_width: 2, chain_depth: 2, alpha: 0.3, all_ops: false,
     interpolation: nearest, fill: 30}

containers:
  - {_target_: Compose, transforms: [{_target_: Identity}, &invert {_target_: RandomInvert},
                                     &flip {_target_: RandomHorizontalFlip}]}
  - [{_target_: RandomApply, transforms: [*invert, *flip], p: 0.7}, *flip]
  - {_target_: RandomChoice, transforms: [*invert, *flip, {_target_: Identity}]}
  - {_target_: RandomChoice, p: [1, 0, 3],
     transforms: [{_target_: CenterCrop, size: 20}, &small {_target_: Resize, size: [20, 20]},
                  {_target_: Compose, transforms: [*invert, *small]}]}
  - {_target_: RandomOrder, transforms: [{_target_: Pad, padding: [1, 0, 0, 2]}, *invert, *flip]}

mixing:
  - {_target_: MixUp, alpha: 0.4, num_classes: 5, labels_getter: default}
  - [{_target_: CutMix, alpha: 2.5, num_classes: 5, labels_getter: default}, *flip]
  - [{_target_: RandomResizedCrop, size: 16}, *flip, {_target_: Normalize, mean: [0.5], std: [2]},
     {_target_: RandomChoice, transforms: [{_target_: CutMix}, &mix {_target_: MixUp}]}]
  - {_target_: RandomApply, transforms: [*mix]}

# Run as they stand, on bytes.
pasted:
  - {_target_: JPEG, quality: [5, 100]}
  - [{_target_: Grayscale}, {_target_: JPEG, quality: 40}]
  - [{_target_: PILToTensor}, {_target_: RandomResizedCrop, size: 24}, *flip,
     {_target_: TrivialAugmentWide, interpolation: bilinear},
     {_target_: ToDtype, dtype: torch.float32, scale: true},
     {_target_: Normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]},
     {_target_: RandomErasing, p: 0.5}, {_target_: ToPureTensor}]
  - [{_target_: RandomCrop, size: 40, padding: 4, fill: 128}, {_target_: ToTensor},
     {_target_: Pad, padding: 1, fill: 0.2}]
  - [{_target_: ToImage}, {_target_: ToDtype, dtype: uint8, scale: true},
     {_target_: ToDtype, dtype: float32}, {_target_: Normalize, mean: [128], std: [64]}]
  - [{_target_: ToDtype, dtype: float32}, *flip, {_target_: ToDtype, dtype: uint8},
     {_target_: RandomSolarize, threshold: 192}, {_target_: ConvertImageDtype, dtype: float32}]
  - [{_target_: ToTensor}, *small, {_target_: ToPILImage, mode: RGB},
     {_target_: RandomPosterize, bits: 7}, {_target_: ToTensor}]
  - [{_target_: RandomRotation, degrees: 40, fill: [1, 0.2, 0]},
     {_target_: RandomSolarize, threshold: 0.75}, {_target_: RandomErasing, value: 0.4},
     {_target_: GaussianNoise, clip: false}]

// The cases of the op harness. Each registered layer, loss and optimizer must appear in one.
//
// A kinked case gets finite differences only if its input is small, so give a kinked op both a
// small case and one that spans several tiles.
#include "tests/unit/op_cases.h"

#include "worker/graph/ops/gather_ids.h"

#include "worker/graph/ops/gather_tokens.h"

// Five windows from three shards, of which the second is empty.
static xl_tensor *token_windows(xl_graph *graph, int64_t capacity, xl_dtype dtype, bool next) {
    enum { LENGTH = 37, TOKENS = 200 };
    static const xl_token_run runs[] = {{0, 1}, {2, 80}, {2, 85}};
    uint8_t *bytes = XL_NEW_ARRAY(graph->arena, uint8_t, xl_dtype_bytes(dtype) * TOKENS);
    for (size_t i = 0; i < TOKENS; i++)
        bytes[i * xl_dtype_bytes(dtype)] = (uint8_t)(i + 50);
    const xl_token_source source = {{dtype, XL_SHAPE(TOKENS), bytes}, runs, 3, LENGTH};
    return xl_op_gather_tokens(graph, source, capacity, next);
}

static xl_tensor *token_inputs(xl_graph *graph, int64_t capacity) {
    return token_windows(graph, capacity, XL_U8, false);
}

static xl_tensor *token_labels(xl_graph *graph, int64_t capacity) {
    return token_windows(graph, capacity, XL_U16, true);
}

static xl_tensor *watch_ids(xl_graph *graph, int64_t capacity) {
    static const float ids[4][5] = {{3, 0, 70000, 1, 9}, {8, 8, 2, 5, 1}, {7}, {1, 2, 3, 4, 255}};
    return xl_op_gather_ids(graph, (xl_array){XL_F32, XL_SHAPE(4, 5), ids}, NULL, capacity);
}

// clang-format off
const op_case op_cases[] = {
    {"linear", {3, 7}, LAYER(Linear, out_features: 5)},
    {"linear_without_bias", {1, 33}, LAYER(Linear, out_features: 17, bias: false)},
    {"linear_one_feature", {4, 1}, LAYER(Linear, out_features: 1)},
    {"linear_on_sequences", {2, 3, 5}, LAYER(Linear, out_features: 4)},
    {"linear_several_slabs", {3, 131, 9}, LAYER(Linear, out_features: 139)},
    {"linear_on_images", {2, 2, 3, 4},
     LAYER(Conv2d, out_channels: 3, kernel_size: 1) LAYER(Linear, out_features: 5)},
    {"linear_relu", {3, 7}, LAYER(Linear, out_features: 19) "ReLU", .kinked = true, .fuses = true},
    {"linear_relu_large", {389, 24}, LAYER(Linear, out_features: 136) "ReLU",
     .kinked = true, .fuses = true},
    {"shared_linear", {3, 6}, LAYER(Twice, layer: {_target_: Linear, out_features: 6})},
    {"shared_convolution", {2, 3, 4, 5},
     LAYER(Twice, layer: {_target_: Conv2d, out_channels: 3, kernel_size: 3, padding: 1})},

    {"any_ranks_passes", {6, 2, 4, 5}, LAYER(Conv2d, out_channels: 3, kernel_size: 3) "BatchNorm2d",
     .source = FLOAT_DATASET, .passes = 3, .any_ranks = true},
    {"any_ranks_product_pieces", {300, 150},
     LAYER(Linear, out_features: 410) LAYER(Linear, out_features: 170), .any_ranks = true},
    {"any_ranks_convolution_pieces", {7, 24, 23, 25},
     LAYER(Conv2d, out_channels: 40, kernel_size: 3, padding: 1), .any_ranks = true},

    {"relu", {3, 37}, "ReLU", .kinked = true},
    {"relu_several_tiles", {3, 7001}, "ReLU", .kinked = true},
    {"dropout", {3, 37}, LAYER(Dropout, p: 0.3)},
    {"dropout_channels_last", {3, 5, 41, 43}, "BatchNorm2d, Dropout"},
    {"reorder", {2, 3, 4, 5}, "BatchNorm2d, Reorder, Dropout"},
    {"flatten_part", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(Flatten, start_dim: 2) "BatchNorm1d"},
    {"flatten_channels", {2, 3, 4, 5},
     "BatchNorm2d, " LAYER(Flatten, end_dim: 2) "BatchNorm1d"},
    {"nested", {3, 5}, LAYER(Sequential, layers: [{_target_: Linear, out_features: 4}, Dropout])},

    {"convolution", {2, 3, 7, 5}, LAYER(Conv2d, out_channels: 5, kernel_size: 3)},
    {"convolution_one_channel", {3, 1, 6, 7},
     LAYER(Conv2d, out_channels: 1, kernel_size: [2, 3], bias: false)},
    {"convolution_strided", {2, 2, 9, 8},
     LAYER(Conv2d, out_channels: 3, kernel_size: 3, stride: [2, 3], padding: [1, 2])},
    {"convolution_dilated", {2, 2, 9, 8},
     LAYER(Conv2d, out_channels: 3, kernel_size: [3, 2], dilation: [2, 3], padding: 1)},
    {"convolution_grouped", {2, 6, 5, 5}, LAYER(Conv2d, out_channels: 9, kernel_size: 3, groups: 3)},
    {"convolution_depthwise", {2, 8, 5, 6},
     LAYER(Conv2d, out_channels: 8, kernel_size: 3, groups: 8, padding: 1)},
    {"convolution_depthwise_wide", {2, 19, 7, 101},
     LAYER(Conv2d, out_channels: 19, kernel_size: [2, 11], groups: 19, padding: [1, 4])},
    {"convolution_same_even_kernel", {2, 3, 5, 6},
     LAYER(Conv2d, out_channels: 4, kernel_size: [2, 4], padding: same)},
    {"convolution_to_one_pixel", {3, 4, 3, 3}, LAYER(Conv2d, out_channels: 6, kernel_size: 3)},
    {"convolution_several_slabs", {3, 16, 13, 11},
     LAYER(Conv2d, out_channels: 40, kernel_size: 3, padding: same)},
    {"winograd_uneven_bands", {3, 70, 9, 11},
     LAYER(Conv2d, out_channels: 83, kernel_size: 3, padding: [0, 2])},
    {"winograd_wide_padding", {4, 17, 3, 1},
     LAYER(Conv2d, out_channels: 16, kernel_size: 3, padding: 3)},
    {"winograd_relu", {2, 16, 6, 6}, LAYER(Conv2d, out_channels: 16, kernel_size: 3) "ReLU",
     .kinked = true, .fuses = true},
    {"winograd_transposed", {3, 18, 7, 8}, LAYER(ConvTranspose2d, out_channels: 33, kernel_size: 3)},
    {"convolution_relu", {2, 2, 4, 5}, LAYER(Conv2d, out_channels: 3, kernel_size: 3) "ReLU",
     .kinked = true, .fuses = true},
    {"convolution_relu_large", {3, 8, 15, 13}, LAYER(Conv2d, out_channels: 24, kernel_size: 3) "ReLU",
     .kinked = true, .fuses = true},
    {"convolution_reflect", {2, 2, 4, 5},
     LAYER(Conv2d, out_channels: 3, kernel_size: 3, padding: [1, 2], padding_mode: reflect)},
    {"convolution_1d", {2, 3, 11},
     LAYER(Conv1d, out_channels: 4, kernel_size: 3, stride: 2, padding: 2, padding_mode: circular)},
    {"convolution_3d", {2, 2, 3, 4, 5},
     LAYER(Conv3d, out_channels: 3, kernel_size: [2, 3, 3], padding: 1, padding_mode: replicate)},
    {"convolution_transposed", {2, 4, 3, 4},
     LAYER(ConvTranspose2d, out_channels: 6, kernel_size: 3, stride: 2, padding: 1,
           output_padding: [1, 0], groups: 2)},

    {"average_pool", {2, 3, 6, 7},
     LAYER(AvgPool2d, kernel_size: 3, stride: 2, padding: 1, ceil_mode: true,
           count_include_pad: false)},
    {"adaptive_average_pool", {3, 37, 17, 19}, LAYER(AdaptiveAvgPool2d, output_size: [5, 3])},
    {"upsample_nearest", {2, 3, 3, 4}, LAYER(Upsample, size: [7, 9])},
    {"upsample_bilinear", {2, 3, 3, 4}, LAYER(Upsample, scale_factor: 2.5, mode: bilinear)},

    {"max_pool", {2, 3, 5, 7}, LAYER(MaxPool2d, kernel_size: 2), .kinked = true},
    {"max_pool_overlapping", {2, 2, 6, 5}, LAYER(MaxPool2d, kernel_size: 3, stride: [2, 1], padding: 1),
     .kinked = true},
    {"max_pool_ceil_mode", {2, 2, 5, 8}, LAYER(MaxPool2d, kernel_size: [2, 3], ceil_mode: true),
     .kinked = true},
    {"max_pool_dilated", {2, 1, 7, 8}, LAYER(MaxPool2d, kernel_size: 2, stride: 1, dilation: [2, 3]),
     .kinked = true},
    {"max_pool_with_gaps", {2, 2, 7, 7}, LAYER(MaxPool2d, kernel_size: 2, stride: 3), .kinked = true},
    {"max_pool_several_tiles", {3, 37, 17, 19}, LAYER(MaxPool2d, kernel_size: 3, stride: 2),
     .kinked = true},

    {"batch_norm_features", {7, 19}, "BatchNorm1d"},
    {"batch_norm_sequences", {3, 4, 5}, LAYER(BatchNorm1d, momentum: null, eps: 0.1)},
    {"batch_norm_images", {2, 3, 4, 5}, "BatchNorm2d"},
    {"batch_norm_bare", {2, 3, 4, 5}, LAYER(BatchNorm2d, affine: false, track_running_stats: false)},
    {"batch_norm_several_slabs", {3, 133, 11, 13}, "BatchNorm2d"},
    {"batch_norm_relu", {6, 5}, "BatchNorm1d, ReLU", .kinked = true, .fuses = true},
    {"batch_norm_pool", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(MaxPool2d, kernel_size: 2),
     .kinked = true, .fuses = true},
    {"batch_norm_pool_relu", {2, 17, 2, 4},
     "BatchNorm2d, " LAYER(MaxPool2d, kernel_size: 3, stride: 2, padding: 1, ceil_mode: true) "ReLU",
     .kinked = true, .fuses = true},
    {"convolution_block", {2, 2, 4, 5},
     LAYER(Conv2d, out_channels: 3, kernel_size: 3, padding: 1) "BatchNorm2d, ReLU, "
     LAYER(MaxPool2d, kernel_size: 2), .kinked = true, .fuses = true},
    {"convolution_block_large", {5, 3, 21, 19},
     LAYER(Conv2d, out_channels: 35, kernel_size: 3) "BatchNorm2d, ReLU, "
     LAYER(MaxPool2d, kernel_size: 3, stride: 2), .kinked = true, .fuses = true},

    {"resnet", {2, 2, 9, 9}, LAYER(ResNet, depth: 50, width_per_group: 1, num_classes: 3),
     .only_compiles = true},

    {"group_norm", {2, 6, 3, 5}, LAYER(GroupNorm, num_groups: 2)},
    {"group_norm_features", {3, 14}, LAYER(GroupNorm, num_groups: 2, affine: false)},
    {"group_norm_several_runs", {2, 134, 17, 19}, LAYER(GroupNorm, num_groups: 2, bias: false)},
    {"group_norm_wide_group", {2, 1031, 3}, LAYER(GroupNorm, num_groups: 1)},
    {"group_norm_relu", {2, 4, 5}, LAYER(GroupNorm, num_groups: 4) "ReLU",
     .kinked = true, .fuses = true},

    {"cross_entropy", {4, 10}, "", "CrossEntropyLoss"},
    {"cross_entropy_wide", {3, 1031}, "", COMPONENT(CrossEntropyLoss, label_smoothing: 0.2)},
    {"cross_entropy_several_slabs", {300, 3}, "", "CrossEntropyLoss"},
    {"cross_entropy_channels_last", {3, 2, 2, 3}, "BatchNorm2d", "CrossEntropyLoss"},
    {"cross_entropy_all_options", {7, 5}, "",
     COMPONENT(CrossEntropyLoss, weight: [0.5, 2, 1, 0, 3], ignore_index: 2, label_smoothing: 0.1)},

    {"labels", {301, 37}, "", .task = "Classification"},
    {"labels_of_pixels", {3, 7, 5, 9}, "", .task = "Classification"},
    {"labels_past_f1", {5, 32771}, "", .task = "Classification"},
    {"next_tokens", {3, 5, 259}, "", .task = "LanguageModeling", .targets = NEXT_TOKENS},
    {"soft_targets", {3, 19, 2}, "", .targets = PROBABILITIES,
     .task = COMPONENT(Classification, loss: {_target_: CrossEntropyLoss, label_smoothing: 0.1})},
    {"flags", {301, 19}, "", .targets = FLAGS,
     .task = COMPONENT(Classification, loss: BCEWithLogitsLoss)},
    {"weighted_flags", {3, 3, 251}, "", .targets = FLAGS,
     .task = COMPONENT(Classification,
                       loss: {_target_: BCEWithLogitsLoss, weight: [2, 0, 1], pos_weight: 3})},
    {"squared_error", {3, 2, 19, 23}, "", .task = "Regression", .targets = NUMBERS},
    {"absolute_error", {7, 3}, "", .task = COMPONENT(Regression, loss: L1Loss), .targets = NUMBERS,
     .kinked = true},
    {"huber_error", {7, 5}, "", .targets = NUMBERS,
     .task = COMPONENT(Regression, loss: {_target_: HuberLoss, delta: 0.7})},
    {"composed_loss", {7, 3, 5}, "", .targets = NUMBERS,
     .task = COMPONENT(Regression, loss: ComposedSquares)},
    {"padded_logits", {3, 2, 5}, LAYER(Linear, out_features: 1003), .task = "LanguageModeling",
     .targets = NEXT_TOKENS},
    {"gather_ids", {4, 3}, "", .watched = watch_ids},

    {"gather_bytes", {5, 3, 5, 7}, LAYER(Conv2d, out_channels: 2, kernel_size: 3),
     .source = BYTE_DATASET, .fuses = true,
     .transform = COMPONENT(Normalize, mean: [0.4, 0.5, 0.6], std: [0.2, 0.3, 0.4])},
    {"gather_moved_colours", {5, 3, 9, 21}, LAYER(Conv2d, out_channels: 2, kernel_size: 3),
     .source = BYTE_DATASET, .fuses = true,
     .transform = COMPONENT(RandomCrop, size: [7, 19], padding: 2, fill: 0.5)},
    {"gather_moved_channels", {5, 2, 6, 7}, LAYER(Conv2d, out_channels: 2, kernel_size: 3),
     .source = FLOAT_DATASET, .fuses = true, .transform = "RandomHorizontalFlip"},
    {"gather_floats", {5, 37}, "", .source = FLOAT_DATASET},
    {"gather_token_inputs", {5, 1}, "", .watched = token_inputs},
    {"gather_token_labels", {5, 1}, "", .watched = token_labels},
    {"micro_batches", {12, 6}, LAYER(Linear, out_features: 7) "BatchNorm1d, Dropout",
     .source = FLOAT_DATASET, .passes = 3},

#include "tests/unit/model_cases.h"
#include "tests/unit/optimizer_cases.h"
};
// clang-format on

const int op_case_count = XL_COUNT_OF(op_cases);

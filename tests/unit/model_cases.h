// Rows of op_cases.c: functions, norms, containers, transformers, freezing and recomputation.
// clang-format off
#define PIXELS(name, ...) NODE(name, Conv2d, inputs: input, kernel_size: 1, out_channels: __VA_ARGS__)
#define IDS(count) .source = ID_DATASET, .vocabulary = (count)
#define LANGUAGE .task = "LanguageModeling", .targets = NEXT_TOKENS
#define FROZEN(...) .frozen = XL_WORDS(__VA_ARGS__)

{"leaky_relu", {3, 37}, LAYER(LeakyReLU, negative_slope: 0.2), .kinked = true},
{"gelu", {3, 37}, "GELU"},
{"gelu_tanh", {3, 37}, LAYER(GELU, approximate: tanh)},
{"silu_several_tiles", {2, 9001}, "SiLU"},
{"tanh", {3, 37}, "Tanh"},
{"sigmoid_channels_last", {3, 2, 3, 5}, "BatchNorm2d, Sigmoid"},
{"abs", {3, 37}, LAYER(Function, function: abs), .kinked = true},
{"exp", {3, 37}, LAYER(Function, function: scale, parameter: -0.7) LAYER(Function, function: exp)},
{"sqrt", {3, 37},
 LAYER(Function, function: square) LAYER(Function, function: shift, parameter: 0.5)
 LAYER(Function, function: sqrt)},
// Spare rows reach these two as zeros, where their slopes are infinite.
{"log_of_shares", {3, 37}, "Sigmoid, " LAYER(Function, function: log)},
{"linear_log", {3, 7},
 LAYER(Linear, out_features: 9) "Sigmoid, " LAYER(Function, function: sqrt) LAYER(Function, function: log),
 .fuses = true},
{"linear_gelu", {3, 131, 9}, LAYER(Linear, out_features: 19) "GELU", .fuses = true},
{"linear_tanh_relu", {3, 7}, LAYER(Linear, out_features: 9, bias: false) "Tanh, ReLU",
 .kinked = true, .fuses = true},

{"softmax", {3, 5, 37}, LAYER(Softmax, dim: -1)},
{"softmax_wide", {2, 1, 1031}, LAYER(Softmax, dim: 2) LAYER(Function, function: scale, parameter: 500)},
{"softmax_inner", {2, 3, 4, 5}, LAYER(Softmax, dim: 2)},
{"softmax_channels", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(Softmax, dim: 1)},
{"softmax_flattened_image", {2, 3, 2, 2}, "BatchNorm2d, Flatten, " LAYER(Softmax, dim: 1)},

{"layer_norm", {3, 5, 19}, "LayerNorm"},
{"layer_norm_several_slabs", {3, 131, 139}, LAYER(LayerNorm, bias: false)},
{"layer_norm_wide", {2, 2053}, LAYER(LayerNorm, elementwise_affine: false)},
{"layer_norm_of_images", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(LayerNorm, normalized_shape: [4, 5])},
{"linear_into_a_residual", {3, 90, 5},
 LAYER(Residual, layers: [{_target_: Linear, out_features: 5}])
 LAYER(Residual, layers: [LayerNorm, {_target_: Linear, out_features: 5}]), .fuses = true,
 .has_blocks = true},
{"layer_norm_beside_its_input", {3, 19}, LAYER(Residual, layers: [LayerNorm]), .has_blocks = true},
{"rms_norm", {3, 5, 19}, "RMSNorm"},

{"embedding_repeated_ids", {3, 11}, LAYER(Embedding, num_embeddings: 7, embedding_dim: 19), IDS(5)},
{"embedding_several_runs", {5, 131}, LAYER(Embedding, num_embeddings: 37, embedding_dim: 5), IDS(37)},
{"embedding_micro_batches", {6, 2, 3}, LAYER(Embedding, num_embeddings: 300, embedding_dim: 3),
 IDS(300), .passes = 2},
{"embedding_tied", {3, 91},
 GRAPH(NODE(table, Embedding, num_embeddings: 23, embedding_dim: 7) "squash: Tanh, "
       NODE(head, Linear, out_features: 23, bias: false, shares: table)), IDS(23), LANGUAGE},
{"embedding_used_twice", {3, 5},
 GRAPH(NODE(a, Embedding, num_embeddings: 1003, embedding_dim: 3)
       NODE(b, Embedding, num_embeddings: 1003, embedding_dim: 3, inputs: input, shares: a)
       NODE(product, Multiply, inputs: [a, b])), IDS(1003)},

{"padded_logits", {3, 7}, LAYER(Linear, out_features: 1003), .task = "Classification"},
{"padded_tokens", {2, 3, 7}, LAYER(Linear, out_features: 1003), LANGUAGE},
{"padded_numbers", {3, 7}, LAYER(Linear, out_features: 1001), .task = "Regression", .targets = NUMBERS},
{"padded_hidden_layer", {2, 3, 7}, LAYER(Linear, out_features: 1003) "GELU, LayerNorm"},
{"padded_and_shared", {2, 1001}, LAYER(Twice, layer: {_target_: Linear, out_features: 1001})},
{"padded_convolution", {2, 3, 1, 2}, LAYER(Conv2d, out_channels: 1001, kernel_size: 1)},
{"padded_update", {3, 7}, LAYER(Linear, out_features: 1003), .task = "Classification",
 .optimizer = COMPONENT(AdamW, lr: 0.01, eps: 0.01)},

{"reshape", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(Reshape, shape: [2, -1, 3]) "Identity, BatchNorm2d"},
{"permute", {2, 3, 4, 5}, LAYER(Permute, dims: [0, 3, 2, 1])},
{"permute_by_renaming", {2, 11, 4, 5},
 "BatchNorm2d, " LAYER(Permute, dims: [0, 2, 3, 1]) "LayerNorm, " LAYER(Permute, dims: [0, 3, 1, 2])},
{"permute_one_sample", {1, 3, 1, 5}, "BatchNorm2d, " LAYER(Permute, dims: [0, 2, 1, -1])},
{"slice", {2, 7, 37}, LAYER(Slice, dim: 1, start: -5, step: 2) LAYER(Slice, dim: -1, start: 1, step: 3)},
{"slice_channels", {2, 21, 2, 3}, "BatchNorm2d, " LAYER(Slice, dim: 1, start: 3, stop: -1)},
{"slice_one_pixel", {3, 5, 1, 3}, "BatchNorm2d, " LAYER(Slice, dim: 3, start: 2)},
{"mean_last", {3, 5, 139}, LAYER(Mean, dim: -1)},
{"mean_apart", {2, 3, 4, 5}, LAYER(Mean, dim: [1, 3], keepdim: true)},
{"mean_pixels", {3, 137, 9, 5}, "BatchNorm2d, " LAYER(Mean, dim: [2, 3])},
{"mean_channels", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(Mean, dim: 1)},
{"mean_rows", {2, 3, 4, 5}, "BatchNorm2d, " LAYER(Mean, dim: 2) "BatchNorm1d"},
{"mean_to_one_number", {1, 5, 7}, LAYER(Mean, dim: [1, 2], keepdim: true)},

{"concatenate", {2, 3, 5},
 GRAPH(NODE(a, Linear, out_features: 19) NODE(all, Concatenate, inputs: [a, input, a], dim: -1))},
{"concatenate_channels", {2, 3, 4, 5},
 GRAPH(PIXELS(a, 2) PIXELS(b, 1) NODE(all, Concatenate, inputs: [input, a, b]))},
{"concatenate_rows", {2, 3, 4, 5}, GRAPH(PIXELS(a, 3) NODE(all, Concatenate, inputs: [a, input], dim: 2))},

{"broadcast_both_ways", {2, 3, 4, 5},
 GRAPH(NODE(a, Slice, dim: 2, stop: 1) NODE(b, Mean, inputs: input, dim: [1, 3], keepdim: true)
       NODE(product, Multiply, inputs: [a, b]) NODE(sum, Add, inputs: [b, product, a]))},
{"broadcast_channels_last", {2, 3, 4, 5},
 GRAPH(PIXELS(x, 19) NODE(channels, Mean, dim: [2, 3], keepdim: true) PIXELS(pixels, 1)
       NODE(rows, Slice, inputs: x, dim: 3, start: 4)
       NODE(product, Multiply, inputs: [channels, x, pixels])
       NODE(difference, Subtract, inputs: [product, rows]) NODE(sum, Add, inputs: [difference, pixels]))},
{"broadcast_lower_rank", {3, 3, 4, 5},
 GRAPH(PIXELS(x, 4) NODE(rows, Mean, dim: 2) NODE(columns, Mean, inputs: input, dim: [1, 2])
       NODE(sum, Add, inputs: [columns, rows]) NODE(product, Multiply, inputs: [x, sum]))},
{"two_orders", {2, 3, 4, 5},
 GRAPH(PIXELS(a, 3) NODE(product, Multiply, inputs: [input, a])
       NODE(difference, Subtract, inputs: [input, product]))},
{"variables_as_operands", {3, 131, 19}, "Gain"},
{"variables_channels_last", {2, 3, 4, 5}, "BatchNorm2d, Gain, Gain"},
{"parameter", {300, 3, 5},
 GRAPH(NODE(gain, Parameter, shape: [3, 1], std: 0.5) NODE(level, Parameter, shape: [5], value: 1)
       NODE(product, Multiply, inputs: [gain, input]) NODE(sum, Add, inputs: [product, level]))},
{"parameter_one_sample", {1, 7},
 GRAPH(NODE(gain, Parameter, shape: [1]) NODE(product, Multiply, inputs: [gain, input]))},
{"several_readers", {3, 19},
 GRAPH(NODE(x, Linear, out_features: 19) "a: Tanh, " NODE(b, Dropout, inputs: x)
       NODE(c, LayerNorm, inputs: x) NODE(twice, Add, inputs: [x, x])
       NODE(square, Multiply, inputs: [x, x]) NODE(sum, Add, inputs: [x, a, b, c, twice, square, input]))},
{"plus_its_transpose", {2, 19, 19},
 GRAPH("x: Tanh, " NODE(turned, Permute, dims: [0, 2, 1]) NODE(sum, Add, inputs: [x, turned]))},
{"times_its_transpose", {2, 19, 19},
 GRAPH("x: BatchNorm1d, " NODE(turned, Permute, dims: [0, 2, 1]) NODE(product, Multiply, inputs: [turned, x]))},
{"shared_nodes", {3, 7},
 GRAPH(NODE(a, Linear, out_features: 7) "norm: LayerNorm, " NODE(b, Linear, out_features: 7, shares: a)
       NODE(again, LayerNorm, shares: norm))},

{"residual_batch_norm", {3, 3, 4, 5},
 LAYER(BatchNorm2d, affine: false)
 LAYER(Residual, layers: [{_target_: Conv2d, out_channels: 3, kernel_size: 1}, BatchNorm2d]) "ReLU",
 .kinked = true, .fuses = true, .has_blocks = true},
{"residual_of_batch_norm_alone", {5, 133, 7, 5},
 LAYER(BatchNorm2d, affine: false) "GELU, " LAYER(Residual, layers: [BatchNorm2d]),
 .fuses = true, .has_blocks = true},
{"residual_shortcut", {3, 5},
 LAYER(Residual, layers: [Dropout, {_target_: Linear, out_features: 7}, SiLU],
       shortcut: {_target_: Linear, out_features: 7}), .fuses = true, .has_blocks = true},
{"repeat", {6, 3, 4, 5},
 LAYER(Repeat, times: 2, layers: [BatchNorm2d, {_target_: MaxPool2d, kernel_size: 2}, Dropout]),
 .source = FLOAT_DATASET, .passes = 2, .kinked = true, .fuses = true, .has_blocks = true},
{"repeat_shared", {3, 7},
 LAYER(Repeat, times: 3, shared: true, layers: [{_target_: Linear, out_features: 7}, Tanh, RMSNorm]),
 .has_blocks = true},
{"repeat_shared_batch_norm", {6, 7},
 LAYER(Repeat, times: 2, shared: true, layers: [{_target_: Linear, out_features: 7}, BatchNorm1d]),
 .has_blocks = true},

{"self_attention", {2, 5, 6}, LAYER(MultiheadAttention, num_heads: 2, is_causal: true, dropout: 0.2)},
{"cross_attention", {2, 7, 6},
 GRAPH(NODE(query, Slice, dim: 1, stop: 3) NODE(value, BatchNorm1d, inputs: input)
       NODE(mixed, MultiheadAttention, inputs: [query, input, value], num_heads: 3, bias: false))},
{"encoder_layer", {2, 5, 12},
 LAYER(TransformerEncoderLayer, nhead: 3, dim_feedforward: 7, activation: gelu), .has_blocks = true},
{"encoder_layer_norm_first", {2, 3, 16},
 LAYER(TransformerEncoderLayer, nhead: 2, dim_feedforward: 5, norm_first: true, bias: false, dropout: 0),
 .kinked = true, .fuses = true, .has_blocks = true},
{"vit", {3, 2, 6, 4},
 LAYER(ViT, patch_size: 2, num_layers: 2, num_heads: 2, hidden_dim: 16, mlp_dim: 7, num_classes: 5,
       dropout: 0.1), .fuses = true, .has_blocks = true},
{"gpt2", {3, 7},
 LAYER(GPT2, vocab_size: 1003, n_positions: 9, n_embd: 16, n_layer: 2, n_head: 2, n_inner: 9,
       initializer_range: 0.2, resid_pdrop: 0.1), IDS(1003), LANGUAGE, .fuses = true, .has_blocks = true},
{"llama", {4, 5},
 LAYER(Llama, vocab_size: 19, hidden_size: 18, intermediate_size: 7, num_hidden_layers: 2,
       num_attention_heads: 4, num_key_value_heads: 2, head_dim: 6, initializer_range: 0.15),
 IDS(19), LANGUAGE, .passes = 2, .fuses = true, .has_blocks = true},

{"frozen_weights", {3, 5, 7}, LAYER(Linear, out_features: 19) "GELU, LayerNorm, RMSNorm", FROZEN("*.weight")},
{"frozen_biases", {3, 5, 7}, LAYER(Linear, out_features: 19) "LayerNorm, BatchNorm1d", FROZEN("input", "*.bias")},
{"frozen_batch_norm", {2, 3, 4, 5}, "BatchNorm2d, ReLU, " LAYER(MaxPool2d, kernel_size: 2),
 FROZEN("case.*"), .kinked = true, .fuses = true},
{"frozen_batch_norm_weight", {2, 3, 4, 5}, "BatchNorm2d", FROZEN("case.0.weight")},
{"frozen_branch", {2, 3, 4, 5},
 GRAPH(PIXELS(trained, 3) PIXELS(fixed, 3) "norm: BatchNorm2d, " NODE(sum, Add, inputs: [norm, trained])
       "open: ReLU, " NODE(all, Concatenate, inputs: [fixed, open])),
 FROZEN("input", "*.fixed.*", "*.norm.*"), .kinked = true, .fuses = true},
{"frozen_lower_half", {3, 7},
 LAYER(GPT2, vocab_size: 19, n_positions: 7, n_embd: 16, n_layer: 2, n_head: 2, initializer_range: 0.2),
 IDS(19), LANGUAGE, FROZEN("*.wte.*", "*.wpe.*", "*.h.0.*", "*.h.1.attn.c_attn.*"), .has_blocks = true},
    // clang-format on

// The rows of op_cases.c for optimizers and clippers.
// clang-format off
{"sgd", {5, 9}, "BatchNorm1d", .optimizer = COMPONENT(SGD, lr: 0.1)},
{"sgd_nesterov", {5, 2001}, "",
 .optimizer = COMPONENT(SGD, lr: 0.001, momentum: 0.9, nesterov: true, weight_decay: 0.1)},
// With a tiny eps, Adam would magnify the rounding of gradients that are nearly zero.
{"adamw", {5, 2001}, "", .optimizer = COMPONENT(AdamW, lr: 0.0005, eps: 0.01)},
{"adamw_amsgrad", {5, 9}, "BatchNorm1d",
 .optimizer = COMPONENT(AdamW, lr: 0.02, eps: 0.01, betas: [0.8, 0.5], amsgrad: true)},

// No gradient of this model is small by design, and its input is no parameter, so spare rows leave
// the norms of its tensors alone.
#define UPDATES(...) {5, 3, 4, 5}, LAYER(Conv2d, out_channels: 17, kernel_size: [2, 3]) "Tanh", \
                     .source = FLOAT_DATASET, .optimizer = COMPONENT(__VA_ARGS__)
{"adadelta", UPDATES(Adadelta, lr: 0.05, eps: 0.1, weight_decay: 0.1)},
{"adafactor", UPDATES(Adafactor, lr: 0.005, eps: [0.1, 0.001])},
{"adafactor_long_columns", {5, 67}, LAYER(Linear, out_features: 1003), .source = FLOAT_DATASET,
 .optimizer = COMPONENT(Adafactor, lr: 0.002, eps: [0.01, 0.001], weight_decay: 0.1)},
{"adagrad", UPDATES(Adagrad, initial_accumulator_value: 0.3)},
{"adam_groups", UPDATES(Adam, eps: 0.3, lr: 0.01, params: [{ndim: 1, lr: 0.02, weight_decay: 0.1}])},
{"adamax", UPDATES(Adamax, eps: 0.3, lr: 0.01)},
{"asgd", UPDATES(ASGD, lambd: 0.5, t0: 0)},
{"lamb", UPDATES(LAMB, eps: 0.3, lr: 0.02)},
{"lars", UPDATES(LARS, momentum: 0.5, weight_decay: 0.1, trust_coeff: 0.02)},
{"lbfgs", {37, 5}, "", .source = FLOAT_DATASET, .optimizer = COMPONENT(LBFGS, lr: 0.3, max_iter: 1)},
{"muon", UPDATES(SGD, lr: 0.01, params: [{ndim: 2, _target_: Muon, lr: 0.01, ns_steps: 2,
                                          ns_coefficients: [1.5, -0.5, 0.1]}]),
 .rounds_update = true},
{"nadam", UPDATES(NAdam, eps: 0.3, lr: 0.02)},
{"radam", UPDATES(RAdam, lr: 0.01)},
{"rmsprop", UPDATES(RMSprop, lr: 0.002, eps: 0.3, momentum: 0.5, centered: yes)},
{"rprop", UPDATES(Rprop, lr: 0.0001), .kinked = true},
{"sparse_adam", {6, 3}, LAYER(Embedding, num_embeddings: 1003, embedding_dim: 19), IDS(23), .passes = 2,
 .optimizer = COMPONENT(SGD, lr: 0.01, params: [{layer_type: Embedding, _target_: SparseAdam, lr: 0.1, eps: 0.01}])},
{"clip_other_norm", UPDATES(SGD, lr: 0.05),
 .clipper = COMPONENT(clip_grad_norm_, max_norm: 0.2, norm_type: 3)},
{"clip_largest", UPDATES(SGD, lr: 0.05),
 .clipper = COMPONENT(clip_grad_norm_, max_norm: 0.1, norm_type: inf)},
{"clip_values", UPDATES(SGD, lr: 0.05), .clipper = COMPONENT(clip_grad_value_, clip_value: 0.1)},

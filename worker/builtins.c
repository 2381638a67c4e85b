// The list of built-in components, by kind. `help` shows them in this order.
#include "worker/builtins.h"

#include "core/registry.h"
#include "worker/data/number_list.h"
#include "worker/data/sampling/sampler.h"
#include "worker/data/transforms/list.h"
#include "worker/data/transforms/role.h"
#include "worker/model/layer.h"
#include "worker/model/loss.h"
#include "worker/optim/groups.h"
#include "worker/task/experiment.h"
#include "worker/task/task.h"

#define BUILTINS(X)                       \
    X(task, classification)               \
    X(task, language_modeling)            \
    X(task, regression)                   \
    X(loss, binary_cross_entropy_loss)    \
    X(loss, cross_entropy_loss)           \
    X(loss, huber_loss)                   \
    X(loss, l1_loss)                      \
    X(loss, mse_loss)                     \
    X(dataset, chain_dataset)             \
    X(dataset, cifar10)                   \
    X(dataset, cifar100)                  \
    X(dataset, concat_dataset)            \
    X(dataset, csv_dataset)               \
    X(dataset, fake_data)                 \
    X(dataset, fake_tokens)               \
    X(dataset, fashion_mnist)             \
    X(dataset, image_folder)              \
    X(dataset, mnist)                     \
    X(dataset, stack_dataset)             \
    X(dataset, subset)                    \
    X(dataset, tensor_dataset)            \
    X(dataset, text_dataset)              \
    X(dataset, token_dataset)             \
    X(dataset, web_dataset)               \
    X(sampler, distributed_sampler)       \
    X(sampler, random_sampler)            \
    X(sampler, sequential_sampler)        \
    X(sampler, subset_random_sampler)     \
    X(sampler, weighted_random_sampler)   \
    X(collator, default_collate)          \
    X(collator, pad_sequence)             \
    X(worker_init, default_worker_init)   \
    XL_TRANSFORMS(X)                      \
    X(layer, adaptive_average_pool2d)     \
    X(layer, add_layer)                   \
    X(layer, average_pool2d)              \
    X(layer, batch_norm1d)                \
    X(layer, batch_norm2d)                \
    X(layer, concatenate_layer)           \
    X(layer, conv1d)                      \
    X(layer, conv2d)                      \
    X(layer, conv3d)                      \
    X(layer, conv_transpose2d)            \
    X(layer, dropout)                     \
    X(layer, embedding_layer)             \
    X(layer, flatten_layer)               \
    X(layer, gelu_layer)                  \
    X(layer, gpt2)                        \
    X(layer, graph_container)             \
    X(layer, group_norm)                  \
    X(layer, identity)                    \
    X(layer, layer_norm_layer)            \
    X(layer, leaky_relu_layer)            \
    X(layer, linear)                      \
    X(layer, llama)                       \
    X(layer, max_pool2d)                  \
    X(layer, mean_layer)                  \
    X(layer, multihead_attention)         \
    X(layer, multiply_layer)              \
    X(layer, parameter_layer)             \
    X(layer, permute_layer)               \
    X(layer, relu_layer)                  \
    X(layer, repeat)                      \
    X(layer, reshape_layer)               \
    X(layer, residual)                    \
    X(layer, resnet)                      \
    X(layer, rms_norm_layer)              \
    X(layer, sequential)                  \
    X(layer, sigmoid_layer)               \
    X(layer, silu_layer)                  \
    X(layer, slice_layer)                 \
    X(layer, softmax_layer)               \
    X(layer, tanh_layer)                  \
    X(layer, transformer_encoder_layer)   \
    X(layer, upsample)                    \
    X(layer, vit)                         \
    X(initialiser, constant_values)       \
    X(initialiser, dirac)                 \
    X(initialiser, eye)                   \
    X(initialiser, kaiming_normal)        \
    X(initialiser, kaiming_uniform)       \
    X(initialiser, normal_values)         \
    X(initialiser, ones)                  \
    X(initialiser, orthogonal)            \
    X(initialiser, sparse_values)         \
    X(initialiser, truncated_normal)      \
    X(initialiser, uniform_values)        \
    X(initialiser, xavier_normal)         \
    X(initialiser, xavier_uniform_values) \
    X(initialiser, zeros)                 \
    X(optimizer, adadelta)                \
    X(optimizer, adafactor)               \
    X(optimizer, adagrad)                 \
    X(optimizer, adam)                    \
    X(optimizer, adamax)                  \
    X(optimizer, adamw)                   \
    X(optimizer, asgd)                    \
    X(optimizer, lamb)                    \
    X(optimizer, lars)                    \
    X(optimizer, lbfgs)                   \
    X(optimizer, muon)                    \
    X(optimizer, nadam)                   \
    X(optimizer, radam)                   \
    X(optimizer, rmsprop)                 \
    X(optimizer, rprop)                   \
    X(optimizer, sgd)                     \
    X(optimizer, sparse_adam)             \
    X(scheduler, chained_rate)            \
    X(scheduler, constant_rate)           \
    X(scheduler, cosine_annealing)        \
    X(scheduler, warm_restarts)           \
    X(scheduler, cyclic_rate)             \
    X(scheduler, exponential_rate)        \
    X(scheduler, lambda_rate)             \
    X(scheduler, linear_rate)             \
    X(scheduler, multi_step_rate)         \
    X(scheduler, multiplicative_rate)     \
    X(scheduler, one_cycle)               \
    X(scheduler, polynomial_rate)         \
    X(scheduler, reduce_on_plateau)       \
    X(scheduler, sequential_rate)         \
    X(scheduler, step_rate)               \
    X(scheduler, averaging_rate)          \
    X(rate_function, piecewise)           \
    X(clipper, clip_grad_norm)            \
    X(clipper, clip_grad_value)           \
    X(logger, csv_logger)                 \
    X(logger, mlflow_logger)              \
    X(logger, tensorboard_logger)         \
    X(logger, wandb_logger)               \
    X(callback, device_stats_monitor)     \
    X(callback, early_stopping)           \
    X(callback, ema_weight_averaging)     \
    X(callback, learning_rate_monitor)    \
    X(callback, model_checkpoint)         \
    X(callback, profiler)                 \
    X(callback, weight_averaging)

extern const xl_component xl_rope_scaling_section;

#define DECLARE(kind, name) extern const xl_##kind##_type xl_##name;
BUILTINS(DECLARE)

xl_status xl_register_builtins(void) {
#define LIST(kind, name) &xl_##name.component,
    static const xl_component *const builtins[] = {
        &xl_experiment_section, &xl_trainer_section,      &xl_sweep_section,
        &xl_datamodule_section, &xl_loader_section,       &xl_batch_sampler_section,
        &xl_split_section,      &xl_range_section,        &xl_parameter_group_section,
        &xl_weights_section,    &xl_rope_scaling_section, BUILTINS(LIST)};
    for (int i = 0; i < XL_COUNT_OF(builtins); i++)
        XL_TRY(xl_register(builtins[i]));
    xl_register_unlisted(&xl_transform_kind, xl_find_other_transform);
    return XL_OK;
}

// Builds and runs cudnn-frontend's attention graphs: cuDNN's C descriptors have no causal mask.
#include "worker/device/cuda/fused/frontend.h"

#include <cmath>
#include <cudnn_frontend.h>

namespace frontend = cudnn_frontend;
using frontend::DataType_t;
using frontend::graph::Tensor_attributes;

struct xl_fused_attention {
    xl_fused_attention_request request;
    frontend::graph::Graph graph;
};

namespace {

enum tensor_id : int64_t {
    QUERY = 1,
    KEY,
    VALUE,
    OUTPUT,
    LOG_SUMS,
    OUTPUT_GRADIENT,
    QUERY_GRADIENT,
    KEY_GRADIENT,
    VALUE_GRADIENT,
    QUERY_LENGTHS,
    KEY_LENGTHS
};

// cuDNN names the sizes in this order, whatever the order in memory.
struct layout {
    int64_t heads, length, head_size, pitch;
};

layout layout_of(const xl_attention_shape &shape, tensor_id id) {
    if (id == QUERY || id == QUERY_GRADIENT)
        return {shape.heads, shape.query_length, shape.head_size, shape.query_pitch};
    if (id == OUTPUT || id == OUTPUT_GRADIENT)
        return {shape.heads, shape.query_length, shape.head_size, shape.heads * shape.head_size};
    return {shape.key_heads, shape.key_length, shape.head_size, shape.key_pitch};
}

Tensor_attributes &describe(Tensor_attributes &tensor, const xl_attention_shape &shape,
                            tensor_id id) {
    tensor.set_uid(id);
    if (id == QUERY_LENGTHS || id == KEY_LENGTHS)
        return tensor.set_data_type(DataType_t::INT32)
            .set_dim({shape.batch, 1, 1, 1})
            .set_stride({1, 1, 1, 1});
    if (id == LOG_SUMS)
        return tensor.set_data_type(DataType_t::FLOAT)
            .set_dim({shape.batch, shape.heads, shape.query_length, 1})
            .set_stride({shape.heads * shape.query_length, shape.query_length, 1, 1});
    const layout sizes = layout_of(shape, id);
    return tensor.set_dim({shape.batch, sizes.heads, sizes.length, sizes.head_size})
        .set_stride({sizes.length * sizes.pitch, sizes.head_size, sizes.pitch, 1});
}

void add_attention(const xl_fused_attention_request &request, frontend::graph::Graph &graph) {
    const xl_attention_shape &shape = request.shape;
    const auto input = [&](tensor_id id) {
        Tensor_attributes tensor;
        return graph.tensor(describe(tensor, shape, id));
    };
    const auto output = [&](const std::shared_ptr<Tensor_attributes> &tensor, tensor_id id) {
        describe(*tensor, shape, id).set_output(true);
    };
    const float scale = 1 / std::sqrt(static_cast<float>(shape.head_size));
    graph.set_io_data_type(DataType_t::BFLOAT16)
        .set_intermediate_data_type(DataType_t::FLOAT)
        .set_compute_data_type(DataType_t::FLOAT);
    const auto query = input(QUERY);
    const auto key = input(KEY);
    const auto value = input(VALUE);
    if (!request.backward) {
        frontend::graph::SDPA_attributes options;
        options.set_generate_stats(true).set_attn_scale(scale).set_causal_mask(shape.causal);
        const auto results = graph.sdpa(query, key, value, options);
        output(results[0], OUTPUT);
        output(results[1], LOG_SUMS);
        return;
    }
    frontend::graph::SDPA_backward_attributes options;
    options.set_attn_scale(scale).set_causal_mask(shape.causal);
    options.set_deterministic_algorithm(request.deterministic);
    if (request.query_lengths)
        options.set_padding_mask(true)
            .set_seq_len_q(input(QUERY_LENGTHS))
            .set_seq_len_kv(input(KEY_LENGTHS));
    const auto gradients = graph.sdpa_backward(query, key, value, input(OUTPUT),
                                               input(OUTPUT_GRADIENT), input(LOG_SUMS), options);
    output(gradients[0], QUERY_GRADIENT);
    output(gradients[1], KEY_GRADIENT);
    output(gradients[2], VALUE_GRADIENT);
}

// No exception may reach the C code.
template <typename Action> xl_status attempt(Action action) {
    try {
        frontend::error_t result = action();
        if (result.is_good())
            return XL_OK;
        const std::string message = result.get_message(); // later lines describe each engine
        return xl_fail(XL_FAILED, "cuDNN: %s", message.substr(0, message.find('\n')).c_str());
    } catch (const std::exception &error) {
        return xl_fail(XL_FAILED, "cuDNN: %s", error.what());
    }
}

} // namespace

xl_status xl_build_fused_attention(cudnnHandle_t cudnn, const xl_fused_attention_request *request,
                                   xl_fused_attention **plan, int64_t *workspace_bytes) {
    return attempt([&] {
        *plan = new xl_fused_attention{*request, {}};
        frontend::graph::Graph &graph = (*plan)->graph;
        add_attention(*request, graph);
        frontend::error_t built = graph.build(cudnn, {frontend::HeurMode_t::A});
        return built.is_good() ? graph.get_workspace_size(*workspace_bytes) : built;
    });
}

void xl_destroy_fused_attention(void *plan) {
    delete static_cast<xl_fused_attention *>(plan);
}

xl_status xl_run_fused_attention(cudnnHandle_t cudnn, const xl_fused_attention *self,
                                 const xl_attention_args *args, int64_t first_sample,
                                 void *workspace) {
    return attempt([&] {
        const xl_attention_shape &shape = self->request.shape;
        std::unordered_map<int64_t, void *> addresses = {
            {LOG_SUMS, args->log_sums + first_sample * shape.heads * shape.query_length}};
        const std::pair<tensor_id, void *> tensors[] = {{QUERY, args->query},
                                                        {KEY, args->key},
                                                        {VALUE, args->value},
                                                        {OUTPUT, args->output},
                                                        {OUTPUT_GRADIENT, args->output_gradient},
                                                        {QUERY_GRADIENT, args->query_gradient},
                                                        {KEY_GRADIENT, args->key_gradient},
                                                        {VALUE_GRADIENT, args->value_gradient}};
        for (const auto &[id, base] : tensors) {
            const layout sizes = layout_of(shape, id);
            if (base)
                addresses[id] =
                    static_cast<uint16_t *>(base) + first_sample * sizes.length * sizes.pitch;
        }
        if (self->request.query_lengths) {
            addresses[QUERY_LENGTHS] = self->request.query_lengths;
            addresses[KEY_LENGTHS] = self->request.key_lengths;
        }
        return self->graph.execute(cudnn, addresses, workspace);
    });
}

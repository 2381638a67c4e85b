// Goes through the attention matrix in pieces that fit the shared workspace.
//
// The queries of all the heads that share a key head are the rows of one matrix. A piece is several
// such matrices, or a run of rows of one that is too large. Every piece has the same size, so one
// plan serves each product: the last is filled up with zeros.
#include "worker/device/cuda/attention_products.h"

#include "core/array.h"
#include "worker/device/cuda/cublas_plan.h"

// What cuBLASLt may use, at the start of the workspace.
enum { LIBRARY_WORKSPACE_BYTES = 4 << 20 };

static xl_status plan_product(xl_cuda_device *device, xl_dtype dtype, xl_product_shape shape,
                              xl_cublas_plan **plan) {
    const xl_product_request request = {shape, dtype, XL_F32,
                                        .workspace_limit = LIBRARY_WORKSPACE_BYTES};
    return xl_plan_product(device, request, plan);
}

enum {
    PIECE_ELEMENTS = XL_CUDA_ATTENTION_PIECE,
    MAX_MATRICES = 1 << 15,
    PADDING = 8,
    ALIGNMENT = 256
};

struct xl_attention_products {
    int64_t all_matrices, all_rows; // the rows are those of one matrix
    int64_t matrices, rows;         // of a piece
    int64_t keys, width;            // padded, for the tensor cores
    xl_cublas_plan *compare_with_keys, *sum_over_keys, *sum_over_queries;
    // Bytes into the workspace.
    int64_t query, key, value, output_gradient, result, key_gradient, value_gradient;
    int64_t scores, probabilities, probability_gradients, score_gradients, end;
};

// The size of the fewest equal parts that are no larger than `limit`.
static int64_t part_size(int64_t total, int64_t limit) {
    return xl_divide_up(total, xl_divide_up(total, xl_max(limit, 1)));
}

static int64_t take(xl_attention_products *self, int64_t elements, xl_dtype dtype) {
    const int64_t begin = self->end;
    self->end += xl_round_up(self->matrices * elements * (int64_t)xl_dtype_bytes(dtype), ALIGNMENT);
    return begin;
}

static void lay_out(xl_attention_products *self, const xl_attention_args *args, xl_dtype dtype) {
    const int64_t queries = self->rows * self->width;
    const int64_t keys = self->keys * self->width;
    const int64_t scores = self->rows * self->keys;
    const bool keeps_both = dtype != XL_F32 || (args->backward && args->dropout.probability > 0);
    self->end = LIBRARY_WORKSPACE_BYTES;
    self->query = take(self, queries, dtype);
    self->key = take(self, keys, dtype);
    self->value = take(self, keys, dtype);
    self->result = take(self, queries, XL_F32);
    self->scores = take(self, scores, XL_F32);
    self->probabilities = keeps_both ? take(self, scores, dtype) : self->scores;
    if (!args->backward)
        return;
    self->output_gradient = take(self, queries, dtype);
    self->key_gradient = take(self, keys, XL_F32);
    self->value_gradient = take(self, keys, XL_F32);
    self->probability_gradients = take(self, scores, XL_F32);
    self->score_gradients =
        dtype == XL_F32 ? self->probability_gradients : take(self, scores, dtype);
}

xl_status xl_plan_attention_products(xl_cuda_device *device, const xl_call *call,
                                     xl_attention_products **plan) {
    const xl_attention_args *args = call->args;
    const xl_attention_shape *shape = &args->shape;
    xl_attention_products *self = XL_NEW(device->device.arena, xl_attention_products);
    *plan = self;
    const int64_t keys = self->keys = xl_round_up(shape->key_length, PADDING);
    const int64_t width = self->width = xl_round_up(shape->head_size, PADDING);
    self->all_matrices = shape->batch * shape->key_heads;
    self->all_rows = shape->heads / shape->key_heads * shape->query_length;
    const int64_t rows = self->rows = part_size(self->all_rows, PIECE_ELEMENTS / (keys + width));
    const int64_t fitting = PIECE_ELEMENTS / (self->all_rows * (keys + width) + keys * width);
    const int64_t count = self->matrices =
        part_size(self->all_matrices, xl_min(fitting, MAX_MATRICES));
    lay_out(self, args, call->dtype);
    device->workspace_bytes = xl_max((int64_t)device->workspace_bytes, self->end);

    XL_TRY(plan_product(device, call->dtype,
                        (xl_product_shape){count, rows, keys, width, .transpose_b = true},
                        &self->compare_with_keys));
    if (args->backward)
        XL_TRY(plan_product(device, call->dtype,
                            (xl_product_shape){count, keys, width, rows, .transpose_a = true},
                            &self->sum_over_queries));
    return plan_product(device, call->dtype, (xl_product_shape){count, rows, width, keys},
                        &self->sum_over_keys);
}

typedef struct {
    const xl_cuda_device *device;
    const xl_attention_products *plan;
    const xl_attention_args *args;
    const xl_pass *pass;
    xl_dtype dtype;
    int64_t first_matrix, matrices; // that exist
    int64_t first_row, rows;        // that exist, through all matrices
} piece;

static void *at(const piece *self, int64_t place) {
    return (char *)self->device->workspace + place;
}

// `kernel` is split_heads or merge_heads.
static xl_status copy_keys(const piece *self, xl_kernel kernel, void *tensor, int64_t place) {
    const xl_attention_products *plan = self->plan;
    const xl_attention_shape *shape = &self->args->shape;
    const xl_split_heads_args args = {tensor,
                                      at(self, place),
                                      self->first_matrix * plan->keys,
                                      self->matrices * plan->keys,
                                      xl_make_divisor(plan->keys),
                                      xl_make_divisor(shape->key_heads),
                                      shape->key_length,
                                      shape->head_size,
                                      shape->key_pitch,
                                      plan->width};
    return xl_cuda_run_kernel(self->device, kernel, &args,
                              (xl_grid){plan->matrices * plan->keys, plan->width}, self->dtype,
                              NULL);
}

static xl_status copy_queries(const piece *self, xl_kernel kernel, void *tensor, int64_t pitch,
                              int64_t place) {
    const xl_attention_products *plan = self->plan;
    const xl_attention_shape *shape = &self->args->shape;
    const xl_split_heads_args args = {tensor,
                                      at(self, place),
                                      self->first_row,
                                      self->rows,
                                      xl_make_divisor(shape->query_length),
                                      xl_make_divisor(shape->heads),
                                      shape->query_length,
                                      shape->head_size,
                                      pitch,
                                      plan->width};
    return xl_cuda_run_kernel(self->device, kernel, &args,
                              (xl_grid){plan->matrices * plan->rows, plan->width}, self->dtype,
                              NULL);
}

static xl_status multiply(const piece *self, const xl_cublas_plan *product, int64_t a, int64_t b,
                          int64_t c, bool accumulate) {
    return xl_run_product(self->device, product, at(self, a), at(self, b), at(self, c),
                          accumulate ? at(self, c) : NULL);
}

static xl_status run_softmax(const piece *self, xl_kernel kernel) {
    const xl_attention_products *plan = self->plan;
    xl_attention_softmax_args args = xl_softmax_of_attention(self->args);
    args.scores = at(self, plan->scores);
    args.probabilities = at(self, plan->probabilities);
    args.probability_gradients = at(self, plan->probability_gradients);
    args.score_gradients = at(self, plan->score_gradients);
    args.pitch = plan->keys;
    args.first_row = self->first_row;
    return xl_cuda_run_kernel(self->device, kernel, &args,
                              (xl_grid){self->rows, plan->keys, .whole_rows = true}, self->dtype,
                              self->pass);
}

static xl_status run_piece(const piece *self, bool continues_matrix) {
    const xl_attention_products *plan = self->plan;
    const xl_attention_args *args = self->args;
    const int64_t query_pitch = args->shape.query_pitch;
    const int64_t output_pitch = args->shape.heads * args->shape.head_size;
    XL_TRY(copy_queries(self, XL_KERNEL_split_heads, args->query, query_pitch, plan->query));
    XL_TRY(multiply(self, plan->compare_with_keys, plan->query, plan->key, plan->scores, false));
    if (!args->backward) {
        XL_TRY(run_softmax(self, XL_KERNEL_attention_softmax));
        XL_TRY(multiply(self, plan->sum_over_keys, plan->probabilities, plan->value, plan->result,
                        false));
        return copy_queries(self, XL_KERNEL_merge_heads, args->output, output_pitch, plan->result);
    }
    XL_TRY(copy_queries(self, XL_KERNEL_split_heads, args->output_gradient, output_pitch,
                        plan->output_gradient));
    XL_TRY(multiply(self, plan->compare_with_keys, plan->output_gradient, plan->value,
                    plan->probability_gradients, false));
    XL_TRY(run_softmax(self, XL_KERNEL_attention_softmax_backward));
    XL_TRY(multiply(self, plan->sum_over_queries, plan->probabilities, plan->output_gradient,
                    plan->value_gradient, continues_matrix));
    XL_TRY(multiply(self, plan->sum_over_queries, plan->score_gradients, plan->query,
                    plan->key_gradient, continues_matrix));
    XL_TRY(
        multiply(self, plan->sum_over_keys, plan->score_gradients, plan->key, plan->result, false));
    return copy_queries(self, XL_KERNEL_merge_heads, args->query_gradient, query_pitch,
                        plan->result);
}

xl_status xl_run_attention_products(const xl_cuda_device *device, const xl_call *call,
                                    const xl_pass *pass, const xl_attention_products *plan) {
    const xl_attention_args *args = call->args;
    piece self = {device, plan, args, pass, call->dtype};
    for (; self.first_matrix < plan->all_matrices; self.first_matrix += plan->matrices) {
        self.matrices = xl_min(plan->matrices, plan->all_matrices - self.first_matrix);
        XL_TRY(copy_keys(&self, XL_KERNEL_split_heads, args->key, plan->key));
        XL_TRY(copy_keys(&self, XL_KERNEL_split_heads, args->value, plan->value));
        for (int64_t row = 0; row < plan->all_rows; row += plan->rows) {
            self.first_row = self.first_matrix * plan->all_rows + row;
            self.rows = self.matrices * xl_min(plan->rows, plan->all_rows - row);
            XL_TRY(run_piece(&self, row > 0));
        }
        if (!args->backward)
            continue;
        XL_TRY(copy_keys(&self, XL_KERNEL_merge_heads, args->key_gradient, plan->key_gradient));
        XL_TRY(copy_keys(&self, XL_KERNEL_merge_heads, args->value_gradient, plan->value_gradient));
    }
    return XL_OK;
}

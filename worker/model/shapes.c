// Reshape, Permute, Slice and Mean. Dimensions are PyTorch's: 0 is the batch, which stays as it is.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    xl_integers shape;
} reshape;

static const xl_option reshape_options[] = {
    XL_INTEGERS(reshape, shape, "Of one sample; one size may be -1", .range = "[-1, 2147483647]",
                .required = true),
    {0},
};

static xl_status build_reshape(const void *layer, xl_graph *graph, xl_tensor **x) {
    const xl_integers sizes = ((const reshape *)layer)->shape;
    const xl_shape input = (*x)->shape;
    if (sizes.count >= XL_MAX_RANK)
        return xl_fail_option(layer, "shape", "may have at most %d sizes", XL_MAX_RANK - 1);
    xl_shape shape = {sizes.count + 1, {input.size[0]}};
    int open = 0;
    for (int i = 0; i < sizes.count; i++) {
        const bool is_open = sizes.items[i] == -1 && !open;
        open = is_open ? i + 1 : open;
        shape.size[i + 1] = is_open ? 1 : xl_max(sizes.items[i], 0);
    }
    if (open)
        shape.size[open] = xl_elements_from(input, 1) / xl_max(xl_elements_from(shape, 1), 1);
    if (xl_elements(shape) != xl_elements(input))
        return xl_fail_option(layer, "shape",
                              "does not hold the %s elements of samples of shape %s: leave the "
                              "batch out, and use -1 at most once",
                              xl_count_text(xl_elements_from(input, 1)).text,
                              xl_shape_text(xl_sample_shape(input)).text);
    *x = xl_op_reshape(graph, *x, shape);
    return XL_OK;
}

typedef struct {
    xl_object object;
    xl_integers dims;
} permute;

static const xl_option permute_options[] = {
    XL_INTEGERS(permute, dims, "The input's dimensions in their new order, starting with 0",
                .required = true),
    {0},
};

static xl_status build_permute(const void *layer, xl_graph *graph, xl_tensor **x) {
    const xl_integers dims = ((const permute *)layer)->dims;
    const int rank = (*x)->shape.rank;
    int order[XL_MAX_RANK] = {0};
    unsigned seen = dims.count == rank && dims.items[0] == 0;
    for (int i = 1; i < rank && seen; i++) {
        XL_TRY(xl_resolve_dimension(layer, "dims", dims.items[i], *x, &order[i]));
        seen |= 1U << order[i];
    }
    if (seen != (1U << rank) - 1)
        return xl_fail_option(layer, "dims",
                              "for samples of shape %s, list 0 and then each of 1 to %d once",
                              xl_shape_text(xl_sample_shape((*x)->shape)).text, rank - 1);
    *x = xl_op_permute(graph, *x, order);
    return XL_OK;
}

typedef struct {
    xl_object object;
    int64_t dim, start, stop, step;
} slice;

static const xl_option slice_options[] = {
    XL_INTEGER(slice, dim, "The dimension to cut; 0 is the batch, -1 the last", .required = true),
    XL_INTEGER(slice, start, "As in Python's start:stop:step", .fallback = "0"),
    XL_INTEGER(slice, stop, "The end if left out"),
    XL_INTEGER(slice, step, "Between the elements that are kept", .range = XL_POSITIVE,
               .fallback = "1"),
    {0},
};

static int64_t clamp_index(int64_t index, int64_t size) {
    return index < 0 ? xl_max(index + size, 0) : xl_min(index, size);
}

static xl_status build_slice(const void *layer, xl_graph *graph, xl_tensor **x) {
    const slice *self = layer;
    int dimension = 0;
    XL_TRY(xl_resolve_dimension(self, "dim", self->dim, *x, &dimension));
    const int64_t size = (*x)->shape.size[dimension];
    const int64_t start = clamp_index(self->start, size);
    const int64_t stop = self->stop == XL_UNSET ? size : clamp_index(self->stop, size);
    if (stop <= start)
        return xl_fail_option(self, NULL,
                              "keeps nothing of samples of shape %s: correct start or stop",
                              xl_shape_text(xl_sample_shape((*x)->shape)).text);
    *x = xl_op_slice(graph, *x, dimension, start, xl_divide_up(stop - start, self->step),
                     self->step);
    return XL_OK;
}

typedef struct {
    xl_object object;
    xl_integers dim;
    bool keepdim;
} mean;

static const xl_option mean_options[] = {
    XL_INTEGERS(mean, dim, "The dimensions to average over; 0 is the batch, -1 the last",
                .required = true),
    XL_FLAG(mean, keepdim, "Keeps them, with size 1", .fallback = "false"),
    {0},
};

static xl_status build_mean(const void *layer, xl_graph *graph, xl_tensor **x) {
    const mean *self = layer;
    unsigned dimensions = 0;
    for (int i = 0; i < self->dim.count; i++) {
        int dimension = 0;
        XL_TRY(xl_resolve_dimension(self, "dim", self->dim.items[i], *x, &dimension));
        dimensions |= 1U << dimension;
    }
    *x = xl_op_mean(graph, *x, dimensions);
    xl_shape shape = {0};
    for (int i = 0; i < (*x)->shape.rank; i++)
        if (self->keepdim || !(dimensions >> i & 1))
            shape.size[shape.rank++] = (*x)->shape.size[i];
    *x = xl_op_reshape(graph, *x, shape);
    return XL_OK;
}

const xl_layer_type xl_reshape_layer = {
    .component = {&xl_layer_kind, "Reshape", .help = "Gives each sample a new shape",
                  .size = sizeof(reshape), .options = reshape_options},
    .build = build_reshape,
};

const xl_layer_type xl_permute_layer = {
    .component = {&xl_layer_kind, "Permute", .help = "Reorders dimensions", .size = sizeof(permute),
                  .options = permute_options},
    .build = build_permute,
};

const xl_layer_type xl_slice_layer = {
    .component = {&xl_layer_kind, "Slice", .help = "Keeps a part of one dimension",
                  .size = sizeof(slice), .options = slice_options},
    .build = build_slice,
};

const xl_layer_type xl_mean_layer = {
    .component = {&xl_layer_kind, "Mean", .help = "Averages over dimensions", .size = sizeof(mean),
                  .options = mean_options},
    .build = build_mean,
};

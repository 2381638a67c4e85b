// sparse_.
#include "worker/init/draws.h"

typedef struct {
    xl_initialiser initialiser;
    double sparsity, std;
} sparse;

static const xl_option options[] = {
    XL_INITIALISER_OPTIONS,
    XL_NUMBER(sparse, sparsity, "The share of each column that is zero", .range = "[0, 1]",
              .required = true),
    XL_NUMBER(sparse, std, "Of the other values", .range = XL_NOT_NEGATIVE, .fallback = "0.01"),
    {0},
};

// Selection sampling: a row is chosen with the chance of zeros left over rows left. One block of
// random words serves four columns.
static void clear_columns(const xl_fresh_tensor *tensor, xl_draw draw, int64_t quad,
                          int64_t zeros) {
    const int64_t rows = tensor->shape.size[0];
    const int64_t columns = tensor->shape.size[1];
    const int64_t width = xl_min(columns - 4 * quad, 4);
    uint64_t left[4] = {zeros, zeros, zeros, zeros};
    for (int64_t row = 0; row < rows; row++) {
        const xl_random_words words = xl_random_block(draw, (uint32_t)(quad * rows + row));
        for (int i = 0; i < width; i++)
            if ((words.v[i] * (uint64_t)(rows - row)) >> 32 < left[i]) {
                tensor->values[row * columns + 4 * quad + i] = 0;
                left[i]--;
            }
    }
}

static xl_status fill(const void *initialiser, xl_fresh_tensor *tensor) {
    const sparse *self = initialiser;
    xl_fill_normal(tensor, 0, self->std);
    const xl_draw draw = xl_next_fill(tensor);
    const int64_t zeros = (int64_t)ceil(self->sparsity * (double)tensor->shape.size[0]);
    const int64_t quads = xl_divide_up(tensor->shape.size[1], 4);
#pragma omp parallel for
    for (int64_t quad = 0; quad < quads; quad++)
        clear_columns(tensor, draw, quad, zeros);
    return XL_OK;
}

const xl_initialiser_type xl_sparse_values = {
    .component = {&xl_initialiser_kind, "sparse_",
                  .help = "Normal, with zeros at random in each column", .size = sizeof(sparse),
                  .options = options},
    .fill = fill,
    .min_ndim = 2,
    .max_ndim = 2,
};

// Muon. The Newton-Schulz iteration is three matrix products in bf16, as in PyTorch.
#include "worker/graph/ops/strided.h"
#include "worker/optim/update_pass.h"

enum { ORIGINAL, MATCH_RMS_ADAMW, SPECTRAL_UNCLAMPED };

typedef struct {
    xl_optimizer optimizer;
    double weight_decay, momentum, eps;
    bool nesterov;
    xl_numbers ns_coefficients;
    int64_t ns_steps;
    int adjust_lr_fn;
} muon;

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_DECOUPLED_DECAY(muon, "0.1"),
    XL_NUMBER(muon, momentum, "Decay of the mean gradient", .range = XL_NOT_NEGATIVE,
              .fallback = "0.95"),
    XL_FLAG(muon, nesterov, "Nesterov momentum", .fallback = "true"),
    XL_NUMBERS(muon, ns_coefficients, "Of the Newton-Schulz polynomial", .length = 3,
               .fallback = "[3.4445, -4.775, 2.0315]"),
    XL_NUMBER(muon, eps, "The smallest norm that is divided by", .range = XL_NOT_NEGATIVE,
              .fallback = "1e-7"),
    XL_INTEGER(muon, ns_steps, "Newton-Schulz iterations", .range = "[1, 99]", .fallback = "5"),
    XL_CHOICE(muon, adjust_lr_fn, "How a matrix's shape scales its rate; original if left out",
              .words = XL_WORDS("original", "match_rms_adamw", "spectral_unclamped")),
    XL_PARAMETER_GROUPS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"momentum_buffer"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const muon *self = optimizer;
    *(xl_muon_scalars *)destination =
        (xl_muon_scalars){.rate = (float)rate,
                          .decay_factor = (float)(1 - rate * self->weight_decay),
                          .momentum = (float)self->momentum,
                          .epsilon = xl_make_epsilon(self->eps),
                          .nesterov = self->nesterov};
}

static xl_status admit(xl_member *member, xl_graph *graph) {
    const xl_variable *variable = member->variable;
    if (variable->shape.rank == 2)
        return XL_OK;
    return xl_fail_option(member->optimizer, NULL,
                          "Muon takes only matrices, but %s is %s: use another optimizer, with "
                          "params: [{ndim: 2, _target_: Muon}]",
                          variable->name, xl_shape_text(variable->shape).text);
}

static double rate_factor(const muon *self, xl_shape shape) {
    const double rows = (double)shape.size[0];
    const double columns = (double)shape.size[1];
    if (self->adjust_lr_fn == MATCH_RMS_ADAMW)
        return 0.2 * sqrt(fmax(rows, columns));
    return sqrt(self->adjust_lr_fn == SPECTRAL_UNCLAMPED ? rows / columns
                                                         : fmax(1, rows / columns));
}

// Writes to `product`, or to new scratch if that is NULL.
static xl_buffer *multiply(xl_lowering *lowering, xl_matmul_args sizes, xl_buffer *a, xl_buffer *b,
                           xl_buffer *product) {
    product = product
                  ? product
                  : xl_scratch(lowering, xl_elements(XL_SHAPE(sizes.m, sizes.n)), sizes.c_dtype);
    xl_emit_product(lowering, XL_BF16, sizes, a, b, product);
    return product;
}

// Neither the order of the columns nor rows of padding change the result. The Gram matrix is that
// of the shorter side, and the last iteration also applies the matrix's factor of the rate.
static void orthogonalise(xl_lowering *lowering, const xl_member *member, xl_buffer *x,
                          xl_buffer *result) {
    const muon *self = (const muon *)member->optimizer;
    const int64_t rows = member->variable->stored_rows;
    const int64_t columns = member->variable->shape.size[1];
    const bool tall = rows > columns;
    const int64_t side = tall ? columns : rows;
    const double *terms = self->ns_coefficients.items;
    const xl_matmul_args gram_sizes = {.m = side,
                                       .n = side,
                                       .k = tall ? rows : columns,
                                       .transpose_a = tall,
                                       .transpose_b = !tall,
                                       .c_dtype = XL_BF16};
    const xl_matmul_args square_sizes = {.m = side, .n = side, .k = side, .c_dtype = XL_F32};
    const xl_matmul_args sizes = {.m = rows, .n = columns, .k = side, .c_dtype = XL_BF16};
    for (int64_t i = 1; i <= self->ns_steps; i++) {
        const bool last = i == self->ns_steps;
        const double scale = last ? rate_factor(self, member->variable->shape) : 1;
        xl_buffer *gram = multiply(lowering, gram_sizes, x, x, NULL);
        xl_buffer *square = multiply(lowering, square_sizes, gram, gram, NULL);
        xl_muon_factor_args *args =
            XL_EMIT(lowering, muon_factor, XL_BF16, xl_matrix_grid(side, side), .side = side,
                    .a = (float)(terms[0] * scale), .b = (float)(terms[1] * scale),
                    .c = (float)(terms[2] * scale));
        xl_bind(lowering, &args->gram, gram);
        xl_bind(lowering, &args->square, square);
        x = multiply(lowering, sizes, tall ? x : gram, tall ? gram : x, last ? result : NULL);
    }
}

static xl_buffer *part_of(xl_lowering *lowering, xl_buffer *halves, const xl_member *member) {
    return xl_slice(lowering->heap, halves, member->own_place * sizeof(uint16_t),
                    member->count * sizeof(uint16_t));
}

static void emit(xl_update_pass *pass) {
    xl_lowering *lowering = pass->lowering;
    if (pass->floats == 0)
        return;
    xl_emit_measures(pass, XL_KERNEL_muon_measure);
    xl_buffer *normalised = xl_scratch(lowering, pass->floats, XL_BF16);
    pass->direction = normalised;
    xl_emit_blocks(pass, XL_KERNEL_muon_normalise);
    pass->direction = xl_scratch(lowering, pass->floats, XL_BF16);
    xl_emit_clear(lowering, pass->direction, XL_BF16); // for the gaps between the matrices
    for (int i = 0; i < pass->members.count; i++) {
        const xl_member *member = &pass->members.items[i];
        if (member->count > 0)
            orthogonalise(lowering, member, part_of(lowering, normalised, member),
                          part_of(lowering, pass->direction, member));
    }
    xl_emit_blocks(pass, XL_KERNEL_muon);
}

const xl_optimizer_type xl_muon = {
    .component = {&xl_optimizer_kind, "Muon", .help = "Orthogonalises the momentum of each matrix",
                  .size = sizeof(muon), .options = options},
    .kernel = XL_KERNEL_muon,
    .state = state,
    .scalars = scalars,
    .reach = XL_PER_TENSOR,
    .admit = admit,
    .emit = emit,
};

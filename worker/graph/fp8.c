// Emits the kernels of device/kernels/fp8.h, and the products of what they cast.
#include "worker/graph/fp8.h"

#include "worker/graph/state.h"

// E4M3 ends at 448 and E5M2 at 57344. So before they saturate, inputs may grow at least 3.5 times
// from one step to the next, and gradients 28 times.
static const struct {
    const char *state;
    int aim;
    float fall;
} roles[] = {[XL_FP8_WEIGHT] = {NULL, 7, INFINITY},
             [XL_FP8_INPUT] = {"fp8/input_levels", 6, 0.125F},
             [XL_FP8_GRADIENT] = {"fp8/gradient_levels", 10, 0.125F}};

typedef struct {
    xl_fp8_matrix matrix;
    xl_buffer *values;
} weight;

struct xl_fp8_scales {
    xl_heap *heap;
    int64_t layers;
    xl_buffer *levels[XL_FP8_ROLES], *scales[XL_FP8_ROLES];
    xl_buffer *weight_marks;          // all ranks have the same weights, so these need no sum
    int64_t statistics[XL_FP8_ROLES]; // where the other roles' marks are
    XL_LIST(weight *) weights;
};

xl_fp8_scales *xl_reserve_fp8_scales(xl_graph *graph, int layers) {
    xl_heap *heap = graph->variables->heap;
    xl_fp8_scales *self = XL_NEW(heap->arena, xl_fp8_scales);
    *self = (xl_fp8_scales){heap, layers};
    const size_t bytes = layers * sizeof(float);
    self->weight_marks = xl_heap_reserve(heap, XL_DEVICE_MEMORY, bytes * XL_FP8_MARKS);
    for (int role = 0; role < XL_FP8_ROLES; role++) {
        self->levels[role] = xl_heap_reserve(heap, XL_DEVICE_MEMORY, bytes);
        self->scales[role] = xl_heap_reserve(heap, XL_DEVICE_MEMORY, bytes * XL_FP8_SCALE_FLOATS);
        if (role == XL_FP8_WEIGHT)
            continue;
        self->statistics[role] = graph->statistics;
        graph->statistics += self->layers * XL_FP8_MARKS;
        xl_keep_state(heap, (xl_state){roles[role].state, XL_F32, XL_SHAPE(layers),
                                       .values = self->levels[role], .zeros_stand_in = true});
    }
    return self;
}

const xl_fp8_matrix *xl_add_fp8_weight(xl_fp8_scales *self, int layer, xl_buffer *values,
                                       int64_t rows, int64_t width) {
    for (int i = 0; i < self->weights.count; i++)
        if (self->weights.items[i]->values == values && self->weights.items[i]->matrix.rows == rows)
            return &self->weights.items[i]->matrix;
    weight *added = XL_NEW(self->heap->arena, weight);
    *added = (weight){{self, XL_FP8_WEIGHT, layer, rows, width}, values};
    added->matrix.plain = xl_heap_reserve(self->heap, XL_DEVICE_MEMORY, rows * width);
    added->matrix.transposed = xl_heap_reserve(self->heap, XL_DEVICE_MEMORY, rows * width);
    XL_PUSH(self->heap->arena, self->weights, added);
    return &added->matrix;
}

// `sums` is one pass's, or the step's totals.
static xl_buffer *marks_of(const xl_fp8_scales *self, xl_lowering *lowering, xl_fp8_role role,
                           xl_buffer *sums) {
    if (role == XL_FP8_WEIGHT)
        return self->weight_marks;
    return xl_floats(lowering, sums, lowering->statistics_offset + self->statistics[role],
                     self->layers * XL_FP8_MARKS);
}

static xl_buffer *scale_of(xl_lowering *lowering, const xl_fp8_matrix *matrix) {
    return xl_floats(lowering, matrix->scales->scales[matrix->role],
                     (int64_t)matrix->layer * XL_FP8_SCALE_FLOATS, 1);
}

static void emit_levels(const xl_fp8_scales *self, xl_lowering *lowering, xl_fp8_role role) {
    xl_follow_marks_args *args =
        XL_EMIT(lowering, follow_marks, XL_F32, xl_row_grid(self->layers, XL_FP8_MARKS),
                .fall = roles[role].fall);
    xl_bind(lowering, &args->marks, marks_of(self, lowering, role, lowering->totals));
    xl_bind(lowering, &args->levels, self->levels[role]);
    xl_bind(lowering, &args->control, lowering->control);
}

static void emit_scales(const xl_fp8_scales *self, xl_lowering *lowering, xl_fp8_role role) {
    xl_set_fp8_scales_args *args =
        XL_EMIT(lowering, set_fp8_scales, XL_F32, xl_row_grid(self->layers, XL_FP8_MARKS),
                .aim = roles[role].aim);
    xl_bind(lowering, &args->levels, self->levels[role]);
    xl_bind(lowering, &args->scales, self->scales[role]);
    xl_bind(lowering, &args->marks, marks_of(self, lowering, role, lowering->sums));
}

void xl_emit_fp8_scales(const xl_fp8_scales *self, xl_lowering *lowering) {
    lowering->scope = "fp8 scales";
    lowering->time = XL_FIRST_PASS;
    for (int i = 0; i < self->weights.count; i++) {
        xl_fp8_matrix measured = self->weights.items[i]->matrix;
        measured.plain = measured.transposed = NULL;
        xl_emit_fp8_cast(lowering, &measured, self->weights.items[i]->values);
    }
    emit_levels(self, lowering, XL_FP8_WEIGHT);
    emit_scales(self, lowering, XL_FP8_WEIGHT);
    for (int i = 0; i < self->weights.count; i++)
        xl_emit_fp8_cast(lowering, &self->weights.items[i]->matrix, self->weights.items[i]->values);
    lowering->time = XL_EVERY_PASS;
    emit_scales(self, lowering, XL_FP8_INPUT);
    emit_scales(self, lowering, XL_FP8_GRADIENT);
}

void xl_emit_fp8_levels(const xl_fp8_scales *self, xl_lowering *lowering) {
    emit_levels(self, lowering, XL_FP8_INPUT);
    emit_levels(self, lowering, XL_FP8_GRADIENT);
}

static int64_t padded_rows(const xl_fp8_matrix *matrix) {
    return xl_round_up(matrix->rows, XL_FP8_RUN);
}

void xl_reserve_fp8_copies(xl_lowering *lowering, xl_fp8_matrix *matrix, bool plain,
                           bool transposed) {
    const int64_t elements = padded_rows(matrix) * matrix->width;
    matrix->plain = plain ? xl_scratch(lowering, elements, XL_U8) : NULL;
    matrix->transposed = transposed ? xl_scratch(lowering, elements, XL_U8) : NULL;
}

// A slab of 16 runs gives one to each thread of a GPU's block.
xl_grid xl_fp8_cast_grid(const xl_lowering *lowering, const xl_fp8_matrix *matrix) {
    const int64_t runs = padded_rows(matrix) / XL_FP8_RUN;
    return (xl_grid){runs, matrix->width,
                     .slabs = xl_min(xl_divide_up(runs, 16), lowering->backend->max_slabs)};
}

xl_cast_fp8_args *xl_emit_fp8_cast(xl_lowering *lowering, const xl_fp8_matrix *matrix,
                                   xl_buffer *source) {
    const xl_grid grid = xl_fp8_cast_grid(lowering, matrix);
    xl_cast_fp8_args sizes = {.rows = matrix->rows, .runs = grid.rows, .width = matrix->width};
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = matrix->role == XL_FP8_GRADIENT ? XL_KERNEL_cast_fp8_gradient
                                                                : XL_KERNEL_cast_fp8,
                          .dtype = XL_BF16,
                          .grid = grid,
                          .args = &sizes};
    xl_cast_fp8_args *args = xl_emit_call(lowering, call, sizeof sizes);
    xl_bind(lowering, &args->source, source);
    xl_bind(lowering, &args->plain, matrix->plain);
    xl_bind(lowering, &args->transposed, matrix->transposed);
    xl_bind(lowering, &args->scale, scale_of(lowering, matrix));
    if (matrix->role == XL_FP8_WEIGHT &&
        matrix->plain) // its marks must stay clear for the next step
        return args;
    xl_buffer *marks = marks_of(matrix->scales, lowering, matrix->role, lowering->sums);
    xl_bind(lowering, &args->marks,
            xl_floats(lowering, marks, (int64_t)matrix->layer * XL_FP8_MARKS, XL_FP8_MARKS));
    return args;
}

static int64_t lines_of(xl_fp8_operand operand) {
    return operand.transposed ? operand.matrix->width : operand.matrix->rows;
}

// What the back end multiplies: the codes, or the same values in bf16.
static xl_buffer *emit_operand(xl_lowering *lowering, xl_fp8_operand operand, int64_t length) {
    xl_buffer *codes = operand.transposed ? operand.matrix->transposed : operand.matrix->plain;
    if (lowering->backend->multiplies_fp8)
        return codes;
    const int64_t elements = lines_of(operand) * length;
    xl_buffer *values = xl_scratch(lowering, elements, XL_BF16);
    xl_widen_fp8_args *args = XL_EMIT(lowering, widen_fp8, XL_BF16, xl_flat_grid(elements),
                                      .e5m2 = operand.matrix->role == XL_FP8_GRADIENT);
    xl_bind(lowering, &args->codes, codes);
    xl_bind(lowering, &args->scale, scale_of(lowering, operand.matrix));
    xl_bind(lowering, &args->values, values);
    return values;
}

xl_matmul_args *xl_emit_fp8_product(xl_lowering *lowering, xl_fp8_operand a, xl_fp8_operand b,
                                    xl_buffer *c, xl_dtype c_dtype) {
    const xl_matmul_args shape = {.m = lines_of(a),
                                  .n = lines_of(b),
                                  .k = a.transposed ? padded_rows(a.matrix) : a.matrix->width,
                                  .transpose_b = true,
                                  .c_dtype = c_dtype};
    xl_buffer *left = emit_operand(lowering, a, shape.k);
    xl_buffer *right = emit_operand(lowering, b, shape.k);
    xl_matmul_args *args = xl_emit_product(lowering, XL_BF16, shape, left, right, c);
    if (lowering->backend->multiplies_fp8) {
        args->a_fp8.e5m2 = a.matrix->role == XL_FP8_GRADIENT;
        args->b_fp8.e5m2 = b.matrix->role == XL_FP8_GRADIENT;
        xl_bind(lowering, &args->a_fp8.scale, scale_of(lowering, a.matrix));
        xl_bind(lowering, &args->b_fp8.scale, scale_of(lowering, b.matrix));
    }
    return args;
}

// orthogonal_.
//
// The Householder reflections in the QR factorisation of a normal matrix are those of independent
// normal vectors (Stewart, 1980). So they are drawn directly, which halves the work, and each
// column of Q is then made by itself. LAPACK's result would depend on the threads and the
// processor.
#include <omp.h>

#include "core/memory.h"
#include "worker/init/draws.h"

typedef struct {
    xl_initialiser initialiser;
    double gain;
} orthogonal;

static const xl_option options[] = {XL_INITIALISER_OPTIONS, XL_GAIN(orthogonal), {0}};

// Columns that are made together, one in each lane. No sum crosses lanes, and AVX2 alone has no
// fused multiply-add, so both builds of the loop round alike.
enum { LANES = 8, PACKS = 4, WIDTH = LANES * PACKS };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST
#endif

typedef struct {
    int64_t length, count; // of the orthonormal vectors
    float *reflectors;     // [count, length]; I - v v' reflects, and v is zero before its own index
    float *signs;          // of R's diagonal
} basis;

static void make_reflector(const basis *self, int64_t index) {
    float *vector = self->reflectors + index * self->length;
    memset(vector, 0, index * sizeof *vector);
    double squares = 0;
    for (int64_t i = index; i < self->length; i++)
        squares += (double)vector[i] * vector[i];
    const double first = vector[index];
    const double norm = copysign(sqrt(squares), first);
    const double scale = squares > 0 ? 1 / sqrt(norm * (norm + first)) : 0;
    self->signs[index] = (float)-copysign(1, first);
    for (int64_t i = index; i < self->length; i++)
        vector[i] = (float)(scale * (i == index ? first + norm : vector[i]));
}

// Applies reflections `last` down to 0 to `panel`, [length, WIDTH]. Each pass over it finishes one
// and takes the products for the next.
WIDEST static void reflect(const basis *self, int64_t last, lanes *panel) {
    lanes products[PACKS] = {0};
    for (int64_t index = last + 1; index >= 0; index--) {
        const float *current = self->reflectors + xl_min(index, last) * self->length;
        const int64_t start = xl_max(index - 1, 0);
        const float *next = self->reflectors + start * self->length;
        lanes sums[PACKS] = {0};
        for (int64_t i = start; i < self->length; i++) {
#pragma GCC unroll 4
            for (int pack = 0; pack < PACKS; pack++) {
                const lanes value = panel[i * PACKS + pack] - current[i] * products[pack];
                panel[i * PACKS + pack] = value;
                sums[pack] += next[i] * value;
            }
        }
        memcpy(products, sums, sizeof sums);
    }
}

static void make_vectors(const basis *self, int64_t first, float gain, float *panel,
                         const xl_fresh_tensor *tensor) {
    const int64_t width = xl_min(self->count - first, WIDTH);
    memset(panel, 0, self->length * WIDTH * sizeof *panel);
    for (int64_t k = 0; k < width; k++)
        panel[(first + k) * WIDTH + k] = self->signs[first + k];
    reflect(self, first + width - 1, (lanes *)panel);
    const bool as_columns = tensor->shape.size[0] == self->length;
    const int64_t vector_stride = as_columns ? 1 : self->length;
    const int64_t element_stride = as_columns ? self->count : 1;
    for (int64_t i = 0; i < self->length; i++)
        for (int64_t k = 0; k < width; k++)
            tensor->values[(first + k) * vector_stride + i * element_stride] =
                gain * panel[i * WIDTH + k];
}

static xl_status fill(const void *initialiser, xl_fresh_tensor *tensor) {
    const int64_t rows = tensor->shape.size[0];
    const int64_t columns = xl_elements_from(tensor->shape, 1);
    basis self = {xl_max(rows, columns), xl_min(rows, columns)};
    const int64_t panels = xl_divide_up(self.count, WIDTH);
    const int threads = (int)xl_min(omp_get_max_threads(), panels);
    const int64_t panel_floats = threads * self.length * WIDTH;
    float *work = NULL;
    XL_TRY(xl_allocate_pages(tensor->arena,
                             (panel_floats + rows * columns + self.count) * sizeof *work,
                             tensor->name, (void **)&work));
    self.reflectors = work + panel_floats;
    self.signs = self.reflectors + rows * columns;
    xl_fresh_tensor normal = *tensor;
    normal.values = self.reflectors;
    xl_fill_normal(&normal, 0, 1);
#pragma omp parallel for
    for (int64_t index = 0; index < self.count; index++)
        make_reflector(&self, index);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t panel = panels - 1; panel >= 0; panel--)
        make_vectors(&self, panel * WIDTH, (float)((const orthogonal *)initialiser)->gain,
                     work + omp_get_thread_num() * self.length * WIDTH, tensor);
    return XL_OK;
}

const xl_initialiser_type xl_orthogonal = {
    .component = {&xl_initialiser_kind, "orthogonal_", .help = "Random orthonormal rows or columns",
                  .size = sizeof(orthogonal), .options = options},
    .fill = fill,
    .min_ndim = 2,
};

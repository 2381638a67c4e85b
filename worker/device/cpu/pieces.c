// Plans and runs a routine. oneDNN's order of additions depends on its threads, so where the bits
// must not, the routine is cut into pieces by its sizes alone, and each is run by one thread.
#include <omp.h>

#include "core/array.h"
#include "worker/device/cpu/onednn.h"

enum { MAX_PIECES = 32, PAGE = 4096 };

// The workspace holds the addends, and then a part for each thread.
typedef struct {
    xl_dnnl_primitive *pieces[MAX_PIECES];
    int count;
    size_t thread_bytes;
    // If the pieces' results are to be added: the first's, and the size of each later one's.
    float *total;
    int64_t addend_floats;
} routine;

static size_t addend_bytes(const routine *self) {
    return xl_round_up((self->count - 1) * self->addend_floats * (int64_t)sizeof(float), PAGE);
}

static int64_t cut_extent(const xl_dnnl_request *request) {
    const xl_dnnl_operand *operand = request->operands;
    while (!operand->cut)
        operand++;
    return operand->size[operand->cut - 1];
}

static xl_dnnl_request take_piece(xl_dnnl_request request, int64_t first, int64_t count) {
    for (int i = 0; i < XL_DNNL_OPERANDS; i++) {
        xl_dnnl_operand *operand = &request.operands[i];
        if (!operand->argument || !operand->cut)
            continue;
        operand->size[operand->cut - 1] = count;
        operand->address = (const char *)operand->address + first *
                                                                operand->stride[operand->cut - 1] *
                                                                xl_dtype_bytes(operand->dtype);
    }
    return request;
}

static xl_status create_pieces(const xl_dnnl *library, const xl_dnnl_request *request,
                               const void *args, routine *self) {
    const int64_t extent = cut_extent(request);
    const int64_t wanted = xl_min(xl_max(extent / request->smallest_piece, 1), MAX_PIECES);
    const int64_t size = xl_round_up(xl_divide_up(extent, wanted), request->piece_multiple);
    for (int64_t first = 0; first < extent; first += size) {
        const xl_dnnl_request piece = take_piece(*request, first, xl_min(size, extent - first));
        size_t bytes = 0;
        XL_TRY(xl_dnnl_create(library, &piece, args, &self->pieces[self->count++], &bytes));
        self->thread_bytes = xl_max((int64_t)self->thread_bytes, xl_round_up((int64_t)bytes, PAGE));
    }
    const xl_dnnl_operand *written = &request->operands[XL_DNNL_OPERANDS - 1];
    if (!written->cut) {
        self->total = (float *)written->address;
        self->addend_floats = written->size[0] * written->stride[0];
    }
    return XL_OK;
}

xl_status xl_dnnl_plan(xl_dnnl *library, xl_call *call, const xl_dnnl_request *request) {
    routine *self = XL_NEW(library->arena, routine);
    call->plan = self;
    const int threads = omp_get_max_threads();
    if (library->in_pieces) {
        omp_set_num_threads(1);
        const xl_status status = create_pieces(library, request, call->args, self);
        omp_set_num_threads(threads);
        XL_TRY(status);
    } else {
        XL_TRY(xl_dnnl_create(library, request, call->args, &self->pieces[self->count++],
                              &self->thread_bytes));
    }
    const size_t bytes = addend_bytes(self) + xl_min(threads, self->count) * self->thread_bytes;
    if (bytes > library->workspace_bytes)
        library->workspace_bytes = bytes;
    return XL_OK;
}

void xl_add_pieces(float *total, const float *addends, int64_t count, int64_t floats) {
    enum { BLOCK = 4096 };
#pragma omp parallel for schedule(static) if (floats > BLOCK)
    for (int64_t first = 0; first < floats; first += BLOCK)
        for (int64_t piece = 0; piece < count; piece++) {
            const int64_t end = xl_min(first + BLOCK, floats);
#pragma omp simd
            for (int64_t i = first; i < end; i++)
                total[i] += addends[piece * floats + i];
        }
}

xl_status xl_dnnl_run(const xl_dnnl *library, const xl_call *call) {
    const routine *self = call->plan;
    if (!library->in_pieces)
        return xl_dnnl_execute(self->pieces[0], library->workspace, NULL);
    float *addends = library->workspace;
    int failures = 0;
#pragma omp parallel reduction(+ : failures) if (self->count > 1)
    {
        omp_set_num_threads(1); // until the region ends
        const size_t place = addend_bytes(self) + omp_get_thread_num() * self->thread_bytes;
        char *own = library->workspace ? (char *)library->workspace + place : NULL;
#pragma omp for schedule(static, 1) nowait
        for (int i = 0; i < self->count; i++) {
            float *addend = self->total && i > 0 ? addends + (i - 1) * self->addend_floats : NULL;
            failures += xl_dnnl_execute(self->pieces[i], own, addend) != XL_OK;
        }
    }
    if (failures)
        return xl_fail(XL_FAILED,
                       "%s: oneDNN could not run a primitive (ONEDNN_VERBOSE=1 shows more)",
                       call->scope);
    if (self->total && self->count > 1)
        xl_add_pieces(self->total, addends, self->count - 1, self->addend_floats);
    return XL_OK;
}

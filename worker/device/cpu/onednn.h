// Runs oneDNN primitives on our buffers, converting an operand where the primitive wants another
// layout or type. Covers oneDNN 2 and 3, which differ in how descriptors are made.
#pragma once

#include <dnnl.h>

#include "worker/device/program.h"

#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t xl_dnnl_layout;
#else
typedef const dnnl_memory_desc_t *xl_dnnl_layout;
#endif

typedef struct {
    xl_arena *arena;
    dnnl_engine_t engine;
    // Set by the caller for bits that do not depend on the thread count: see pieces.c.
    bool in_pieces;
    size_t workspace_bytes; // the most that any plan's converted operands take
    void *workspace;        // set by the caller before any plan runs
} xl_dnnl;

typedef struct {
    int argument; // DNNL_ARG_*; 0 for an operand that is left out
    const void *address;
    xl_dtype dtype;
    int rank;
    dnnl_dims_t size, stride;
    bool any_layout; // the primitive may choose
    int cut;         // counted from 1, the dimension that pieces share out; 0 if each takes it all
} xl_dnnl_operand;

// The last operand is the one that is written.
enum { XL_DNNL_OPERANDS = 4 };

// Makes the primitive's descriptor from its operands' layouts, which are NULL where left out.
typedef dnnl_status_t xl_dnnl_describer(const void *args, const xl_dnnl_layout *layouts,
                                        const_dnnl_primitive_attr_t attributes,
                                        dnnl_engine_t engine, dnnl_primitive_desc_t *descriptor);

typedef struct {
    xl_dnnl_operand operands[XL_DNNL_OPERANDS];
    bool relu;
    xl_dnnl_describer *describe;
    // The fewest entries of the cut dimension that are worth a piece, and what their number should
    // be a multiple of. A written operand that is not cut is the sum of the pieces', in dense fp32.
    int64_t smallest_piece, piece_multiple;
} xl_dnnl_request;

xl_status xl_dnnl_open(xl_arena *arena, xl_dnnl *library);

// One primitive and its reorders. With `in_pieces`, any one thread may run it.
typedef struct xl_dnnl_primitive xl_dnnl_primitive;
xl_status xl_dnnl_create(const xl_dnnl *library, const xl_dnnl_request *request, const void *args,
                         xl_dnnl_primitive **primitive, size_t *workspace_bytes);
// `written`, unless NULL, replaces the address of the last operand from now on.
xl_status xl_dnnl_execute(const xl_dnnl_primitive *self, void *workspace, void *written);

// A routine: one primitive, or with `in_pieces` several.
xl_status xl_dnnl_plan(xl_dnnl *library, xl_call *call, const xl_dnnl_request *request);
xl_status xl_dnnl_run(const xl_dnnl *library, const xl_call *call);
// Adds `count` rows of `floats` to `total`, in order.
void xl_add_pieces(float *total, const float *addends, int64_t count, int64_t floats);

// The fewest rows of a product that are worth a piece, given the multiplications of each. Every
// piece packs the shared operand again, which `rows` of them pay for.
static inline int64_t xl_smallest_piece(int64_t rows, int64_t row_work) {
    return xl_max(rows, (1 << 22) / row_work);
}

#define XL_DECLARE_CPU_ROUTINE(name) xl_status xl_cpu_plan_##name(xl_dnnl *library, xl_call *call);
XL_ROUTINES(XL_DECLARE_CPU_ROUTINE)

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
    dnnl_stream_t stream;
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
} xl_dnnl_operand;

// The last operand is the one that is written.
enum { XL_DNNL_OPERANDS = 4 };

// Makes the primitive's descriptor from its operands' layouts, which are NULL where left out.
typedef dnnl_status_t xl_dnnl_describer(const void *args, const xl_dnnl_layout *layouts,
                                        const_dnnl_primitive_attr_t attributes,
                                        dnnl_engine_t engine, dnnl_primitive_desc_t *descriptor);

xl_status xl_dnnl_open(xl_arena *arena, xl_dnnl *library);
xl_status xl_dnnl_plan(xl_dnnl *library, xl_call *call, const xl_dnnl_operand *operands, bool relu,
                       xl_dnnl_describer *describe);
xl_status xl_dnnl_run(const xl_dnnl *library, const xl_call *call);

#define XL_DECLARE_CPU_ROUTINE(name) xl_status xl_cpu_plan_##name(xl_dnnl *library, xl_call *call);
XL_ROUTINES(XL_DECLARE_CPU_ROUTINE)

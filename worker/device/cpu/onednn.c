// Builds and runs plans: a primitive, with a reorder before or after it for each converted operand.
#include "worker/device/cpu/onednn.h"

#include <dnnl_debug.h>

#include "worker/device/cpu/wide_copy.h"

typedef struct {
    dnnl_memory_t ours;       // the operand, or its wide copy in the workspace
    dnnl_memory_t staged;     // in the workspace; NULL if the primitive uses `ours`
    dnnl_primitive_t reorder; // between the two
    xl_wide_copy wide_copy;
    size_t staged_offset, wide_offset;
} binding;

typedef struct xl_dnnl_primitive {
    dnnl_stream_t stream; // its own, since threads may not share one
    dnnl_primitive_desc_t descriptor;
    dnnl_primitive_t primitive;
    binding bindings[XL_DNNL_OPERANDS];
    binding scratchpad; // only staged
    dnnl_exec_arg_t arguments[XL_DNNL_OPERANDS + 1];
    int argument_count;
    size_t workspace_bytes;
} plan;

static xl_status dnnl_status(dnnl_status_t status, const char *call) {
    if (status == dnnl_success)
        return XL_OK;
    return xl_fail(XL_FAILED, "oneDNN's %.*s: %s", (int)strcspn(call, "("), call,
                   dnnl_status2str(status));
}
#define DNNL(call) XL_TRY(dnnl_status(call, #call))

static void close_library(void *resource) {
    const xl_dnnl *library = resource;
    dnnl_engine_destroy(library->engine);
}

xl_status xl_dnnl_open(xl_arena *arena, xl_dnnl *library) {
    *library = (xl_dnnl){.arena = arena};
    xl_arena_defer(arena, close_library, library);
    DNNL(dnnl_engine_create(&library->engine, dnnl_cpu, 0));
    return XL_OK;
}

#if DNNL_VERSION_MAJOR >= 3

static void destroy_layout(void *layout) {
    dnnl_memory_desc_destroy(layout);
}

static xl_status create_layout(xl_arena *arena, const xl_dnnl_operand *operand,
                               dnnl_data_type_t type, bool any, xl_dnnl_layout *layout) {
    dnnl_memory_desc_t made = NULL;
    DNNL(any ? dnnl_memory_desc_create_with_tag(&made, operand->rank, operand->size, type,
                                                dnnl_format_tag_any)
             : dnnl_memory_desc_create_with_strides(&made, operand->rank, operand->size, type,
                                                    operand->stride));
    xl_arena_defer(arena, destroy_layout, made);
    *layout = made;
    return XL_OK;
}

static dnnl_status_t append_relu(dnnl_post_ops_t chain) {
    return dnnl_post_ops_append_eltwise(chain, dnnl_eltwise_relu, 0, 0);
}

#else

static xl_status create_layout(xl_arena *arena, const xl_dnnl_operand *operand,
                               dnnl_data_type_t type, bool any, xl_dnnl_layout *layout) {
    dnnl_memory_desc_t *made = XL_NEW(arena, dnnl_memory_desc_t);
    DNNL(any ? dnnl_memory_desc_init_by_tag(made, operand->rank, operand->size, type,
                                            dnnl_format_tag_any)
             : dnnl_memory_desc_init_by_strides(made, operand->rank, operand->size, type,
                                                operand->stride));
    *layout = made;
    return XL_OK;
}

static dnnl_status_t append_relu(dnnl_post_ops_t chain) {
    return dnnl_post_ops_append_eltwise(chain, 1, dnnl_eltwise_relu, 0, 0);
}

#endif

// Without instructions for bf16, oneDNN is several times faster on the rounded values in fp32.
static dnnl_data_type_t computed_type(const xl_dnnl_operand *operand) {
    const dnnl_cpu_isa_t needed = dnnl_cpu_isa_avx512_core_bf16;
    const bool has_bf16 = (dnnl_get_effective_cpu_isa() & needed) == needed;
    return operand->dtype == XL_BF16 && has_bf16 ? dnnl_bf16 : dnnl_f32;
}

static void destroy_attributes(void *attributes) {
    dnnl_primitive_attr_destroy(attributes);
}

static void destroy_chain(void *chain) {
    dnnl_post_ops_destroy(chain);
}

static xl_status create_attributes(const xl_dnnl *library, bool relu,
                                   dnnl_primitive_attr_t *attributes) {
    xl_arena *arena = library->arena;
    DNNL(dnnl_primitive_attr_create(attributes));
    xl_arena_defer(arena, destroy_attributes, *attributes);
    if (library->in_pieces) // the library's own scratchpad belongs to the thread that plans
        DNNL(dnnl_primitive_attr_set_scratchpad_mode(*attributes, dnnl_scratchpad_mode_user));
    if (!relu)
        return XL_OK;
    dnnl_post_ops_t chain = NULL;
    DNNL(dnnl_post_ops_create(&chain));
    xl_arena_defer(arena, destroy_chain, chain);
    DNNL(append_relu(chain));
    DNNL(dnnl_primitive_attr_set_post_ops(*attributes, chain));
    return XL_OK;
}

static void destroy_plan(void *resource) {
    const plan *self = resource;
    for (int i = 0; i < XL_DNNL_OPERANDS; i++) {
        dnnl_primitive_destroy(self->bindings[i].reorder);
        dnnl_memory_destroy(self->bindings[i].staged);
        dnnl_memory_destroy(self->bindings[i].ours);
    }
    dnnl_memory_destroy(self->scratchpad.staged);
    dnnl_primitive_destroy(self->primitive);
    dnnl_primitive_desc_destroy(self->descriptor);
    dnnl_stream_destroy(self->stream);
}

static xl_status create_reorder(const xl_dnnl *library, xl_dnnl_layout from, xl_dnnl_layout to,
                                dnnl_primitive_t *reorder) {
    dnnl_primitive_desc_t descriptor = NULL;
    DNNL(dnnl_reorder_primitive_desc_create(&descriptor, from, library->engine, to, library->engine,
                                            NULL));
    const dnnl_status_t created = dnnl_primitive_create(reorder, descriptor);
    dnnl_primitive_desc_destroy(descriptor);
    return dnnl_status(created, "dnnl_primitive_create");
}

// Returns the offset in the workspace.
static size_t reserve(plan *self, xl_dnnl_layout layout) {
    const size_t offset = self->workspace_bytes;
    self->workspace_bytes += xl_round_up((int64_t)dnnl_memory_desc_get_size(layout), 256);
    return offset;
}

static xl_status stage(const xl_dnnl *library, plan *self, xl_dnnl_layout layout, binding *bound) {
    DNNL(dnnl_memory_create(&bound->staged, layout, library->engine, DNNL_MEMORY_NONE));
    bound->staged_offset = reserve(self, layout);
    return XL_OK;
}

static xl_status bind_scratchpad(const xl_dnnl *library, plan *self) {
    xl_dnnl_layout layout =
        dnnl_primitive_desc_query_md(self->descriptor, dnnl_query_scratchpad_md, 0);
    if (dnnl_memory_desc_get_size(layout) == 0) // as it is whenever the library keeps its own
        return XL_OK;
    XL_TRY(stage(library, self, layout, &self->scratchpad));
    self->arguments[self->argument_count++] =
        (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD, self->scratchpad.staged};
    return XL_OK;
}

static xl_status bind_operand(const xl_dnnl *library, plan *self, const xl_dnnl_operand *operand,
                              int index) {
    binding *bound = &self->bindings[index];
    xl_dnnl_layout ours = NULL;
    const dnnl_data_type_t type = computed_type(operand);
    XL_TRY(create_layout(library->arena, operand, type, false, &ours));
    DNNL(dnnl_memory_create(&bound->ours, ours, library->engine, (void *)operand->address));
    if (operand->dtype == XL_BF16 && type == dnnl_f32) {
        bound->wide_copy = xl_plan_wide_copy(operand);
        bound->wide_offset = reserve(self, ours);
    }
    xl_dnnl_layout wanted =
        dnnl_primitive_desc_query_md(self->descriptor, dnnl_query_exec_arg_md, operand->argument);
    if (!dnnl_memory_desc_equal(ours, wanted)) {
        const bool written = index == XL_DNNL_OPERANDS - 1;
        XL_TRY(stage(library, self, wanted, bound));
        XL_TRY(create_reorder(library, written ? wanted : ours, written ? ours : wanted,
                              &bound->reorder));
    }
    self->arguments[self->argument_count++] =
        (dnnl_exec_arg_t){operand->argument, bound->staged ? bound->staged : bound->ours};
    return XL_OK;
}

xl_status xl_dnnl_create(const xl_dnnl *library, const xl_dnnl_request *request, const void *args,
                         xl_dnnl_primitive **primitive, size_t *workspace_bytes) {
    const xl_dnnl_operand *operands = request->operands;
    xl_arena *arena = library->arena;
    plan *self = XL_NEW(arena, plan);
    xl_arena_defer(arena, destroy_plan, self);
    *primitive = self;
    DNNL(dnnl_stream_create(&self->stream, library->engine, dnnl_stream_default_flags));
    xl_dnnl_layout layouts[XL_DNNL_OPERANDS] = {0};
    for (int i = 0; i < XL_DNNL_OPERANDS; i++)
        if (operands[i].argument)
            XL_TRY(create_layout(arena, &operands[i], computed_type(&operands[i]),
                                 operands[i].any_layout, &layouts[i]));
    dnnl_primitive_attr_t attributes = NULL;
    XL_TRY(create_attributes(library, request->relu, &attributes));
    XL_TRY(dnnl_status(
        request->describe(args, layouts, attributes, library->engine, &self->descriptor),
        "choice of a primitive"));
    DNNL(dnnl_primitive_create(&self->primitive, self->descriptor));
    for (int i = 0; i < XL_DNNL_OPERANDS; i++)
        if (operands[i].argument)
            XL_TRY(bind_operand(library, self, &operands[i], i));
    XL_TRY(bind_scratchpad(library, self));
    *workspace_bytes = self->workspace_bytes;
    return XL_OK;
}

static xl_status reorder(const plan *self, const binding *bound, dnnl_memory_t from,
                         dnnl_memory_t to) {
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    DNNL(dnnl_primitive_execute(bound->reorder, self->stream, 2, arguments));
    return XL_OK;
}

static xl_status place(const binding *bound, char *workspace) {
    if (bound->wide_copy.original)
        DNNL(dnnl_memory_set_data_handle(bound->ours, workspace + bound->wide_offset));
    if (bound->staged)
        DNNL(dnnl_memory_set_data_handle(bound->staged, workspace + bound->staged_offset));
    return XL_OK;
}

static xl_status convert_input(const plan *self, const binding *bound, char *workspace) {
    if (bound->wide_copy.original)
        xl_fill_wide_copy(&bound->wide_copy, (float *)(workspace + bound->wide_offset));
    return bound->staged ? reorder(self, bound, bound->ours, bound->staged) : XL_OK;
}

static xl_status convert_output(const plan *self, const binding *bound, const char *workspace) {
    if (bound->staged)
        XL_TRY(reorder(self, bound, bound->staged, bound->ours));
    if (bound->wide_copy.original)
        xl_write_back_wide_copy(&bound->wide_copy, (const float *)(workspace + bound->wide_offset));
    return XL_OK;
}

// With OpenMP threads, a primitive has finished when its execution returns.
xl_status xl_dnnl_execute(const xl_dnnl_primitive *self, void *workspace, void *written) {
    const binding *last = &self->bindings[XL_DNNL_OPERANDS - 1];
    if (written)
        DNNL(dnnl_memory_set_data_handle(last->ours, written));
    XL_TRY(place(&self->scratchpad, workspace));
    for (const binding *bound = self->bindings; bound <= last; bound++) {
        XL_TRY(place(bound, workspace));
        if (bound != last)
            XL_TRY(convert_input(self, bound, workspace));
    }
    DNNL(dnnl_primitive_execute(self->primitive, self->stream, self->argument_count,
                                self->arguments));
    return convert_output(self, last, workspace);
}

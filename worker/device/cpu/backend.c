// The CPU back end: walks the program with OpenMP threads, and oneDNN for the routines.
#include "worker/device/backend.h"

#include <omp.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/clock.h"
#include "core/memory.h"
#include "core/quota.h"
#include "worker/device/cpu/winograd.h"

typedef struct {
    xl_device device;
    const xl_cpu_kernel_table *table;
    xl_dnnl library;
} cpu_device;

struct xl_executable {
    cpu_device *device;
    const xl_program *program;
};

// Decaying optimizer state drifts into denormals, which are many times slower and make no
// difference.
static void flush_denormals(void) {
#ifdef __x86_64__
    const unsigned flush_results = 0x8000;
    const unsigned flush_inputs = 0x40;
    _mm_setcsr(_mm_getcsr() | flush_results | flush_inputs);
#endif
}

static xl_status open_device(xl_arena *arena, const xl_device_settings *settings,
                             xl_device **device) {
    cpu_device *self = XL_NEW(arena, cpu_device);
    self->table = xl_cpu_kernels();
    const dnnl_version_t *version = dnnl_version();
    self->device = (xl_device){
        .backend = &xl_cpu_backend,
        .arena = arena,
        .settings = *settings,
        .name = xl_format(arena, "CPU (%s)", self->table->instruction_set),
        .versions = xl_own_json(arena, json_pack("{ss}", "onednn",
                                                 xl_format(arena, "%d.%d.%d", version->major,
                                                           version->minor, version->patch)))};
    *device = &self->device;
    omp_set_dynamic(0);
    omp_set_num_threads(settings->threads);
#pragma omp parallel
    flush_denormals();
    XL_TRY(xl_dnnl_open(arena, &self->library));
    self->library.in_pieces = settings->any_ranks;
    return XL_OK;
}

static xl_status connect_ranks(xl_device *device) {
    return xl_open_mpi_reducer(device->arena, &device->reducer);
}

static xl_status available_memory(xl_device *device, double *bytes) {
    *bytes = xl_available_memory();
    return XL_OK;
}

static xl_status allocate(xl_device *device, xl_memory_kind kind, size_t bytes,
                          const void *constant, void **address) {
    *address = (void *)constant;
    return kind == XL_CONSTANT_MEMORY
               ? XL_OK
               : xl_allocate_pages(device->arena, bytes, "the step", address);
}

static xl_status copy(xl_device *device, void *destination, const void *source, size_t bytes) {
    enum {
        PART_BYTES = 2 << 20
    }; // training waits for a checkpoint's copy, so all threads share it
#pragma omp parallel for schedule(static) if (bytes > PART_BYTES)
    for (size_t done = 0; done < bytes; done += PART_BYTES)
        memcpy((char *)destination + done, (const char *)source + done,
               xl_min(PART_BYTES, (int64_t)(bytes - done)));
    return XL_OK;
}

static xl_status plan_routine(void *context, xl_call *call) {
#define LIST_PLANNER(name) xl_cpu_plan_##name,
    static xl_status (*const planners[])(xl_dnnl *, xl_call *) = {XL_ROUTINES(LIST_PLANNER)};
    cpu_device *self = context;
    if (!xl_suits_winograd(self->table, call))
        return planners[call->id](&self->library, call);
    xl_plan_winograd(&self->library, call);
    return XL_OK;
}

static xl_status prepare(xl_device *device, xl_program *program, xl_executable **executable) {
    cpu_device *self = (cpu_device *)device;
    *executable = xl_duplicate(device->arena, &(xl_executable){self, program}, sizeof **executable);
    const size_t earlier_bytes = self->library.workspace_bytes;
    XL_TRY(xl_prepare_routines(program, plan_routine, self));
    if (self->library.workspace_bytes == earlier_bytes)
        return XL_OK;
    return device->backend->allocate(device, XL_DEVICE_MEMORY, self->library.workspace_bytes, NULL,
                                     &self->library.workspace);
}

static xl_status issue(void *context, const xl_call *call, const xl_pass *pass) {
    const cpu_device *self = context;
    if (call->kind == XL_CALL_KERNEL)
        xl_cpu_run_kernel(self->table->kernels[call->id], call->args, call->grid, call->dtype, pass,
                          self->device.settings.threads);
    else if (xl_suits_winograd(self->table, call))
        xl_run_winograd(self->table, &self->library, call);
    else
        return xl_dnnl_run(&self->library, call);
    return XL_OK;
}

static xl_status launch(xl_executable *executable, int slot) {
    return xl_walk_program(executable->program, executable->device->device.reducer, issue,
                           executable->device);
}

// A step has finished when its launch returns.
static xl_status wait_for_step(xl_executable *executable, int slot) {
    return XL_OK;
}

static xl_status mark_time(xl_device *device, void *stream, void **mark) {
    *mark = xl_duplicate(device->arena, &(double){xl_seconds()}, sizeof(double));
    return XL_OK;
}

static xl_status read_mark(xl_device *device, void *first, void *mark, double *seconds) {
    *seconds = *(const double *)mark - *(const double *)first;
    return XL_OK;
}

const xl_backend xl_cpu_backend = {
    .name = "cpu",
    .shares_host_memory = true,
    .steps_in_flight = 1,
    .max_slabs = 4096,
    .open = open_device,
    .connect = connect_ranks,
    .available_memory = available_memory,
    .allocate = allocate,
    .copy = copy,
    .prepare = prepare,
    .launch = launch,
    .wait = wait_for_step,
    .mark = mark_time,
    .read_mark = read_mark,
};

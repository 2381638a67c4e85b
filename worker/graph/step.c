// Gives a compiled step its memory, and feeds it tickets.
#include "worker/graph/step.h"

#include "core/sanitizers.h"
#include "worker/graph/memory_plan.h"

void xl_plan_step(xl_step *step) {
    const xl_lowering *lowering = &step->lowering;
    xl_plan_memory(lowering->heap->arena, lowering->scratch.items, lowering->scratch.count,
                   lowering->heap->scratch);
}

// In the planned block, a sanitizer would take an overrun for a use of the next buffer.
static xl_status set_scratch_apart(xl_step *step) {
    for (int i = 0; i < step->lowering.scratch.count; i++) {
        xl_buffer *buffer = step->lowering.scratch.items[i];
        if (!buffer->parent || !buffer->bytes)
            continue;
        buffer->parent = NULL;
        XL_TRY(step->device->backend->allocate(step->device, XL_DEVICE_MEMORY, buffer->bytes, NULL,
                                               &buffer->address));
    }
    return XL_OK;
}

xl_status xl_link_step(xl_step *step) {
    if (XL_REDZONE)
        XL_TRY(set_scratch_apart(step));
    for (int i = 0; i < step->lowering.bindings.count; i++) {
        const xl_binding *binding = &step->lowering.bindings.items[i];
        const void *address = xl_address(binding->buffer);
        memcpy(binding->field, &address, sizeof address);
    }
    step->program.ticket = xl_address(step->ticket);
    return step->device->backend->prepare(step->device, &step->program, &step->executable);
}

xl_status xl_capture_step(xl_step *step) {
    const xl_backend *backend = step->device->backend;
    return backend->capture ? backend->capture(step->executable) : XL_OK;
}

static int slot_of(const xl_step *step, int64_t launch) {
    return (int)(launch % step->device->backend->steps_in_flight);
}

bool xl_step_is_full(const xl_step *step) {
    return step->launched - step->collected == step->device->backend->steps_in_flight;
}

xl_ticket *xl_next_ticket(const xl_step *step) {
    return (xl_ticket *)((char *)xl_address(step->ticket_ring) +
                         slot_of(step, step->launched) * step->ticket->bytes);
}

int64_t *xl_ticket_samples(const xl_step *step, xl_ticket *ticket) {
    return (int64_t *)((char *)ticket + step->lowering.samples->offset);
}

xl_status xl_launch_step(xl_step *step) {
    return step->device->backend->launch(step->executable, slot_of(step, step->launched++));
}

xl_status xl_replay_step(xl_step *step) {
    const int64_t slot = slot_of(step, step->launched - 1);
    xl_control *control = xl_address(step->lowering.control);
    XL_TRY(step->device->backend->copy(step->device, &control->slot, &slot, sizeof slot));
    return step->device->backend->launch(step->executable, (int)slot);
}

static xl_status await_report(const xl_step *step, int64_t launch, xl_report **report) {
    const int slot = slot_of(step, launch);
    XL_TRY(step->device->backend->wait(step->executable, slot));
    const size_t bytes = step->report_ring->bytes / step->device->backend->steps_in_flight;
    *report = (xl_report *)((char *)xl_address(step->report_ring) + slot * bytes);
    return XL_OK;
}

xl_status xl_collect_step(xl_step *step, const xl_report **report) {
    return await_report(step, step->collected++, (xl_report **)report);
}

xl_status xl_await_latest_step(const xl_step *step, xl_report **report) {
    return await_report(step, step->launched - 1, report);
}

xl_step *xl_new_side_step(const xl_step *main, const char *scope) {
    xl_step *step = XL_NEW(main->lowering.heap->arena, xl_step);
    *step = (xl_step){.device = main->device, .program.passes = 1, .ticket = main->ticket};
    step->lowering = (xl_lowering){.graph = main->lowering.graph,
                                   .heap = main->lowering.heap,
                                   .backend = main->lowering.backend,
                                   .program = &step->program,
                                   .scope = scope};
    return step;
}

xl_status xl_launch_side_step(xl_step *step) {
    if (xl_step_is_full(step))
        XL_TRY(step->device->backend->wait(step->executable, slot_of(step, step->collected++)));
    return xl_launch_step(step);
}

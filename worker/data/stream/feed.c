// Hands batches to a step: a dataset's sample numbers, or the rows of the ring that hold them.
#include "worker/data/stream/state.h"

#include "core/activity.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/memory.h"
#include "core/problems.h"

static xl_status send_to_device(const xl_stream *stream, xl_staged_batch staged, int64_t to_row) {
    for (int i = 0; i < stream->columns.count && staged.rows > 0; i++) {
        const xl_column *column = &stream->columns.items[i];
        XL_TRY(stream->device->backend->send(
            stream->device, (char *)xl_address(column->device) + to_row * column->row_bytes,
            (char *)xl_address(column->host) + staged.first_row * column->row_bytes,
            staged.rows * column->row_bytes));
    }
    return XL_OK;
}

// NULL also for a task that gathers nothing.
static xl_stream *stream_of(const xl_batch *batch) {
    return batch->stream && batch->stream->columns.items->host ? batch->stream : NULL;
}

xl_status xl_write_batch(const xl_batch *batch, const xl_batching *batching, xl_step *step,
                         int64_t number, int64_t end) {
    for (int i = 0; batch->stream && i < batch->others.count; i++) // their rings move in step
        XL_TRY(xl_write_batch(&batch->others.items[i], batching, step, number, end));
    xl_ticket *ticket = xl_next_ticket(step);
    int64_t *samples = xl_ticket_samples(step, ticket);
    xl_stream *stream = stream_of(batch);
    if (!stream) {
        xl_assign_batch(batching, number, ticket->passes, samples);
        return XL_OK;
    }
    xl_staged_batch staged;
    const double began = xl_seconds();
    XL_TRY_SPENDING(XL_DATA_LOADING, xl_take_batch(stream, batching, number, end, &staged));
    stream->waited += xl_seconds() - began;

    const xl_backend *backend = stream->device->backend;
    int64_t first_row = staged.first_row;
    if (!backend->shares_host_memory) {
        first_row =
            step->launched % backend->steps_in_flight * step->shape.passes * step->shape.capacity;
        XL_TRY(send_to_device(stream, staged, first_row));
    }
    memcpy(ticket->passes, staged.passes, step->shape.passes * sizeof(xl_pass));
    for (int64_t row = 0; row < staged.rows; row++)
        samples[row] = first_row + row;
    return XL_OK;
}

double xl_take_data_wait(xl_stream *stream) {
    const double waited = stream->waited;
    stream->waited = 0;
    return waited;
}

static xl_status read_each(xl_stream *stream, const xl_batching *in_order) {
    enum { MOST_NAMED = 50 };
    xl_status postponed = XL_OK;
    int64_t bad = 0;
    for (int64_t i = 0; i < in_order->samples; i++) {
        const xl_status status =
            xl_take_batch(stream, in_order, i, in_order->samples, &(xl_staged_batch){0});
        if (status != XL_OK && ++bad <= MOST_NAMED)
            XL_TRY(xl_postpone(status, &postponed));
    }
    if (bad <= MOST_NAMED)
        return XL_OK;
    return xl_fail_option(stream->loader, "dataset", "has %s more bad samples than those named",
                          xl_count_text(bad - MOST_NAMED).text);
}

xl_status xl_verify_batches(const xl_batch *batch, const xl_batching *batching) {
    for (int i = 0; i < batch->others.count; i++)
        XL_TRY(xl_verify_batches(&batch->others.items[i], batching));
    xl_stream *stream = stream_of(batch);
    if (!stream || !stream->samples.reader.read)
        return XL_OK;
    const xl_batching in_order = {.samples = stream->samples.inputs.shape.size[0],
                                  .batch_size = 1, // so that no bad sample hides another
                                  .seed = batching->seed,
                                  .ranks = 1};
    stream->shape = xl_batching_shape(&in_order);
    stream->ahead = 4 * stream->workers;
    stream->slots = stream->ahead + 1;
    stream->decodes_whole = true;
    stream->cache = NULL;
    for (int i = 0; i < stream->columns.count; i++) {
        const xl_column *column = &stream->columns.items[i];
        XL_TRY(xl_allocate_pages(stream->device->arena,
                                 stream->slots * stream->shape.capacity * column->row_bytes,
                                 "reading the samples", &column->host->address));
    }
    xl_log("Reading the %s samples of %s", xl_count_text(in_order.samples).text,
           stream->loader->object.path);
    return read_each(stream, &in_order);
}

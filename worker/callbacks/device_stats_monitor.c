// DeviceStatsMonitor: adds rank 0's use of memory and processors to each row of training metrics.
#include <sys/resource.h>

#include "core/clock.h"
#include "worker/task/run.h"

typedef struct {
    xl_object object;
    bool cpu_stats;
    double measured_at, processor_seconds;
} device_stats_monitor;

static const xl_option options[] = {
    XL_FLAG(device_stats_monitor, cpu_stats, "Adds the host's figures to the device's",
            .fallback = "true"),
    {0},
};

static const double mebibyte = 1 << 20;

static struct rusage measure_host(device_stats_monitor *self) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    self->measured_at = xl_seconds();
    self->processor_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                              (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    return usage;
}

static xl_status start(void *callback, xl_event *event) {
    measure_host(callback);
    return XL_OK;
}

static xl_status row(void *callback, xl_event *event) {
    device_stats_monitor *self = callback;
    const xl_session *session = event->run->session;
    xl_device *device = session->device;
    double available = 0;
    XL_TRY(device->backend->available_memory(device, &available));
    json_object_set_new(
        event->figures, "device/allocated_mib",
        json_real(xl_heap_bytes(session->variables->heap, device->backend) / mebibyte));
    json_object_set_new(event->figures, "device/free_mib", json_real(available / mebibyte));
    if (!self->cpu_stats)
        return XL_OK;
    const device_stats_monitor before = *self;
    const struct rusage usage = measure_host(self);
    json_object_set_new(event->figures, "device/host_peak_mib",
                        json_real((double)usage.ru_maxrss * 1024 / mebibyte));
    json_object_set_new(event->figures, "device/cpu_percent",
                        json_real(100 * (self->processor_seconds - before.processor_seconds) /
                                  (self->measured_at - before.measured_at)));
    return XL_OK;
}

const xl_callback_type xl_device_stats_monitor = {
    .component = {&xl_callback_kind, "DeviceStatsMonitor",
                  .help = "Logs the use of memory and processors",
                  .size = sizeof(device_stats_monitor), .options = options},
    .start = start,
    .row = row,
};

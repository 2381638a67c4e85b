// Stands in for the NVIDIA driver and the CUDA module, so that real ranks can be placed on GPUs
// where there are none. Each rank sees one, whose UUID is its letter of GPU_OF_RANK. The CPU
// computes.
#include <stdlib.h>

#include "worker/device/backend.h"

int cuInit(unsigned flags);
int cuInit(unsigned flags) {
    return (int)flags;
}

static xl_status list_gpus(xl_gpus *gpus) {
    const char *letters = getenv("GPU_OF_RANK");
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    gpus->count = letters && rank;
    if (letters && rank) // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the test sets both
        gpus->items[0].uuid[0] = letters[strtol(rank, NULL, 10)];
    return XL_OK;
}

static xl_status open_gpu(xl_arena *arena, const xl_device_settings *settings, xl_device **device) {
    (void)fprintf(stderr, "opened GPU %d\n", settings->gpu);
    return xl_cpu_backend.open(arena, settings, device);
}

const xl_backend xl_cuda_backend = {.name = "cuda", .list_gpus = list_gpus, .open = open_gpu};

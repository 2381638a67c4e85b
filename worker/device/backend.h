// The table that each kind of device fills in.
#pragma once

#include "core/json.h"
#include "worker/device/program.h"

enum { XL_MAX_GPUS = 64 };

typedef struct {
    unsigned char uuid[16]; // the only identity that holds between processes
    char bus_id[16];        // "0000:3b:00.0"
} xl_gpu;

typedef struct {
    int count;
    xl_gpu items[XL_MAX_GPUS]; // in the order of this process's device numbers
} xl_gpus;

typedef struct {
    int gpu; // this process's device number
    int threads;
    int sharers; // ranks that use this device's memory
    bool share_gpu;
    bool tf32;
    bool reproducible;
    bool any_ranks; // the same bits at any rank or thread count
    bool fp8;       // for the large products of training
    bool bf16_wire; // gradients travel between ranks as bf16
} xl_device_settings;

typedef enum {
    XL_DEVICE_MEMORY,  // zeroed
    XL_MAILBOX_MEMORY, // zeroed; the host and the device use the same address
    XL_CONSTANT_MEMORY // a read-only copy of host memory, or that memory itself
} xl_memory_kind;

typedef struct xl_backend xl_backend;

// The first member of a back end's state. The arena given to `open` owns all that follows from it.
typedef struct {
    const xl_backend *backend;
    xl_arena *arena;
    xl_device_settings settings;
    const char *name;
    json_t *versions;    // of its libraries
    xl_reducer *reducer; // set by `connect`
} xl_device;

typedef struct xl_executable xl_executable;

struct xl_backend {
    const char *name;
    bool shares_host_memory;
    bool multiplies_fp8;   // else the same values are multiplied as bf16
    bool adds_to_products; // a product may have an addend
    int steps_in_flight;   // how far the host may run ahead
    int max_slabs;         // partial sums that one column reduction may be cut into

    xl_status (*list_gpus)(xl_gpus *gpus); // NULL for the CPU
    xl_status (*open)(xl_arena *arena, const xl_device_settings *settings, xl_device **device);
    // Collective. Not called in a world of one.
    xl_status (*connect)(xl_device *device);

    xl_status (*available_memory)(xl_device *device, double *bytes);
    xl_status (*allocate)(xl_device *device, xl_memory_kind kind, size_t bytes,
                          const void *constant, void **address);
    // Between host and device memory, either way, after all launched steps. Waits for the copy.
    xl_status (*copy)(xl_device *device, void *destination, const void *source, size_t bytes);
    // Starts a copy from mailbox to device memory, which runs beside the steps already launched and
    // ends before the next begins. NULL where the device shares the host's memory.
    xl_status (*send)(xl_device *device, void *destination, const void *source, size_t bytes);

    // Plans a program whose addresses are final. Never waits for another rank.
    xl_status (*prepare)(xl_device *device, xl_program *program, xl_executable **executable);
    // Collective. Optional. Comes between `prepare` and the first launch.
    xl_status (*capture)(xl_executable *executable);
    // `slot` is below steps_in_flight, and is not reused until it has been waited for.
    xl_status (*launch)(xl_executable *executable, int slot);
    xl_status (*wait)(xl_executable *executable, int slot);

    // Notes the time at which the work issued so far ends: the step's, or a reducer's `stream`'s.
    xl_status (*mark)(xl_device *device, void *stream, void **mark);
    // The seconds from `first` to `mark`. Waits for that.
    xl_status (*read_mark)(xl_device *device, void *first, void *mark, double *seconds);
};

extern const xl_backend xl_cpu_backend;

// Loads the CUDA module and lists this process's GPUs. Where there is no GPU to use, `backend` is
// NULL and the error message says why. A GPU that is present but unusable is a failure.
xl_status xl_load_cuda(xl_arena *arena, const xl_backend **backend, xl_gpus *gpus);

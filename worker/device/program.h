// A step as the back ends see it: a flat list of kernel, library and collective calls.
#pragma once

#include "collectives/reducer.h"
#include "worker/device/kernels/list.h"
#include "worker/device/routines.h"

typedef enum {
    XL_CALL_KERNEL,
    XL_CALL_ROUTINE,
    XL_CALL_START_SUM,
    XL_CALL_START_GATHER,
    XL_CALL_START_BROADCAST,
    XL_CALL_FINISH_SUMS
} xl_call_kind;
typedef enum { XL_EVERY_PASS, XL_FIRST_PASS, XL_LAST_PASS } xl_call_time;

typedef struct {
    void *data;
    int64_t count;
    int root; // of a broadcast
} xl_sum_args;

typedef struct {
    xl_call_kind kind;
    int id; // an xl_kernel or an xl_routine
    xl_call_time time;
    xl_dtype dtype; // of the activations that it reads and writes, or of what is summed
    xl_grid grid;
    void *args;
    void *plan;        // what the back end prepared for a routine
    const char *scope; // the layer that it serves
} xl_call;

typedef struct {
    XL_LIST(xl_call *) calls;
    int passes;
    const xl_ticket *ticket;      // device memory
    struct xl_timeline *timeline; // set while launches are timed
} xl_program;

// Issues a kernel or a routine. `pass` is device memory.
typedef xl_status xl_call_issuer(void *context, const xl_call *call, const xl_pass *pass);

// Issues one step's calls in order. `reducer` is NULL in a world of one.
xl_status xl_walk_program(const xl_program *program, xl_reducer *reducer, xl_call_issuer *issue,
                          void *context);

// Has `prepare` make the plan of each routine, and names the layer if it cannot.
xl_status xl_prepare_routines(xl_program *program,
                              xl_status (*prepare)(void *context, xl_call *call), void *context);

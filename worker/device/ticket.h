// What passes between the host and the device around each step.
//
// The host writes a ticket into a ring that the device can read. The step's first kernel copies it
// into device memory, and a later one writes a report into a second ring. Nothing else changes
// between steps, so the whole step can be replayed from one CUDA graph.
#pragma once

#include <stdint.h>

enum { XL_OPTIMIZER_SCALAR_BYTES = 128 };

// What a host may ask of all ranks. Requests are summed with the metrics, so every rank finds them
// in the same step's report.
typedef enum { XL_REQUEST_SAVE, XL_REQUEST_STOP, XL_REQUESTS } xl_request;

// One forward and backward pass of one rank.
typedef struct {
    uint64_t seed;
    int64_t step;           // updates done before this one
    int64_t first_position; // of row 0, in the step's total batch
    int64_t rows;           // that hold samples; the rest are zeroed spares
    int64_t batch_rows;     // of the whole step, on all ranks
    int64_t index;          // among this rank's passes of the step
    int64_t token_offset;   // in generation, the tokens that came before this pass's
} xl_pass;

// Followed by the dataset index of every row of every pass, as int64_t, and then by the
// optimizer's scalars for each parameter group.
typedef struct {
    float requests[XL_REQUESTS]; // 0 or 1
    xl_pass passes[];
} xl_ticket;

typedef struct {
    int32_t non_finite;
    int32_t faulty_variable; // the control's
    float gradient_norm;     // of the mean gradient, before clipping
    float sums[]; // the graph's metric sums and then the requests, over all ranks and passes
} xl_report;

#define XL_REPORT_BYTES(sum_count) (sizeof(xl_report) + (sum_count) * sizeof(float))

// Stays on the device between steps.
typedef struct {
    int64_t slot;         // of the rings, for the next step
    float gradient_scale; // turns the summed gradient into the mean
    int32_t frozen;       // latched by a non-finite step; no state changes after that
    // Under any_ranks: the variable whose gradient froze the step, counted from 1; else 0.
    int32_t faulty_variable;
} xl_control;

// What an optimizer on the host works with: vectors of all trained parameters in device memory, and
// the loss and gradient of one batch at any weights.
#pragma once

#include "worker/graph/step.h"

typedef struct xl_replays xl_replays;

typedef struct {
    double dot, largest, total; // as xl_vector_measures, of the whole vector
} xl_measures;

// `sign` multiplies the loss and the gradient.
xl_replays *xl_open_replays(xl_step *training, float sign);
// Reserves `count` vectors, one after another. With a `key`, checkpoints keep them.
xl_buffer *xl_reserve_vectors(const xl_replays *self, int64_t count, const char *key);
float *xl_vector(const xl_replays *self, const xl_buffer *vectors, int64_t index);

// `measures` may be NULL.
xl_status xl_sum_vectors(xl_replays *self, xl_vector_order order, xl_measures *measures);
const float *xl_current_weights(const xl_replays *self);
// Sets the weights to from + distance x direction.
xl_status xl_move_weights(xl_replays *self, const float *from, double distance,
                          const float *direction);

typedef struct {
    double loss;
    float *gradient;
    xl_measures measures; // of the gradient; its dot product is with the direction
} xl_evaluation;

// Collective. Runs the passes of the batch whose ticket is written, and fills in `evaluation`,
// whose gradient says where to. `direction` may be NULL.
xl_status xl_evaluate_batch(xl_replays *self, const float *direction, xl_evaluation *evaluation);
// Ends an update that came to `status`, and leaves one report to collect: the first evaluation's,
// or that of one which was not finite.
xl_status xl_end_replays(xl_replays *self, xl_status status);

// LBFGS. Each update makes several iterations on one batch, which the host steers.
#include "worker/optim/optimizers/line_search.h"
#include "worker/optim/updater.h"
#include "worker/task/json_values.h"

typedef struct {
    xl_optimizer optimizer;
    int64_t max_iter, max_eval, history_size;
    double tolerance_grad, tolerance_change;
    int line_search_fn;
} lbfgs;

static const xl_option options[] = {
    XL_LEARNING_RATE("1"),
    XL_INTEGER(lbfgs, max_iter, "Iterations in one step", .range = XL_POSITIVE, .fallback = "20"),
    XL_INTEGER(lbfgs, max_eval, "Evaluations of the batch in one step; 1.25 max_iter if left out",
               .range = XL_POSITIVE),
    XL_NUMBER(lbfgs, tolerance_grad, "A step ends when no gradient is larger",
              .range = XL_NOT_NEGATIVE, .fallback = "1e-7"),
    XL_NUMBER(lbfgs, tolerance_change, "A step ends when the loss or the weights change less",
              .range = XL_NOT_NEGATIVE, .fallback = "1e-9"),
    XL_INTEGER(lbfgs, history_size, "Iterations remembered, each in two copies of the parameters",
               .range = "[1, 10000]", .fallback = "100"),
    XL_CHOICE(lbfgs, line_search_fn, "Searches for each iteration's length, starting from lr",
              .words = XL_WORDS("strong_wolfe")),
    XL_MAXIMIZE,
    {0},
};

typedef struct {
    const lbfgs *options;
    xl_replays *replays;
    xl_buffer *direction, *previous_gradient, *gradients, *origin;
    xl_buffer *gradient_changes, *moves; // the history's two rings
    int64_t iterations;                  // of the whole run
    int64_t remembered;                  // pairs that ever entered the history
    double distance;                     // of the latest iteration
    double scale;                        // of the inverse Hessian that the history corrects
    double *inverse_curvatures, *shares; // by place in the rings
} run;

static json_t *save(const void *state) {
    const run *self = state;
    json_t *inverses = json_array();
    for (int64_t i = 0; i < self->options->history_size; i++)
        json_array_append_new(inverses, json_real(self->inverse_curvatures[i]));
    return json_pack("{sI sI sf sf so}", "n_iter", (json_int_t)self->iterations, "remembered",
                     (json_int_t)self->remembered, "t", self->distance, "H_diag", self->scale, "ro",
                     inverses);
}

static xl_status restore(void *state, const json_t *saved) {
    run *self = state;
    self->iterations = xl_count_in_json(json_object_get(saved, "n_iter"));
    self->remembered = xl_count_in_json(json_object_get(saved, "remembered"));
    self->distance = json_number_value(json_object_get(saved, "t"));
    self->scale = json_number_value(json_object_get(saved, "H_diag"));
    for (int64_t i = 0; i < self->options->history_size; i++)
        self->inverse_curvatures[i] =
            json_number_value(json_array_get(json_object_get(saved, "ro"), i));
    return XL_OK;
}

static void *open_run(const xl_optimizer *optimizer, xl_step *step, xl_host_states *states) {
    xl_arena *arena = step->lowering.heap->arena;
    const lbfgs *given = (const lbfgs *)optimizer;
    const bool searches = given->line_search_fn >= 0;
    xl_replays *replays = xl_open_replays(step, optimizer->maximize ? -1 : 1);
    run *self = XL_NEW(arena, run);
    *self = (run){given, replays, .scale = 1};
    self->direction = xl_reserve_vectors(replays, 1, "d");
    self->previous_gradient = xl_reserve_vectors(replays, 1, "prev_flat_grad");
    self->gradient_changes = xl_reserve_vectors(replays, given->history_size, "old_dirs");
    self->moves = xl_reserve_vectors(replays, given->history_size, "old_stps");
    self->gradients = xl_reserve_vectors(replays, searches ? XL_SEARCH_GRADIENTS : 1, NULL);
    self->origin = searches ? xl_reserve_vectors(replays, 1, NULL) : NULL;
    self->inverse_curvatures = XL_NEW_ARRAY(arena, double, given->history_size);
    self->shares = XL_NEW_ARRAY(arena, double, given->history_size);
    XL_PUSH(arena, *states, {"optimizer/LBFGS", self, save, restore});
    return self;
}

static int64_t place_of(const run *self, int64_t pair) {
    return pair % self->options->history_size;
}

static float *in_ring(const run *self, const xl_buffer *ring, int64_t pair) {
    return xl_vector(self->replays, ring, place_of(self, pair));
}

static xl_status copy_vector(const run *self, const float *from, const xl_buffer *to) {
    return xl_sum_vectors(self->replays, (xl_vector_order){from, .result = xl_address(to), .a = 1},
                          NULL);
}

// Adds the latest move and the gradient's change to the history, if the loss curved upwards.
static xl_status remember(run *self, const float *gradient) {
    const float *direction = xl_address(self->direction);
    xl_vector_order change = {gradient, xl_address(self->previous_gradient), direction, .a = 1,
                              .b = -1};
    xl_measures measures;
    XL_TRY(xl_sum_vectors(self->replays, change, &measures));
    const double curvature = measures.dot * self->distance;
    if (!(curvature > 1e-10))
        return XL_OK;
    const int64_t pair = self->remembered++;
    change.other = change.result = in_ring(self, self->gradient_changes, pair);
    XL_TRY(xl_sum_vectors(self->replays, change, &measures));
    self->inverse_curvatures[place_of(self, pair)] = 1 / curvature;
    self->scale = curvature / measures.dot;
    const xl_vector_order move = {direction, .result = in_ring(self, self->moves, pair),
                                  .a = (float)self->distance};
    return xl_sum_vectors(self->replays, move, NULL);
}

// The two-loop recursion. Each sum also takes the dot product that the next one needs, and the last
// takes that with the gradient.
static xl_status find_direction(run *self, const float *gradient, xl_measures *measures) {
    float *direction = xl_address(self->direction);
    const int64_t end = self->remembered;
    const int64_t oldest = xl_max(end - self->options->history_size, 0);
    xl_vector_order order = {gradient, .result = direction, .a = -1};
    for (int64_t pair = end - 1; pair >= oldest; pair--) {
        const int64_t place = place_of(self, pair);
        order.other = in_ring(self, self->moves, pair);
        XL_TRY(xl_sum_vectors(self->replays, order, measures));
        self->shares[place] = measures->dot * self->inverse_curvatures[place];
        order = (xl_vector_order){direction, in_ring(self, self->gradient_changes, pair),
                                  .result = direction, .a = 1, .b = (float)-self->shares[place]};
    }
    order.a *= (float)self->scale;
    order.b *= (float)self->scale;
    for (int64_t pair = oldest; pair < end; pair++) {
        const int64_t place = place_of(self, pair);
        order.other = in_ring(self, self->gradient_changes, pair);
        XL_TRY(xl_sum_vectors(self->replays, order, measures));
        const double share = self->shares[place] - measures->dot * self->inverse_curvatures[place];
        order = (xl_vector_order){direction, in_ring(self, self->moves, pair), .result = direction,
                                  .a = 1, .b = (float)share};
    }
    order.other = gradient;
    return xl_sum_vectors(self->replays, order, measures);
}

// Moves the weights along the direction, and `now` with them unless this iteration is the `last`.
static xl_status advance(run *self, xl_measures heading, bool last, xl_evaluation *now,
                         int64_t *evaluations_left) {
    xl_replays *replays = self->replays;
    const float *direction = xl_address(self->direction);
    if (!self->origin) {
        XL_TRY(xl_move_weights(replays, xl_current_weights(replays), self->distance, direction));
        (*evaluations_left)--;
        return last ? XL_OK : xl_evaluate_batch(replays, NULL, now);
    }
    XL_TRY(copy_vector(self, xl_current_weights(replays), self->origin));
    now->measures.dot = heading.dot;
    xl_line_search search = {replays,          xl_address(self->origin), direction,
                             heading.largest,  self->gradients,          {0, *now},
                             *evaluations_left};
    xl_line_point best;
    XL_TRY(xl_search_line(&search, self->distance, &best));
    *evaluations_left -= search.evaluations;
    *now = best.at;
    self->distance = best.distance;
    return xl_move_weights(replays, search.origin, best.distance, direction);
}

static xl_status iterate(run *self, double rate) {
    const lbfgs *given = self->options;
    xl_evaluation now = {.gradient = xl_address(self->gradients)};
    XL_TRY(xl_evaluate_batch(self->replays, NULL, &now));
    int64_t evaluations_left =
        (given->max_eval == XL_UNSET ? given->max_iter * 5 / 4 : given->max_eval) - 1;
    for (int64_t i = 1; i <= given->max_iter && now.measures.largest > given->tolerance_grad; i++) {
        const bool first_ever = self->iterations++ == 0;
        if (!first_ever)
            XL_TRY(remember(self, now.gradient));
        xl_measures heading;
        XL_TRY(find_direction(self, now.gradient, &heading));
        XL_TRY(copy_vector(self, now.gradient, self->previous_gradient));
        self->distance = first_ever ? fmin(1, 1 / now.measures.total) * rate : rate;
        if (heading.dot > -given->tolerance_change)
            break;
        const double previous_loss = now.loss;
        XL_TRY(advance(self, heading, i == given->max_iter, &now, &evaluations_left));
        if (evaluations_left <= 0 ||
            heading.largest * fabs(self->distance) <= given->tolerance_change ||
            fabs(now.loss - previous_loss) < given->tolerance_change)
            break;
    }
    return XL_OK;
}

static xl_status launch(void *state, double rate) {
    run *self = state;
    return xl_end_replays(self->replays, iterate(self, rate));
}

const xl_optimizer_type xl_lbfgs = {
    .component = {&xl_optimizer_kind, "LBFGS",
                  .help = "A quasi-Newton method that evaluates each batch many times",
                  .size = sizeof(lbfgs), .options = options},
    .reach = XL_WHOLE_MODEL,
    .driver = &(const xl_driver){open_run, launch},
};

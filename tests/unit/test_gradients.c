// Checks each case's gradients against central differences of its loss, in fp32.
//
// A variable's elements are dealt out to a few probes, and a probe moves all of its elements at
// once, each up or down at random. So every element is checked, and a small variable's one by one.
// A difference counts only where the loss is smooth, whatever its slope. A probe that finds a
// corner or a sharp bend tries a shorter step, and then other parameter values.
#include <float.h>

#include "tests/unit/random_cases.h"
#include "tests/unit/trial.h"

enum { SMALL_INPUT = 1024, MAX_POINTS = 100, MAX_PROBES = 24, FEW_PROBES = 4, MAX_HALVINGS = 6 };

// The allowed error is this share of a typical slope, plus the loss's rounding error divided by the
// step. For a slope of 1 and a loss of 5, that is 5e-4 at the longest step and 1e-3 at the
// shortest.
static const double TOLERANCE = 5e-4;
static const double LONGEST_STEP = 0x1p-3;
// Cross-entropy is the logarithm of a sum near 1, so its rounding error does not shrink with it.
static const double SATURATED_LOSS = 0.1;

typedef struct {
    const xl_variable *variable;
    int index, probes;
    bool settled;
} probe;

// The parameter values at which slopes are measured.
typedef struct {
    const trial *trial;
    double loss, largest_norm;
    xl_array *values, *gradients; // by the variable's index
    double *norms;                // of the gradients
} point;

static bool is_small(const op_case *row) {
    return xl_elements(input_shape(row)) <= SMALL_INPUT;
}

static point visit(const trial *run, uint32_t seed) {
    const int count = run->variables->all.count;
    draw_parameters(run, seed);
    point at = {.trial = run,
                .loss = run_step(run, run->training),
                .values = XL_NEW_ARRAY(test_arena, xl_array, count),
                .gradients = XL_NEW_ARRAY(test_arena, xl_array, count),
                .norms = XL_NEW_ARRAY(test_arena, double, count)};
    for (int i = 0; i < count; i++) {
        const xl_variable *variable = run->variables->all.items[i];
        if (!xl_is_trained(variable))
            continue;
        at.values[i] = read_values(run, variable);
        at.gradients[i] = read_gradient(run, variable);
        for (int64_t j = 0; j < xl_elements(variable->shape); j++)
            at.norms[i] = hypot(at.norms[i], xl_array_value(&at.gradients[i], j));
        at.largest_norm = fmax(at.largest_norm, at.norms[i]);
    }
    return at;
}

static float direction(int64_t element) {
    return uniform(0, UINT32_MAX, element) < 0.5f ? -1 : 1;
}

static double loss_after(const point *at, const probe *self, double step) {
    const xl_array *values = &at->values[self->variable->index];
    const int64_t count = xl_elements(values->shape);
    xl_arena *arena = xl_arena_new();
    float *moved = xl_duplicate(arena, values->data, xl_array_bytes(values));
    for (int64_t i = self->index; i < count; i += self->probes)
        moved[i] += (float)step * direction(i);
    assert_ok(xl_write_variable(self->variable, at->trial->device, moved));
    const double loss = run_step(at->trial, at->trial->training);
    assert_ok(xl_write_variable(self->variable, at->trial->device, values->data));
    xl_arena_free(arena);
    return loss;
}

static double slope_by(const xl_array *gradient, const probe *self) {
    double slope = 0;
    for (int64_t i = self->index; i < xl_elements(self->variable->shape); i += self->probes)
        slope += xl_array_value(gradient, i) * direction(i);
    return slope;
}

// Two opposite corners close to the point cancel in the losses, but not in the gradients.
static double mean_slope_around(const point *at, const probe *self, double step) {
    double sum = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        loss_after(at, self, sign * step);
        const xl_array gradient = read_gradient(at->trial, self->variable);
        sum += slope_by(&gradient, self);
    }
    return sum / 2;
}

// Settles the probe if it can, and fails if the gradient is then wrong.
static xl_status measure(const point *at, probe *self) {
    const int index = self->variable->index;
    const double claimed = slope_by(&at->gradients[index], self);
    // Some gradients are zero but for rounding, such as that of a bias before a norm.
    const double typical = fmax(at->norms[index], at->largest_norm / 10) / sqrt(self->probes);

    const double longest_step = ldexp(LONGEST_STEP, -ilogb(fmax(typical, 1))); // less if steep
    double far_up = loss_after(at, self, 2 * longest_step);
    double far_down = loss_after(at, self, -2 * longest_step);
    for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++) {
        const double step = ldexp(longest_step, -halvings);
        const double up = loss_after(at, self, step);
        const double down = loss_after(at, self, -step);
        const double near_slope = (up - down) / (2 * step);
        const double far_slope = (far_up - far_down) / (4 * step);
        const double slope = near_slope + (near_slope - far_slope) / 3; // Richardson's rule
        const double fourth_difference = far_up + far_down - 4 * (up + down) + 6 * at->loss;
        const double roughness =
            fabs(near_slope - far_slope) + fabs(fourth_difference) / (4 * step);
        const double allowed = TOLERANCE * typical + 2 * FLT_EPSILON * fabs(at->loss) / step;
        const bool agrees = fabs(slope - claimed) <= allowed;
        self->settled =
            roughness <= allowed / 4 &&
            (agrees || fabs(mean_slope_around(at, self, step) - claimed) <= allowed / 2);
        if (self->settled && !agrees)
            return xl_fail(XL_FAILED, "%s, probe %d: the gradient gives %g, the loss %g (+- %g)",
                           self->variable->name, self->index, claimed, slope, allowed);
        if (self->settled)
            break;
        far_up = up;
        far_down = down;
    }
    return XL_OK;
}

static xl_status check_gradients(const trial *run, int most_probes) {
    XL_LIST(probe) probes = {0};
    for (int i = 0; i < run->variables->all.count; i++) {
        const xl_variable *variable = run->variables->all.items[i];
        const int count = (int)xl_min(xl_elements(variable->shape), most_probes);
        for (int index = 0; index < count && xl_is_trained(variable); index++)
            XL_PUSH(test_arena, probes, {variable, index, count});
    }
    int unsettled = probes.count;
    for (uint32_t seed = 0; seed < MAX_POINTS && unsettled > 0; seed++) {
        const point at = visit(run, seed);
        if (at.loss < SATURATED_LOSS)
            continue;
        assert_true(at.largest_norm > 0);
        for (probe *next = probes.items; next < probes.items + probes.count; next++)
            if (!next->settled) {
                XL_TRY(measure(&at, next));
                unsettled -= next->settled;
            }
    }
    if (unsettled > 0)
        fail_msg("%d probes found no smooth stretch: make the case smaller", unsettled);
    return XL_OK;
}

// Every stretch of a large kinked case has corners, and an optimizer moves the point.
static bool can_be_differenced(const op_case *row) {
    return !row->optimizer && !row->has_many_corners && (!row->kinked || is_small(row));
}

static void gradients_match_differences(void **state) {
    assert_ok(check_gradients(start_trial(*state, (trial_settings){0}),
                              is_small(*state) ? MAX_PROBES : FEW_PROBES));
}

// test_equivalence.c ties the step without spare rows or recomputation to this one.
static void short_recomputed_gradients_match(void **state) {
    const trial_settings settings = {.spare_rows = 1, .recomputes = true};
    assert_ok(check_gradients(start_trial(*state, settings), FEW_PROBES));
}

static xl_call *last_call_of(const trial *run, xl_kernel kernel) {
    xl_call *found = NULL;
    for (int i = 0; i < run->training->program.calls.count; i++) {
        xl_call *call = run->training->program.calls.items[i];
        if (call->kind == XL_CALL_KERNEL && call->id == (int)kernel)
            found = call;
    }
    assert_non_null(found);
    return found;
}

static void catches_a_gradient_that_is_slightly_too_large(void **state) {
    const op_case row = {.input = {3, 37}, .layers = "ReLU, Dropout"};
    const trial *run = start_trial(&row, (trial_settings){0});
    assert_ok(check_gradients(run, MAX_PROBES));
    ((xl_dropout_args *)last_call_of(run, XL_KERNEL_dropout)->args)->scale *= 1.002f;
    assert_int_equal(check_gradients(run, MAX_PROBES), XL_FAILED);
}

static void catches_one_element_left_out(void **state) {
    const trial *run =
        start_trial(&(op_case){.input = {3, 301}, .layers = ""}, (trial_settings){0});
    last_call_of(run, XL_KERNEL_widen)->grid.columns--;
    assert_int_equal(check_gradients(run, MAX_PROBES), XL_FAILED);
}

int run_gradients_tests(void) {
    const struct CMUnitTest planted_faults[] = {
        TEST(catches_a_gradient_that_is_slightly_too_large),
        TEST(catches_one_element_left_out),
    };
    return run_on_cases("finite differences", gradients_match_differences, can_be_differenced) +
           cmocka_run_group_tests(planted_faults, NULL, NULL);
}

int run_random_gradients_tests(void) {
    static const case_check checks[] = {
        {"finite differences", short_recomputed_gradients_match, can_be_differenced}, {0}};
    return run_on_random_cases("random graphs against finite differences", checks, 200);
}

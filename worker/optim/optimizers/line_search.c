// Brackets an acceptable point, then narrows the bracket (Nocedal and Wright, section 3.5), with
// PyTorch's constants and safeguards.
#include "worker/optim/optimizers/line_search.h"

static const double sufficient_decrease = 1e-4, flatness = 0.9, narrowest = 1e-9;

// Once the search is done, both ends are its result.
typedef struct {
    xl_line_point low, high; // by loss
    bool done;
} bracket;

static double slope(const xl_line_point *point) {
    return point->at.measures.dot;
}

// Of the cubic with the values and slopes of both points.
static double cubic_minimum(const xl_line_point *a, const xl_line_point *b, double lowest,
                            double highest) {
    const xl_line_point *left = a->distance <= b->distance ? a : b;
    const xl_line_point *right = left == a ? b : a;
    const double width = right->distance - left->distance;
    const double bend = slope(left) + slope(right) - 3 * (right->at.loss - left->at.loss) / width;
    const double root = sqrt(bend * bend - slope(left) * slope(right));
    if (isnan(root))
        return (lowest + highest) / 2;
    const double share = (slope(right) + root - bend) / (slope(right) - slope(left) + 2 * root);
    return fmin(fmax(right->distance - width * share, lowest), highest);
}

// Keeps the gradients of the start and of `kept`.
static xl_status try_point(xl_line_search *search, double distance, const bracket *kept,
                           xl_line_point *point) {
    *point = (xl_line_point){distance};
    for (int i = 0; i < XL_SEARCH_GRADIENTS; i++) {
        float *gradient = xl_vector(search->replays, search->gradients, i);
        if (gradient != search->start.at.gradient && gradient != kept->low.at.gradient &&
            gradient != kept->high.at.gradient)
            point->at.gradient = gradient;
    }
    search->evaluations++;
    XL_TRY(xl_move_weights(search->replays, search->origin, distance, search->direction));
    return xl_evaluate_batch(search->replays, search->direction, &point->at);
}

static bool falls_too_little(const xl_line_search *search, const xl_line_point *point) {
    return point->at.loss >
           search->start.at.loss + sufficient_decrease * point->distance * slope(&search->start);
}

static bool is_flat(const xl_line_search *search, const xl_line_point *point) {
    return fabs(slope(point)) <= -flatness * slope(&search->start);
}

static bracket between(xl_line_point first, xl_line_point second) {
    return first.at.loss <= second.at.loss ? (bracket){first, second} : (bracket){second, first};
}

static xl_status find_bracket(xl_line_search *search, double distance, bracket *found) {
    xl_line_point previous = search->start;
    for (;;) {
        xl_line_point point;
        XL_TRY(try_point(search, distance, &(bracket){previous, previous}, &point));
        if (search->evaluations > search->allowed) {
            *found = between(search->start, point);
            return XL_OK;
        }
        const bool overshot = falls_too_little(search, &point) ||
                              (search->evaluations > 2 && point.at.loss >= previous.at.loss);
        const bool done = !overshot && is_flat(search, &point);
        if (overshot || done || slope(&point) >= 0) {
            *found = done ? (bracket){point, point, true} : between(previous, point);
            return XL_OK;
        }
        distance = cubic_minimum(&previous, &point,
                                 distance + 0.01 * (distance - previous.distance), 10 * distance);
        previous = point;
    }
}

// A guess close to an end is allowed once; `crowded` remembers that.
static double next_guess(const bracket *ends, bool *crowded) {
    const double left = fmin(ends->low.distance, ends->high.distance);
    const double right = fmax(ends->low.distance, ends->high.distance);
    const double margin = 0.1 * (right - left);
    const double guess = cubic_minimum(&ends->low, &ends->high, left, right);
    const bool close = fmin(right - guess, guess - left) < margin;
    const bool moves = close && (*crowded || guess >= right || guess <= left);
    *crowded = close && !moves;
    if (!moves)
        return guess;
    return right - guess < guess - left ? right - margin : left + margin;
}

xl_status xl_search_line(xl_line_search *search, double distance, xl_line_point *best) {
    bracket ends;
    XL_TRY(find_bracket(search, distance, &ends));
    bool crowded = false;
    while (!ends.done && search->evaluations <= search->allowed) {
        const double width = ends.high.distance - ends.low.distance;
        if (fabs(width) * search->direction_size < narrowest)
            break;
        xl_line_point point;
        XL_TRY(try_point(search, next_guess(&ends, &crowded), &ends, &point));
        if (falls_too_little(search, &point) || point.at.loss >= ends.low.at.loss)
            ends = between(ends.low, point);
        else
            ends = (bracket){point, slope(&point) * width >= 0 ? ends.low : ends.high,
                             is_flat(search, &point)};
    }
    *best = ends.low;
    return XL_OK;
}

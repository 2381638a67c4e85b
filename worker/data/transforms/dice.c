// Distributions. Changing how one uses its words changes the result of configs.
#include "worker/data/transforms/dice.h"

static uint32_t next_word(xl_dice *dice) {
    return dice->without_chance ? 1U << 31 : xl_random_word(dice->draw, dice->used++);
}

bool xl_draw_chance(xl_dice *dice, double probability) {
    return dice->without_chance ? probability >= 1
                                : xl_unit_interval(next_word(dice)) < probability;
}

float xl_draw_uniform(xl_dice *dice, double low, double high) {
    return (float)(low + (high - low) * xl_unit_interval(next_word(dice)));
}

int32_t xl_draw_integer(xl_dice *dice, int32_t low, int32_t end) {
    return (int32_t)(low + (next_word(dice) * ((int64_t)end - low) >> 32));
}

void xl_draw_order(xl_dice *dice, int32_t *order, int count) {
    for (int i = 0; i < count; i++) {
        const int place = dice->without_chance ? i : xl_draw_integer(dice, 0, i + 1);
        order[i] = i;
        order[i] = order[place];
        order[place] = i;
    }
}

int xl_draw_weighted(xl_dice *dice, const double *weights, int count) {
    if (!weights)
        return (int)(count * (double)xl_unit_interval(next_word(dice)));
    double total = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    double rest = total * xl_unit_interval(next_word(dice));
    int index = 0;
    while (index < count - 1 && rest >= weights[index])
        rest -= weights[index++];
    return index;
}

enum { BLOCKS = 64, WORDS = 4 * BLOCKS };

XL_VECTORISED static void next_words(xl_dice *dice, uint32_t *restrict words) {
    const xl_draw draw = dice->draw;
    const uint32_t first = (dice->used + 3) / 4;
    for (uint32_t block = 0; block < BLOCKS; block++) {
        const xl_random_words drawn = xl_random_block(draw, first + block);
        for (int i = 0; i < 4; i++)
            words[i * BLOCKS + block] = drawn.v[i];
    }
    dice->used = 4 * (first + BLOCKS);
}

// Of a number in (0, 1], by the series of artanh. Unlike libm's it vectorises.
XL_INLINE float logarithm(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int32_t exponent = (bits - 0x3f3504f3) >> 23; // leaves a factor near 1
    bits -= exponent * (1 << 23);
    memcpy(&value, &bits, sizeof bits);
    const float z = (value - 1) / (value + 1);
    const float z2 = z * z;
    const float series = 2 + z2 * (2.0F / 3 + z2 * (2.0F / 5 + z2 * (2.0F / 7 + z2 * (2.0F / 9))));
    return z * series + (float)exponent * (float)M_LN2;
}

// Box and Muller's transform. The angle covers half a turn, and a spare bit picks which half.
XL_VECTORISED static void make_normals(const uint32_t *words, float *restrict values) {
    for (int i = 0; i < WORDS / 2; i++) {
        const float length = sqrtf(-2 * logarithm(1 - xl_unit_interval(words[i])));
        const float angle = (xl_unit_interval(words[WORDS / 2 + i]) - 0.5F) * (float)M_PI;
        float sine = 1;
        float cosine = 1;
        for (int power = 12; power > 0; power -= 2) {
            sine = 1 - sine * angle * angle * (1.0F / (float)(power * (power + 1)));
            cosine = 1 - cosine * angle * angle * (1.0F / (float)(power * (power - 1)));
        }
        values[i] = length * sine * angle;
        values[WORDS / 2 + i] = (words[i] & 1 ? length : -length) * cosine;
    }
}

XL_VECTORISED static void make_uniforms(const uint32_t *words, float *restrict values) {
    for (int i = 0; i < WORDS; i++)
        values[i] = xl_unit_interval(words[i]);
}

static void draw_many(xl_dice *dice, void (*make)(const uint32_t *, float *), float middle,
                      float *values, int64_t count) {
    for (int64_t i = 0; i < count && dice->without_chance; i++)
        values[i] = middle;
    for (int64_t done = 0; done < count && !dice->without_chance; done += WORDS) {
        uint32_t words[WORDS];
        float part[WORDS];
        next_words(dice, words);
        make(words, part);
        memcpy(values + done, part, sizeof *part * xl_min(WORDS, count - done));
    }
}

void xl_draw_uniforms(xl_dice *dice, float *values, int64_t count) {
    draw_many(dice, make_uniforms, 0.5F, values, count);
}

void xl_draw_normals(xl_dice *dice, float *values, int64_t count) {
    draw_many(dice, make_normals, 0, values, count);
}

static double open_uniform(xl_dice *dice) {
    return (next_word(dice) + 0.5) * 0x1p-32;
}

// Marsaglia and Tsang's method for alpha + 1, brought down to alpha. It gives the logarithm, since
// a small alpha makes the value itself underflow.
static double log_gamma_variate(xl_dice *dice, double alpha) {
    const double d = alpha + 2.0 / 3;
    while (true) {
        const double length = sqrt(-2 * log(open_uniform(dice)));
        const double normal = length * cos(2 * M_PI * open_uniform(dice));
        const double v = pow(1 + normal / sqrt(9 * d), 3);
        if (v > 0 && log(open_uniform(dice)) < normal * normal / 2 + d * (1 - v + log(v)))
            return log(d * v) + log(open_uniform(dice)) / alpha;
    }
}

void xl_draw_shares(xl_dice *dice, double alpha, float *shares, int count) {
    float largest = -INFINITY;
    for (int i = 0; i < count; i++) {
        shares[i] = dice->without_chance ? 0 : (float)log_gamma_variate(dice, alpha);
        largest = fmaxf(largest, shares[i]);
    }
    double total = 0;
    for (int i = 0; i < count; i++) {
        shares[i] = (float)exp((double)shares[i] - largest);
        total += shares[i];
    }
    for (int i = 0; i < count; i++)
        shares[i] = (float)(shares[i] / total);
}

xl_placed_move xl_draw_move(const xl_dice *dice, const xl_moves *moves, int index) {
    xl_draw draw = dice->draw;
    draw.stream = XL_STREAM_MOVES + moves->earlier + index;
    xl_placed_move placed = {.edge = moves->items[index].edge};
    for (int axis = 0; axis < 2; axis++) {
        const xl_axis_move *move = &moves->items[index].axes[axis];
        const uint32_t word = xl_random_word(draw, axis);
        placed.flipped[axis] = xl_unit_interval(word) < move->flip_probability;
        placed.first[axis] = move->first + (int32_t)((uint64_t)word * move->choices >> 32);
        placed.outputs[axis] = move->outputs;
    }
    return placed;
}

void xl_remove_chance(xl_moves *moves) {
    for (int i = 0; i < moves->count; i++)
        for (int axis = 0; axis < 2; axis++) {
            xl_axis_move *move = &moves->items[i].axes[axis];
            move->first += (int32_t)rint((double)xl_max(move->choices - 1, 0) / 2);
            move->choices = 0;
            move->flip_probability = floorf(move->flip_probability);
        }
}
